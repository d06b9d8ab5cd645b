"""Descriptors from the pool."""

from __future__ import annotations

import ctypes
import operator
import os
import signal
import struct
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from cufrt import _handle
from cufrt._core import ffi, lib
from cufrt.devices import export_cudart_path, start_device
from cufrt.ledger.reader import SPACES
from cufrt.paths import PACKAGE_DIRECTORY
from cufrt.runtime import binding, exchange, layout
from cufrt.runtime.arrays import DataAllocation
from cufrt.runtime.probing import query_address, require_usable
from cufrt.runtime.views import DescriptorReader

Bound = int | None
Subscript = int | tuple[Bound, Bound] | tuple[Bound, Bound, int] | slice

_LIBRARY_DIRECTORIES = (f"{PACKAGE_DIRECTORY}{os.sep}", os.path.dirname(ctypes.__file__) + os.sep)

# Keyed by descriptor address, so that data outlives a leaked descriptor's Python object too.
_data_owners: dict[int, object] = {}
# The descriptors on which `memory()` was called. An entry that remains after `Descriptor.free()`
# only costs one extra synchronisation.
_exported_addresses: set[int] = set()


class Descriptor(_handle.Handle, DescriptorReader):
    """Storage for one descriptor. It lives until `free()`; dropping it unfreed is a `leak`."""

    __slots__ = ()

    @property
    def space(self) -> str:
        return SPACES[self._space]

    def _require_live(self) -> None:
        if self.freed:
            binding.raise_misuse(
                lib.CAUSE_FREED_DESCRIPTOR, self._site, self._free_site, self.nbytes
            )
        require_usable(self.address)

    def _get_data_owner(self) -> object:
        return _data_owners.get(self.address) if self._keeps_data else None

    def _get_argument_address(self) -> int:
        self._require_live()
        return self.address

    def read(self) -> bytes:
        self._require_live()
        return binding.read_bytes(self.address, self.nbytes)

    def _read_image(self) -> bytes:
        return self.read()

    def write(self, content: bytes | layout.Fields) -> None:
        image = content.pack() if isinstance(content, layout.Fields) else bytes(memoryview(content))
        if len(image) > self.nbytes:
            raise ValueError(f"content must have at most {self.nbytes} bytes, got {len(image)}")
        self._require_live()
        binding.check_status(lib.cufrt_copy(binding.make_pointer(self.address), image, len(image)))

    def memory(self) -> Any:
        """Returns the descriptor's own storage as a `cupy.cuda.MemoryPointer`.

        Any kernel may then use it, so freeing the descriptor waits for all queued work.
        """
        self._require_live()
        self._is_exported = True
        _exported_addresses.add(self.address)
        return exchange.make_cupy_memory(
            self.address, self.nbytes, self, query_address(self.address).device
        )

    def section(self, *subscripts: Subscript, space: str | None = None) -> Descriptor:
        """Returns a new descriptor for `subscripts`, which follow Fortran's rules.

        `section((2, 8, 2), 3)` is `a(2:8:2, 3)`. `None` omits a bound, and `slice(None)` is `:`.
        """
        fields = self.fields
        if not fields.base_addr:
            raise ValueError("the descriptor is not allocated or associated")
        if len(subscripts) != fields.rank:
            raise IndexError(
                f"section() expected {fields.rank} subscripts for a descriptor of rank "
                f"{fields.rank}, got {len(subscripts)}"
            )
        base, dims = fields.base_addr, []
        for subscript, dim in zip(subscripts, fields.dims, strict=True):
            indices = _select_indices(subscript, dim)
            base += (indices.start - dim.lower_bound) * dim.stride if indices else 0
            if isinstance(subscript, slice | tuple):
                dims.append(layout.Dimension(1, len(indices), dim.stride * indices.step))
        image = replace(fields, base_addr=base, dims=tuple(dims), attribute="other").pack()
        return _handle.store(image, space or self.space, self._get_data_owner())

    def __enter__(self) -> Descriptor:
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.freed:
            self.free()

    def __repr__(self) -> str:
        is_freed = self.freed or query_address(self.address).state != lib.CUFRT_LIVE
        content = "freed" if is_freed else self._format_summary()
        return (
            f"<cufrt.Descriptor of {self.nbytes} bytes in {self.space} memory at "
            f"{self.address:#x}: {content}>"
        )


def _parse_triplet(subscript: Subscript) -> slice:
    """Converts `subscript` to a slice whose `stop` is inclusive, as in Fortran."""
    if isinstance(subscript, tuple):
        if len(subscript) not in (2, 3) or subscript[2:] == (0,):
            raise ValueError(
                f"{subscript} is not (first, last), or (first, last, step) with a step other than 0"
            )
        return slice(*subscript)
    if not isinstance(subscript, slice):
        return slice(operator.index(subscript), subscript)
    if subscript == slice(None):
        return subscript
    parts = (subscript.start, subscript.stop, subscript.step)[: 2 if subscript.step is None else 3]
    fortran = ":".join("" if part is None else str(part) for part in parts)
    raise TypeError(
        f"a Python slice leaves out its end, and a Fortran section includes it: for Fortran's "
        f"{fortran}, write the tuple {parts}"
    )


def _select_indices(subscript: Subscript, dim: layout.Dimension) -> range:
    lower, upper = dim.lower_bound, dim.lower_bound + dim.extent - 1
    parts = _parse_triplet(subscript)
    first, last, step = (
        default if part is None else operator.index(part)
        for part, default in ((parts.start, lower), (parts.stop, upper), (parts.step, 1))
    )
    indices = range(first, last + (1 if step > 0 else -1), step)
    if indices and not (lower <= indices[0] <= upper and lower <= indices[-1] <= upper):
        raise IndexError(f"subscript {subscript} is outside {lower}:{upper}")
    return indices


def _raise_handle_error(error_kind: str, subject: Any) -> NoReturn:
    if error_kind == "size":
        raise ValueError(f"nbytes must be from 0 to 2**63 - 1, got {subject}")
    if error_kind == "space":
        binding.get_space_number(subject)
    if error_kind == "double free":
        binding.raise_misuse(
            lib.CAUSE_DOUBLE_FREE, subject._site, subject._free_site, subject.nbytes
        )
    binding.check_status(subject)
    raise AssertionError(error_kind)


def _get_choice_index(name: str, value: str | int, choices: Sequence[str]) -> int:
    if value in choices:
        return choices.index(value)
    if isinstance(value, int) and 0 <= value < len(choices):
        return value
    raise ValueError(f"unknown {name} {value!r}: use {', '.join(choices)}")


def describe(
    array: Any,
    space: str = "managed",
    *,
    lower_bounds: Sequence[int] | None = None,
    attribute: str | int = 0,
    allocator: str | int | None = None,
    fortran_type: str | None = None,
    addendum: int | None = None,
) -> Descriptor:
    """Returns a flang descriptor in `space` for `array`, a NumPy, CuPy, DLPack or cufrt array.

    The descriptor keeps `array` alive. Axis 0 is Fortran's first dimension. `addendum` is the
    address of a derived type's information, or 0 for an empty addendum; a structured dtype always
    gets one.
    """
    owner: object
    if type(array) is np.ndarray:
        code = layout.get_type_code(array.dtype, fortran_type)
        address, shape, strides, itemsize, owner = (
            _handle.data_address(array),
            array.shape,
            array.strides,
            array.itemsize,
            array,
        )
    else:
        address, shape, strides, dtype, owner = exchange.get_strided_array(array)
        code, itemsize = layout.get_type_code(dtype, fortran_type), dtype.itemsize
        if allocator is None:
            allocator = (
                owner.space if isinstance(owner, DataAllocation) else query_address(address).space
            )
    rank = len(shape)
    if rank > layout.MAX_RANK or (lower_bounds is not None and len(lower_bounds) != rank):
        raise ValueError(
            f"cannot describe rank {rank} with lower_bounds={lower_bounds}: the rank must be from "
            f"0 to {layout.MAX_RANK}, with one lower bound for each dimension"
        )
    numbers = [1] * (3 * rank)
    numbers[1::3], numbers[2::3] = shape, strides
    if lower_bounds is not None:
        numbers[::3] = lower_bounds
    has_addendum = addendum is not None or code == layout.DERIVED_TYPE_CODE
    if has_addendum:
        numbers += (addendum or 0, 0)
    extra = (
        _get_choice_index("allocator", allocator, layout.ALLOCATORS) << 1 if allocator else 0
    ) | has_addendum
    kind = _get_choice_index("attribute", attribute, layout.ATTRIBUTES) if attribute else 0
    try:
        image = layout.get_descriptor_struct(rank, has_addendum).pack(
            address, itemsize, layout.VERSION, rank, code, kind, extra, *numbers
        )
    except struct.error as error:
        raise ValueError(f"cannot describe this array: {error}") from None
    return _handle.store(image, space, owner)


def unallocated(
    dtype: DTypeLike,
    rank: int,
    space: str = "managed",
    *,
    attribute: str = "allocatable",
    allocator: str | int = "host",
    fortran_type: str | None = None,
    addendum: int | None = None,
) -> Descriptor:
    """Returns a descriptor in `space` with no data, for Fortran to allocate or associate."""
    element = np.dtype(dtype)
    code = layout.get_type_code(element, fortran_type)
    if not 0 <= rank <= layout.MAX_RANK:
        raise ValueError(f"rank must be from 0 to {layout.MAX_RANK}, got {rank}")
    if attribute not in ("allocatable", "pointer"):
        raise ValueError(f"attribute must be 'allocatable' or 'pointer', got {attribute!r}")
    fields = layout.Fields(
        base_addr=0,
        elem_len=element.itemsize,
        type_code=code,
        attribute=attribute,
        allocator=_get_choice_index("allocator", allocator, layout.ALLOCATORS),
        dims=(layout.Dimension(1, 0, element.itemsize),) * rank,
        addendum=(addendum or 0) if code == layout.DERIVED_TYPE_CODE else addendum,
    )
    # The owner is an empty array, which preserves the field names of a structured dtype.
    return _handle.store(fields.pack(), space, np.empty(0, element))


def start(device: str | None = None) -> None:
    """Selects this process's `device`: auto, cuda or sim. The runtime's first use also does so."""
    start_device(device)


def free_descriptor(address: int) -> None:
    """Frees the descriptor at `address`, as compiled code does."""
    if address in _exported_addresses:
        _exported_addresses.discard(address)
        binding.synchronize()
    binding.check_status(lib.cufrt_free_descriptor_here(binding.make_pointer(address)))
    _data_owners.pop(address, None)


class DescriptorBatch:
    """Storage for `count` descriptors, allocated in one call and freed in one call."""

    def __init__(self, count: int, nbytes: int, space: str = "managed") -> None:
        if not 0 <= nbytes < 1 << 63:
            _raise_handle_error("size", nbytes)
        self.addresses = np.empty(count, np.uint64)
        self.addresses.flags.writeable = False
        self.nbytes, self.space, self.freed = nbytes, space, False
        self._buffer = ffi.from_buffer("uint64_t[]", self.addresses)
        self._sites = (0, 0)
        allocated_count = lib.cufrt_alloc_many(
            self._buffer, count, nbytes, binding.get_space_number(space)
        )
        if allocated_count < count:
            lib.cufrt_free_many(self._buffer, allocated_count)
            binding.check_status(1)

    def free(self) -> None:
        if self.freed:
            binding.raise_misuse(lib.CAUSE_DOUBLE_FREE, *self._sites, self.nbytes)
        self.freed = True
        freed_count = lib.cufrt_free_many(self._buffer, len(self))
        if len(self):
            first = query_address(int(self.addresses[0]))
            self._sites = (first.site, first.free_site)
        if freed_count < len(self):
            binding.raise_last_misuse()

    def __len__(self) -> int:
        return len(self.addresses)

    def __enter__(self) -> DescriptorBatch:
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.freed:
            self.free()


alloc_descriptor = _handle.alloc_descriptor
_handle.configure(
    Descriptor, binding.SPACE_NUMBERS, _LIBRARY_DIRECTORIES, _raise_handle_error, _data_owners
)
if threading.current_thread() is threading.main_thread():
    signal.signal(_handle.TRAP_SIGNAL, lambda *_: lib.cufrt_collect_traps())
export_cudart_path(None)
