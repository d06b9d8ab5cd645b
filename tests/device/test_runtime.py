"""The runtime's contract. Like all of this directory, it runs on the simulated device and CUDA."""

import ctypes
import gc
import sys
import threading
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import cufrt

SPACES = ["host", "pinned", "device", "managed"]


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("nbytes", [0, 1, 24, 50, 72, 512, 513, 100_000])
def test_storage_is_in_the_requested_space_and_keeps_its_content(space, nbytes):
    content = bytes(range(256)) * (nbytes // 256) + bytes(range(nbytes % 256))
    with cufrt.alloc_descriptor(nbytes, space=space) as descriptor:
        line = sys._getframe().f_lineno - 1
        descriptor.write(content)
        result = cufrt.probe(descriptor)
        assert (result.space, result.state, result.nbytes, result.kind) == (
            space,
            "live",
            nbytes,
            "descriptor",
        )
        assert result.site.endswith(f"test_runtime.py:{line}")
        assert descriptor.read() == content
        assert descriptor.address % 8 == 0


def test_a_freed_descriptor_probes_as_managed_and_freed():
    descriptor = cufrt.alloc_descriptor(72)
    descriptor.free()
    result = cufrt.probe(descriptor.address + 8)
    assert (result.space, result.state, result.base) == ("managed", "freed", descriptor.address)
    assert result.free_site.endswith(f":{sys._getframe().f_lineno - 3}")


def test_the_probe_returns_device_and_host_pointers():
    with cufrt.empty(4, space="device") as device, cufrt.empty(4, space="managed") as managed:
        assert (cufrt.probe(device).device_pointer, cufrt.probe(device).host_pointer) == (
            device.address,
            0,
        )
        assert (
            cufrt.probe(managed).device_pointer
            == cufrt.probe(managed).host_pointer
            == managed.address
        )
    assert (cufrt.probe(np.zeros(3)).space, cufrt.probe(np.zeros(3)).state) == ("host", "untracked")


def test_a_freed_descriptor_is_not_reused_immediately():
    last_seen = {}
    for iteration in range(5000):
        with cufrt.alloc_descriptor(96) as descriptor:
            assert iteration - last_seen.get(descriptor.address, -1000) > 128
            last_seen[descriptor.address] = iteration
    assert len(last_seen) < 2500


def test_another_thread_can_free():
    with cufrt.audit() as audit:
        descriptors = [cufrt.alloc_descriptor(48) for _ in range(1000)]
        worker = threading.Thread(target=lambda: [descriptor.free() for descriptor in descriptors])
        worker.start()
        worker.join()
    assert (audit.findings, audit.report.descriptors.freed) == ([], 1000)


@pytest.mark.parametrize("space", SPACES)
def test_a_batch_contains_distinct_tracked_descriptors(space):
    with cufrt.audit() as audit, cufrt.DescriptorBatch(3000, 72, space) as batch:
        assert np.diff(np.sort(batch.addresses)).min() >= 72
        assert cufrt.probe(batch.addresses[-1]).space == space
        assert [finding.count for finding in audit.findings] == [3000]
    assert audit.findings == []
    with pytest.raises(cufrt.MisuseError, match="double-free"):
        batch.free()


@pytest.mark.parametrize("space", SPACES)
def test_arrays_round_trip(space):
    values = np.arange(12.0).reshape(3, 4)
    with cufrt.array(values, space=space) as array, cufrt.describe(array, space) as descriptor:
        assert (array.get() == values).all()
        assert cufrt.probe(array).space == space
        assert (descriptor.fields.allocator, descriptor.strides) == (SPACES.index(space), (8, 24))


DTYPES = st.sampled_from(
    ["i1", "i2", "i4", "i8", "u1", "u8", "f2", "f4", "f8", "f16", "c8", "c16", "?", "S5", "U3"]
)


@given(
    st.data(),
    DTYPES,
    arrays.array_shapes(min_dims=0, max_dims=6, min_side=0, max_side=3),
    st.sampled_from(SPACES),
)
def test_any_view_reads_back_through_its_descriptor(data, dtype, shape, space):
    whole = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)
    view = whole[(*(data.draw(st.slices(extent)) for extent in shape), ...)]
    bounds = data.draw(st.lists(st.integers(-9, 9), min_size=view.ndim, max_size=view.ndim))
    with cufrt.describe(view, space, lower_bounds=bounds) as descriptor:
        assert (descriptor.shape, descriptor.strides, descriptor.lower_bounds) == (
            view.shape,
            view.strides,
            tuple(bounds),
        )
        assert descriptor.dtype == view.dtype
        np.testing.assert_array_equal(descriptor.numpy(), view)
        assert cufrt.DescriptorView(descriptor.address).fields == descriptor.fields


def test_describe_supports_rank_15_zero_strides_and_options():
    with cufrt.describe(
        np.broadcast_to(np.float32(7), (2,) * 15), attribute="pointer", allocator="unified"
    ) as descriptor:
        assert (
            descriptor.nbytes,
            descriptor.strides,
            descriptor.fields.attribute,
            descriptor.fields.allocator,
        ) == (
            384,
            (0,) * 15,
            "pointer",
            4,
        )
        assert not descriptor.numpy().flags.writeable
    with cufrt.describe(np.zeros(2, [("x", "f4"), ("n", "i4")]), addendum=0x1234) as descriptor:
        assert (descriptor.nbytes, descriptor.fields.type_name, descriptor.fields.addendum) == (
            64,
            "derived",
            0x1234,
        )
        assert descriptor.numpy()["n"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: cufrt.describe(np.zeros((1,) * 16)), ValueError),
        (lambda: cufrt.describe(np.zeros(2), lower_bounds=[1, 1]), ValueError),
        (lambda: cufrt.describe(np.zeros(2), lower_bounds=[2**70]), ValueError),
        (lambda: cufrt.describe(np.zeros(2), "gpu"), ValueError),
        (lambda: cufrt.describe(np.zeros(2), attribute="target"), ValueError),
        (lambda: cufrt.describe(np.zeros(2, ">f8")), TypeError),
        (lambda: cufrt.describe(np.zeros(2, object)), TypeError),
        (lambda: cufrt.describe(np.zeros(2), fortran_type="logical(4)"), TypeError),
        (lambda: cufrt.describe([1, 2]), TypeError),
        (lambda: cufrt.alloc_descriptor(-1), ValueError),
        (lambda: cufrt.alloc_descriptor(7.5), TypeError),
        (lambda: cufrt.alloc_descriptor(72, space=[]), ValueError),
        (lambda: cufrt.alloc_descriptor(72, place="host"), TypeError),
        (lambda: cufrt.alloc_descriptor(2**62, "device"), cufrt.DeviceError),
        (lambda: cufrt.empty((-1, 2)), ValueError),
        (lambda: cufrt.probe(-5), ValueError),
        (lambda: cufrt.DescriptorView(16), cufrt.DeviceError),
    ],
)
def test_invalid_arguments_raise_and_leak_nothing(call, error, cufrt_audit):
    with pytest.raises(error):
        call()


def test_describe_accepts_dlpack_exporters():
    class Exporter:
        array = np.arange(6, dtype="i4")[::-2]
        __dlpack__, __dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    with cufrt.describe(Exporter()) as descriptor:
        assert descriptor.numpy().tolist() == [5, 3, 1]


def test_a_descriptor_keeps_its_array_alive_until_it_is_freed():
    array = np.arange(3)
    weak_reference, descriptor = weakref.ref(array), cufrt.describe(array)
    del array
    gc.collect()
    assert weak_reference() is not None
    descriptor.free()
    assert weak_reference() is None


def test_sections_follow_fortran():
    values = np.arange(20).reshape((4, 5), order="F")
    with cufrt.describe(values, lower_bounds=(0, 11)) as descriptor:
        with (
            descriptor.section((3, 0, -2), (12, 13)) as section,
            descriptor.section(2, slice(None)) as row,
        ):
            assert (section.numpy() == values[3::-2, 1:3]).all()
            assert (row.numpy() == values[2]).all()
            assert row.lower_bounds == (1,)
        with pytest.raises(IndexError, match="outside 11:15"):
            descriptor.section(0, 10)
        assert "integer(8) :: (0:3, 11:15)" in repr(descriptor)
    assert "freed" in repr(descriptor)


def test_a_view_stays_readable_after_its_array_is_freed_and_leaves_quarantine():
    array = cufrt.array([1, 2, 3], space="pinned")
    view = array.numpy()
    array.free()
    for _ in range(3):
        cufrt.empty(150 << 20, "u1", "device").free()
    with cufrt.array([7, 7, 7], space="pinned"):
        assert view.tolist() == [1, 2, 3]


def test_an_empty_view_is_valid_even_if_it_points_into_freed_memory():
    freed = cufrt.alloc_descriptor(600, "host")
    address = freed.address
    empty = np.ndarray(0, np.uint8, (ctypes.c_char * 1).from_address(address))
    with cufrt.describe(empty, "host") as descriptor:
        freed.free()
        assert descriptor.numpy().shape == descriptor.get().shape == (0,)
