import gc

import numpy as np
import pytest

import cufrt

SUM = r"""
struct Box {
  char *base; long long length; int version; char rank, type, attribute, extra;
  long long dims[1][3];
};
extern "C" __global__ void total(const Box *box, double *out, long long delay) {
  for (long long start = clock64(); clock64() - start < delay;) {}
  for (long long i = 0; i < box->dims[0][1]; i++)
    *out += *(double *)(box->base + i * box->dims[0][2]);
}
"""


@pytest.fixture(scope="module")
def cupy():
    return pytest.importorskip("cupy")


def test_a_descriptors_storage_is_cupy_memory(cupy):
    with cufrt.alloc_descriptor(72) as descriptor:
        assert (descriptor.memory().ptr, descriptor.memory().mem.size) == (descriptor.address, 72)


def test_cupy_views_match_the_array_and_its_section(cupy):
    with (
        cufrt.empty((4, 3), "f4", "device") as array,
        cufrt.describe(array) as descriptor,
        descriptor.section((4, 1, -1), 2) as column,
    ):
        view = column.cupy()
        assert (view.data.ptr, view.shape, view.strides) == (array.address + 28, (4,), (-4,))
        assert (array.cupy().data.ptr, array.cupy().strides) == (array.address, (4, 16))


def test_the_allocator_is_tracked_and_frees_on_the_last_reference(cupy):
    memory = cufrt.cupy_allocator("managed")(100)
    address = memory.ptr
    assert (cufrt.probe(address).space, cufrt.probe(address).state) == ("managed", "live")
    del memory
    gc.collect()
    assert cufrt.probe(address).state == "freed"


def test_launch_checks_arguments_and_passes_addresses(cupy):
    class Stream:
        ptr = 0

    class Kernel:
        name, calls = "recorder", 0

        def __call__(self, grid, descriptor, arguments, stream):
            self.calls, self.arguments = self.calls + 1, arguments

    kernel = Kernel()
    with (
        cufrt.empty(4, space="device") as array,
        cufrt.describe(array) as managed_descriptor,
        cufrt.describe(array, "host") as host_descriptor,
    ):
        cufrt.launch(kernel, (1,), (1,), (managed_descriptor, array, 5), stream=Stream())
        with pytest.raises(cufrt.MisuseError, match="host-descriptor"):
            cufrt.launch(kernel, (1,), (1,), (host_descriptor,), stream=Stream())
        assert (kernel.calls, kernel.arguments) == (
            1,
            (managed_descriptor.address, array.address, 5),
        )


@pytest.mark.cufrt_gpu
@pytest.mark.parametrize("space", ["host", "pinned", "device", "managed"])
def test_the_probe_agrees_with_cupy(cupy, space):
    with cufrt.alloc_descriptor(72, space) as descriptor:
        actual, expected = (
            cufrt.probe(descriptor),
            cupy.cuda.runtime.pointerGetAttributes(descriptor.address),
        )
    assert ["host", "pinned", "device", "managed"][expected.type] == actual.space == space
    assert (actual.device, actual.device_pointer, actual.host_pointer) == (
        expected.device,
        expected.devicePointer,
        expected.hostPointer,
    )


@pytest.mark.cufrt_gpu
@pytest.mark.parametrize("space", ["pinned", "device", "managed"])
def test_a_raw_kernel_reads_a_descriptor_of_a_cupy_array(cupy, space):
    values, out = cupy.arange(10.0), cupy.zeros(1)
    with cufrt.describe(values[::-2], space) as descriptor:
        cufrt.launch(cupy.RawKernel(SUM, "total"), (1,), (1,), (descriptor, out, np.int64(0)))
        assert descriptor.cupy().get().tolist() == [9, 7, 5, 3, 1]
    assert out.get()[0] == 25


@pytest.mark.cufrt_gpu
def test_a_descriptor_is_not_reused_while_a_kernel_may_read_it(cupy):
    values, other, out = cupy.ones(10), cupy.zeros(10), cupy.zeros(1)
    kernel = cupy.RawKernel(SUM, "total")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with cufrt.describe(values) as descriptor:
            cufrt.launch(kernel, (1,), (1,), (descriptor, out, np.int64(10**9)))
        for _ in range(3000):
            cufrt.describe(other).free()
        stream.synchronize()
    assert out.get()[0] == 10


@pytest.mark.cufrt_gpu
def test_cupy_computes_in_tracked_memory(cupy, cufrt_audit):
    with cupy.cuda.using_allocator(cufrt.cupy_allocator()):
        values = cupy.arange(100.0)
        assert (cufrt.probe(values).state, float(values.sum())) == ("live", 4950)
