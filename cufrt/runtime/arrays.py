"""Tracked arrays in any space."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from cufrt._core import ffi, lib
from cufrt.runtime import binding, exchange
from cufrt.runtime.probing import query_address, require_usable
from cufrt.runtime.protocols import ForeignArgument, HostView

_allocations: weakref.WeakSet[DataAllocation] = weakref.WeakSet()


def get_referenced_addresses() -> set[int]:
    """Returns the addresses of the live data allocations that a Python object refers to."""
    return {allocation.address for allocation in _allocations if allocation.free_site is None}


class DataAllocation:
    def __init__(self, nbytes: int, space: str) -> None:
        if nbytes >= 1 << 63:
            raise ValueError(f"cannot allocate {nbytes} bytes: the size must be less than 2**63")
        memory = lib.cufrt_alloc_data(nbytes, binding.get_space_number(space), ffi.NULL, 0)
        binding.check_status(not memory)
        self.address, self.nbytes, self.space = int(ffi.cast("uintptr_t", memory)), nbytes, space
        probe_result = query_address(self.address)
        self.site: int = probe_result.site
        self.device: int = probe_result.device
        self.free_site: int | None = None
        _allocations.add(self)

    def require_live(self, cause: int = lib.CAUSE_STALE_DATA) -> None:
        """Raises `MisuseError` for `cause` if this allocation has been freed.

        The object's own state is used, not the ledger, because the address may have been reused.
        """
        if self.free_site is not None:
            binding.raise_misuse(cause, self.site, self.free_site, self.nbytes)

    def free(self) -> None:
        self.require_live(lib.CAUSE_DOUBLE_FREE)
        binding.check_status(lib.cufrt_free_data_here(binding.make_pointer(self.address)))
        self.free_site = query_address(self.address).free_site


class Array(DataAllocation, HostView, ForeignArgument):
    """A tracked array that lives until `free()`. Dropping it unfreed is a `data-leak`."""

    def __init__(
        self, shape: int | Sequence[int], dtype: DTypeLike, space: str, order: str
    ) -> None:
        self.shape = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
        self.dtype, self.order = np.dtype(dtype), order
        if min(self.shape, default=0) < 0 or order not in ("C", "F") or self.dtype.hasobject:
            raise ValueError(
                f"cannot make an array of shape {self.shape}, dtype {self.dtype} and "
                f"order {order!r}: extents must not be negative, dtype must not contain objects, "
                "and order must be 'C' or 'F'"
            )
        self.strides = exchange.compute_contiguous_strides(self.shape, self.dtype.itemsize, order)
        super().__init__(math.prod(self.shape) * self.dtype.itemsize, space)

    def __cufrt_strided__(self) -> exchange.StridedArray:
        self.require_live()
        return exchange.StridedArray(self.address, self.shape, self.strides, self.dtype, self)

    def _get_argument_address(self) -> int:
        self.require_live()
        return self.address

    def numpy(self) -> NDArray[Any]:
        """Returns a NumPy view. For device memory it raises a `host-access`: use `get()`."""
        data = self.__cufrt_strided__()
        require_usable(self.address, by_host=True)
        return exchange.make_numpy_view(data)

    def cupy(self) -> Any:
        """Returns a CuPy view. It requires a GPU."""
        return exchange.make_cupy_view(
            self.__cufrt_strided__(), (self.address, self.address + self.nbytes), self.device
        )

    def _allocate_host_buffer(self) -> tuple[NDArray[Any], object]:
        self.require_live()
        copy = np.empty(self.shape, self.dtype, "F" if self.order == "F" else "C")
        return copy, binding.make_pointer(copy.ctypes.data)

    def get(self) -> NDArray[Any]:
        """Waits for queued work, and returns a host copy."""
        copy, address = self._allocate_host_buffer()
        binding.check_status(
            lib.cufrt_copy(address, binding.make_pointer(self.address), self.nbytes)
        )
        return copy

    def set(self, values: ArrayLike) -> None:
        copy, address = self._allocate_host_buffer()
        copy[...] = values
        binding.check_status(
            lib.cufrt_copy(binding.make_pointer(self.address), address, self.nbytes)
        )

    def __enter__(self) -> Array:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.free_site is None:
            self.free()

    def __repr__(self) -> str:
        state = "" if self.free_site is None else ", freed"
        return (
            f"<cufrt.Array {self.dtype}{list(self.shape)} in {self.space} memory at "
            f"{self.address:#x}{state}>"
        )


def empty(
    shape: int | Sequence[int], dtype: DTypeLike = float, space: str = "managed", order: str = "F"
) -> Array:
    return Array(shape, dtype, space, order)


def array(
    values: ArrayLike, dtype: DTypeLike | None = None, space: str = "managed", order: str = "F"
) -> Array:
    host = np.asarray(values, dtype)
    result = Array(host.shape, host.dtype, space, order)
    result.set(host)
    return result


def cupy_allocator(space: str = "device") -> Callable[[int], Any]:
    """Returns an allocator in `space` for `cupy.cuda.set_allocator` or `using_allocator`.

    An allocation is freed when CuPy drops its last reference.
    """
    binding.get_space_number(space)

    def allocate_memory(nbytes: int) -> Any:
        exchange.import_cupy()
        allocation = DataAllocation(nbytes, space)
        weakref.finalize(
            allocation, lib.cufrt_free_data_here, binding.make_pointer(allocation.address)
        ).atexit = False
        return exchange.make_cupy_memory(allocation.address, nbytes, allocation, allocation.device)

    return allocate_memory
