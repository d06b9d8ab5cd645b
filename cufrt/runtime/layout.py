"""Converts flang's descriptor between bytes and fields."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cufrt._core import ffi, lib

_STRUCT_CODES = {
    "char *": "Q",
    "size_t": "Q",
    "int64_t": "q",
    "int32_t": "i",
    "int8_t": "b",
    "uint8_t": "B",
}


def _make_struct(c_type: str) -> struct.Struct:
    """Returns the layout of `c_type` without its flexible array, if it has one."""
    types = (field.type for _, field in ffi.typeof(c_type).fields)
    return struct.Struct("<" + "".join(_STRUCT_CODES[t.cname] for t in types if t.kind != "array"))


VERSION: int = lib.DESCRIPTOR_VERSION
MAX_RANK: int = lib.MAX_RANK
HEADER, _DIMENSION = _make_struct("Descriptor"), _make_struct("Dimension")
ATTRIBUTES = ("other", "pointer", "allocatable")
ALLOCATORS = ("host", "pinned", "device", "managed", "unified")
DERIVED_TYPE_CODE: int = lib.TYPE_DERIVED


class FortranType(NamedTuple):
    name: str
    code: int
    nbytes: int | None
    """None for characters, whose elements have any length."""
    dtype: str | None
    """None where NumPy has no such type."""


def _define_types(
    name: str,
    kinds: tuple[int, ...],
    codes: tuple[int, ...],
    sizes: tuple[int, ...],
    dtypes: tuple[str | None, ...],
) -> list[FortranType]:
    rows = zip(kinds, codes, sizes, dtypes, strict=True)
    return [FortranType(f"{name}({kind})", code, size, dtype) for kind, code, size, dtype in rows]


_INTEGER_KINDS, _REAL_KINDS = (1, 2, 4, 8, 16), (2, 3, 4, 8, 10, 16)
TYPES = [
    *_define_types(
        "integer", _INTEGER_KINDS, (7, 8, 9, 10, 11), _INTEGER_KINDS, ("i1", "i2", "i4", "i8", None)
    ),
    *_define_types(
        "unsigned",
        _INTEGER_KINDS,
        (45, 46, 47, 48, 49),
        _INTEGER_KINDS,
        ("u1", "u2", "u4", "u8", None),
    ),
    *_define_types(
        "real",
        _REAL_KINDS,
        (25, 26, 27, 28, 29, 31),
        (2, 2, 4, 8, 16, 16),
        ("f2", None, "f4", "f8", "f16", None),
    ),
    *_define_types(
        "complex",
        _REAL_KINDS,
        (32, 33, 34, 35, 36, 38),
        (4, 4, 8, 16, 32, 32),
        (None, None, "c8", "c16", "c32", None),
    ),
    *_define_types(
        "logical", (1, 2, 4, 8), (39, 13, 14, 15), (1, 2, 4, 8), ("b1", "i2", "i4", "i8")
    ),
    FortranType("character(1)", 40, None, "S"),
    FortranType("character(2)", 43, None, None),
    FortranType("character(4)", 44, None, "U"),
    FortranType("c_ptr", 41, 8, "u8"),
    FortranType("derived", DERIVED_TYPE_CODE, None, "V"),
]
_TYPES_BY_CODE = {type_.code: type_ for type_ in TYPES}


@cache
def get_type_code(dtype: np.dtype[Any], name: str | None) -> int:
    """Returns the code of the Fortran type `name`, or if that is None, of the type for `dtype`."""
    if not dtype.isnative or dtype.hasobject:
        raise TypeError(f"Fortran has no type for dtype {dtype}")
    if name is None:
        key = dtype.kind if dtype.kind in "SUV" else f"{dtype.kind}{dtype.itemsize}"
        fortran_type = next((type_ for type_ in TYPES if type_.dtype == key), None)
    else:
        fortran_type = next(
            (
                type_
                for type_ in TYPES
                if type_.name == name.lower().replace(" ", "").replace("kind=", "")
            ),
            None,
        )
    if fortran_type is None:
        raise TypeError(
            f"Fortran has no type for {name or f'dtype {dtype}'}; "
            f"it has {', '.join(t.name for t in TYPES)}"
        )
    if fortran_type.nbytes not in (None, dtype.itemsize):
        raise TypeError(
            f"{fortran_type.name} takes {fortran_type.nbytes} bytes, "
            f"and dtype {dtype} takes {dtype.itemsize}"
        )
    return fortran_type.code


@cache
def get_descriptor_struct(rank: int, has_addendum: bool) -> struct.Struct:
    return struct.Struct(HEADER.format + _DIMENSION.format[1:] * rank + "Qq" * has_addendum)


class Dimension(NamedTuple):
    lower_bound: int
    extent: int
    stride: int
    """In bytes."""


@dataclass(frozen=True)
class Fields:
    base_addr: int
    elem_len: int
    type_code: int
    attribute: str
    allocator: int
    dims: tuple[Dimension, ...]
    addendum: int | None = None
    """The address of the derived type's information, which may be 0; None without an addendum."""

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def type_name(self) -> str:
        return (
            _TYPES_BY_CODE[self.type_code].name
            if self.type_code in _TYPES_BY_CODE
            else f"type {self.type_code}"
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type. It is a raw-bytes dtype if NumPy has no equivalent."""
        fortran_type = _TYPES_BY_CODE.get(self.type_code)
        if not 0 < self.elem_len < 1 << 31:
            raise ValueError(f"elem_len must be from 1 to 2**31 - 1, got {self.elem_len}")
        if fortran_type and fortran_type.dtype and fortran_type.nbytes == self.elem_len:
            return np.dtype(fortran_type.dtype)
        if fortran_type and fortran_type.dtype == "U" and not self.elem_len % 4:
            return np.dtype(f"U{self.elem_len // 4}")
        return np.dtype(
            f"{'S' if fortran_type and fortran_type.dtype == 'S' else 'V'}{self.elem_len}"
        )

    @property
    def span(self) -> tuple[int, int]:
        """The start and end addresses of the elements. Both are `base_addr` for an empty array."""
        if any(dim.extent < 0 for dim in self.dims):
            raise ValueError("an assumed-size array has no known extent")
        if not math.prod(dim.extent for dim in self.dims):
            return self.base_addr, self.base_addr
        end_offsets = [(dim.extent - 1) * dim.stride for dim in self.dims]
        low, high = (sum(select(offset, 0) for offset in end_offsets) for select in (min, max))
        return self.base_addr + low, self.base_addr + high + self.elem_len

    def pack(self) -> bytes:
        has_addendum = self.addendum is not None
        header = (
            self.base_addr,
            self.elem_len,
            VERSION,
            self.rank,
            self.type_code,
            ATTRIBUTES.index(self.attribute),
            self.allocator << 1 | has_addendum,
        )
        bounds = (number for dim in self.dims for number in dim)
        return get_descriptor_struct(self.rank, has_addendum).pack(
            *header, *bounds, *(self.addendum, 0) * has_addendum
        )


def get_size_from_header(header: bytes) -> int:
    """Returns the bytes that `unpack_fields` needs for the descriptor that starts with `header`."""
    if len(header) < HEADER.size:
        raise ValueError(f"not a flang descriptor: it has only {len(header)} bytes")
    _, _, version, rank, _, attribute, extra = HEADER.unpack_from(header)
    if version != VERSION or rank > MAX_RANK or attribute >= len(ATTRIBUTES):
        raise ValueError(
            f"not a flang descriptor: version {version}, rank {rank}, attribute {attribute}"
        )
    return int(HEADER.size + _DIMENSION.size * rank + 8 * (extra & lib.HAS_ADDENDUM))


def unpack_fields(image: bytes) -> Fields:
    if len(image) < get_size_from_header(image):
        raise ValueError(
            f"the descriptor needs {get_size_from_header(image)} bytes, and has {len(image)}"
        )
    base, elem_len, _, rank, code, attribute, extra = HEADER.unpack_from(image)
    end = HEADER.size + _DIMENSION.size * rank
    dims = tuple(
        Dimension(*numbers) for numbers in _DIMENSION.iter_unpack(image[HEADER.size : end])
    )
    addendum = int.from_bytes(image[end : end + 8], "little") if extra & 1 else None
    return Fields(base, elem_len, code, ATTRIBUTES[attribute], extra >> 1 & 7, dims, addendum)
