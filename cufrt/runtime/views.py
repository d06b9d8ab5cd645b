"""Reads a descriptor in any memory space, whether Python or compiled code wrote it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cufrt._core import ffi, lib
from cufrt.runtime import binding, exchange, layout
from cufrt.runtime.arrays import DataAllocation
from cufrt.runtime.probing import query_address, require_usable
from cufrt.runtime.protocols import ForeignArgument, HostView


def _require_valid_range(probe_result: Any, low: int, high: int) -> None:
    """Raises unless `low` to `high` is inside the allocation that `probe_result` describes.

    For untracked memory, the range must be mapped.
    """
    base = int(ffi.cast("uintptr_t", probe_result.base))
    if probe_result.state and not base <= low <= high <= base + probe_result.bytes:
        raise ValueError("the descriptor's bounds extend outside the allocation of its data")
    if not probe_result.state and not (
        low >= 0 and high < 1 << 63 and lib.cufrt_is_mapped(low, high - low)
    ):
        raise ValueError("the descriptor's data is not in mapped memory")


class DescriptorReader(HostView, ForeignArgument):
    __slots__ = ()
    address: int

    def _read_image(self) -> bytes:
        raise NotImplementedError

    def _get_data_owner(self) -> object:
        return None

    @property
    def fields(self) -> layout.Fields:
        """The current fields, read on each access. Device memory is read through a copy."""
        return layout.unpack_fields(self._read_image())

    @property
    def rank(self) -> int:
        return self.fields.rank

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(dim.extent for dim in self.fields.dims)

    @property
    def lower_bounds(self) -> tuple[int, ...]:
        return tuple(dim.lower_bound for dim in self.fields.dims)

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(dim.stride for dim in self.fields.dims)

    @property
    def dtype(self) -> np.dtype[Any]:
        fields, owner_dtype = self.fields, getattr(self._get_data_owner(), "dtype", None)
        is_structured = (
            isinstance(owner_dtype, np.dtype)
            and owner_dtype.names
            and owner_dtype.itemsize == fields.elem_len
        )
        return np.dtype(owner_dtype) if is_structured else fields.dtype

    def _get_data(self, by_host: bool) -> tuple[exchange.StridedArray, tuple[int, int], int]:
        fields, owner = self.fields, self._get_data_owner()
        low, high = fields.span
        if isinstance(owner, DataAllocation):
            owner.require_live()
        if not fields.base_addr:
            raise ValueError("the descriptor is not allocated or associated")
        if high == low:  # an empty NumPy view may point anywhere, even into freed memory
            probe_result = query_address(fields.base_addr)
        else:
            probe_result = require_usable(fields.base_addr, by_host)
            _require_valid_range(probe_result, low, high)
        return (
            exchange.StridedArray(fields.base_addr, self.shape, self.strides, self.dtype, owner),
            (low, high),
            probe_result.device,
        )

    def __int__(self) -> int:
        """Returns the address as a `uintptr_t`, the only form in which cffi accepts this object."""
        return self._get_argument_address()

    def __cufrt_strided__(self) -> exchange.StridedArray:
        return self._get_data(by_host=False)[0]

    @property
    def allocated(self) -> bool:
        """Fortran's ALLOCATED or ASSOCIATED."""
        return bool(self.fields.base_addr)

    def get(self) -> NDArray[Any]:
        """Waits for queued work, and returns a host copy of the data from any space."""
        data, (low, high), _ = self._get_data(by_host=False)
        span = binding.read_bytes(low, high - low)
        return np.ndarray(data.shape, data.dtype, span, data.address - low, data.strides).copy("K")

    def numpy(self) -> NDArray[Any]:
        """Returns a NumPy view of the data. For device memory it raises a `host-access`."""
        return exchange.make_numpy_view(self._get_data(by_host=True)[0])

    def cupy(self) -> Any:
        """Returns a CuPy view of the data. It requires a GPU."""
        return exchange.make_cupy_view(*self._get_data(by_host=False))

    def _format_summary(self) -> str:
        try:
            fields = self.fields
        except ValueError:
            return "uninitialised"
        bounds = ", ".join(
            f"{dim.lower_bound}:{dim.lower_bound + dim.extent - 1}" for dim in fields.dims
        )
        attribute = "" if fields.attribute == "other" else f", {fields.attribute}"
        return f"{fields.type_name}{attribute} :: ({bounds}) -> {fields.base_addr:#x}"


class DescriptorView(DescriptorReader):
    """Reads a descriptor that other code owns, such as one that Fortran passed to a callback."""

    def __init__(self, address: int) -> None:
        self.address = address
        self._read_image()

    def _get_argument_address(self) -> int:
        require_usable(self.address)
        return self.address

    def _read_image(self) -> bytes:
        require_usable(self.address)
        size = layout.get_size_from_header(binding.read_bytes(self.address, layout.HEADER.size))
        return binding.read_bytes(self.address, size)

    def __repr__(self) -> str:
        return f"<cufrt.DescriptorView at {self.address:#x}: {self._format_summary()}>"
