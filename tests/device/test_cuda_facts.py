"""Each behaviour of CUDA that the simulated device copies, and that NVIDIA does not document.
A failure on a GPU means that the simulated device is wrong."""

import ctypes
import os
from ctypes import byref, c_size_t, c_void_p

import pytest
from cufrt._core import ffi, lib

import cufrt
from cufrt.paths import get_native_directory


@pytest.fixture
def cuda():
    """libcudart itself on a GPU; otherwise the simulated device, under the same names."""
    path = (
        os.fsdecode(ffi.string(lib.cufrt_get_cudart_path()))
        or get_native_directory() / "lib" / "libcufrt.so"
    )
    library = ctypes.CDLL(path)
    yield library
    library.cudaGetLastError()


def allocate_memory(function, *flags):
    address = c_void_p()
    assert function(byref(address), c_size_t(1000), *flags) == 0
    return address


def test_managed_memory_accepts_only_the_two_attach_flags(cuda):
    assert [cuda.cudaMallocManaged(byref(c_void_p()), c_size_t(8), flags) for flags in (0, 3)] == [
        1,
        1,
    ]


def test_allocations_are_aligned_and_interior_pointers_keep_their_offset(cuda):
    address = allocate_memory(cuda.cudaMalloc)
    assert address.value % 256 == 0
    assert cufrt.probe(address.value + 24).device_pointer == address.value + 24
    assert cuda.cudaFree(address) == 0


def test_an_invalid_free_returns_invalid_value_and_frees_nothing(cuda):
    device, pinned = allocate_memory(cuda.cudaMalloc), allocate_memory(cuda.cudaHostAlloc, 0)
    assert (cuda.cudaFree(c_void_p(device.value + 256)), cuda.cudaFree(pinned)) == (1, 1)
    assert (cuda.cudaFree(device), cuda.cudaFreeHost(pinned), cuda.cudaFree(device)) == (0, 0, 1)


def test_unregistered_memory_has_no_device():
    assert cufrt.probe(ctypes.addressof(ctypes.c_int())).device in (-1, -2)


def test_the_probe_preserves_the_last_error(cuda):
    assert cuda.cudaSetDevice(999) == 101
    cufrt.probe(8)
    assert (cuda.cudaGetLastError(), cuda.cudaGetLastError()) == (101, 0)


def test_a_copy_past_the_end_of_an_allocation_is_rejected(cuda):
    address, host = allocate_memory(cuda.cudaMalloc), ctypes.create_string_buffer(64 << 20)
    assert cuda.cudaMemcpy(host, address, c_size_t(len(host)), 4) == 1
    assert cuda.cudaFree(address) == 0


def test_a_free_waits_for_queued_work(cuda):
    managed, other, stream = (
        allocate_memory(cuda.cudaMallocManaged, 1),
        allocate_memory(cuda.cudaMalloc),
        c_void_p(),
    )
    assert cuda.cudaStreamCreateWithFlags(byref(stream), 1) == 0
    assert cuda.cudaMemsetAsync(managed, 7, c_size_t(1000), stream) == 0
    assert (cuda.cudaFree(other), cuda.cudaStreamQuery(stream)) == (0, 0)
    assert ctypes.string_at(managed, 2) == b"\7\7"
    assert (cuda.cudaStreamDestroy(stream), cuda.cudaFree(managed)) == (0, 0)


@pytest.mark.cufrt_gpu
def test_freed_memory_probes_as_unregistered(cuda):
    address = c_void_p()
    assert cuda.cudaMalloc(byref(address), c_size_t(64 << 20)) == 0
    assert cuda.cudaFree(address) == 0
    assert cufrt.probe(address.value).space == "host"
