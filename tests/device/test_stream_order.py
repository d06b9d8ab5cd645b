"""Python's copies and frees wait for work on non-blocking streams."""

import ctypes
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

import cufrt
from cufrt.paths import get_native_directory
from cufrt.runtime import exchange

NON_BLOCKING = 1


class Stream:
    def __init__(self):
        self.cuda, self.handle = (
            ctypes.CDLL(get_native_directory() / "lib" / "libcufrt.so"),
            c_void_p(),
        )
        assert self.cuda.cudaStreamCreateWithFlags(byref(self.handle), NON_BLOCKING) == 0

    def fill_memory(self, target, byte):
        assert self.cuda.cudaMemsetAsync(target, byte, c_size_t(target.nbytes), self.handle) == 0

    def is_idle(self):
        return self.cuda.cudaStreamQuery(self.handle) == 0


@pytest.fixture
def stream():
    stream = Stream()
    yield stream
    cufrt.synchronize()
    stream.cuda.cudaStreamDestroy(stream.handle)


@pytest.mark.parametrize("space", ["device", "managed", "pinned"])
def test_get_and_set_are_ordered_with_queued_work(stream, space, cufrt_audit):
    with cufrt.array(np.zeros(64, "u1"), space=space) as data:
        stream.fill_memory(data, 1)
        assert set(data.get()) == {1}
        stream.fill_memory(data, 2)
        data.set(3)
        assert set(data.get()) == {3}
        data.set(4)
        stream.fill_memory(data, 5)
        assert set(data.get()) == {5}


@pytest.mark.parametrize(
    "free", [cufrt.Descriptor.free, lambda descriptor: cufrt.free_descriptor(descriptor.address)]
)
def test_a_descriptor_with_exported_memory_is_freed_after_queued_work(stream, free, monkeypatch):
    monkeypatch.setattr(exchange, "make_cupy_memory", lambda *arguments: None)  # CuPy is not needed
    descriptor = cufrt.alloc_descriptor(72)
    descriptor.memory()
    stream.fill_memory(descriptor, 1)
    free(descriptor)
    assert stream.is_idle()
