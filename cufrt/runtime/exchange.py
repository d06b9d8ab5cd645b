"""Imports arrays from NumPy, CuPy and DLPack, and exports views to them."""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cufrt._core import lib
from cufrt.errors import CufrtError
from cufrt.runtime import binding

_DLPACK_CUDA = 2


class StridedArray(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    owner: object


def import_cupy() -> Any:
    try:
        import cupy
    except ImportError:
        raise CufrtError("CuPy is missing: install cufrt's extra cuda13 or cuda12") from None
    return cupy


def compute_contiguous_strides(shape: Sequence[int], itemsize: int, order: str) -> tuple[int, ...]:
    strides = []
    for extent in shape if order == "F" else reversed(shape):
        strides.append(itemsize)
        itemsize *= max(extent, 1)
    return tuple(strides if order == "F" else reversed(strides))


def get_strided_array(array: Any) -> StridedArray:
    if hasattr(array, "__cufrt_strided__"):
        result: StridedArray = array.__cufrt_strided__()
        return result
    if isinstance(array, np.ndarray):
        return StridedArray(
            array.__array_interface__["data"][0], array.shape, array.strides, array.dtype, array
        )
    if interface := getattr(array, "__cuda_array_interface__", None):
        dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
        strides = interface.get("strides") or compute_contiguous_strides(shape, dtype.itemsize, "C")
        return StridedArray(interface["data"][0], shape, tuple(strides), dtype, array)
    if hasattr(array, "__dlpack__"):
        is_on_gpu = array.__dlpack_device__()[0] == _DLPACK_CUDA
        return get_strided_array((import_cupy() if is_on_gpu else np).from_dlpack(array))
    raise TypeError(f"expected a NumPy, CuPy, DLPack or cufrt array, not {type(array).__name__}")


class ViewOwner:
    """The base object of a view. While it lives, the viewed memory stays mapped even if freed."""

    def __init__(self, data: StridedArray) -> None:
        self.owner = data.owner
        is_read_only = isinstance(data.owner, np.ndarray) and not data.owner.flags.writeable
        self.__array_interface__ = {
            "version": 3,
            "data": (data.address, is_read_only),
            "shape": data.shape,
            "strides": data.strides,
            "typestr": data.dtype.str,
            "descr": data.dtype.descr,
        }
        address = binding.make_pointer(data.address)
        if lib.cufrt_change_hold_count(address, 1):
            weakref.finalize(self, lib.cufrt_change_hold_count, address, -1).atexit = False


def make_numpy_view(data: StridedArray) -> NDArray[Any]:
    return np.asarray(ViewOwner(data))


def make_cupy_memory(start: int, nbytes: int, owner: object, device: int) -> Any:
    cuda = import_cupy().cuda
    return cuda.MemoryPointer(cuda.UnownedMemory(start, nbytes, owner, max(device, 0)), 0)


def make_cupy_view(data: StridedArray, span: tuple[int, int], device: int) -> Any:
    memory = make_cupy_memory(span[0], span[1] - span[0], ViewOwner(data), device) + (
        data.address - span[0]
    )
    return import_cupy().ndarray(data.shape, data.dtype, memory, strides=data.strides)
