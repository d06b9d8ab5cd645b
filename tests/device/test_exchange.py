"""NumPy and DLPack accept cufrt's arrays and descriptors, and sections follow Fortran's rules."""

import re

import numpy as np
import pytest

import cufrt

VALUES = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("space", ["host", "pinned", "managed"])
@pytest.mark.parametrize("view_of", [np.asarray, np.from_dlpack])
def test_host_accessible_data_is_shared_without_a_copy(space, view_of, cufrt_audit):
    with cufrt.array(VALUES, space=space) as data, cufrt.describe(data, "device") as descriptor:
        for exporter in (data, descriptor, cufrt.DescriptorView(descriptor.address)):
            assert view_of(exporter).ctypes.data == data.address
            assert view_of(exporter).tolist() == VALUES.tolist()


def test_numpy_copies_and_converts_only_on_request():
    with cufrt.array(VALUES) as data:
        assert np.array(data).ctypes.data != data.address
        assert np.asarray(data, "i2").tolist() == VALUES.tolist()
        with pytest.raises(ValueError, match="without a copy"):
            data.__array__(np.dtype("i2"), copy=False)


def test_device_memory_is_rejected_and_only_a_host_view_is_a_finding():
    with cufrt.array(VALUES, space="device") as data, cufrt.describe(data) as descriptor:
        for exporter in (data, descriptor):
            with cufrt.audit() as audit:
                with pytest.raises(BufferError, match=r"use get\(\) or cupy\(\)"):
                    np.from_dlpack(exporter)
                assert audit.findings == []
                with pytest.raises(cufrt.MisuseError, match="host-access"):
                    np.asarray(exporter)
            assert [finding.kind for finding in audit.findings] == ["host-access"]


@pytest.mark.parametrize("view_of", [np.asarray, np.from_dlpack])
def test_freed_data_is_rejected(view_of):
    with cufrt.array(VALUES) as data, cufrt.describe(data) as descriptor:
        data.free()
        for exporter in (data, descriptor):
            with pytest.raises(cufrt.MisuseError, match="stale-data"):
                view_of(exporter)


@pytest.mark.parametrize(
    ("subscripts", "expected"),
    [
        (((None, 2), (4, 1, -3)), VALUES[:2, ::-3]),
        (((2, None), slice(None)), VALUES[1:]),
        (((3, 2), 1), VALUES[:0, 0]),
        ((2, 3), VALUES[1, 2]),
    ],
)
def test_a_section_of_device_data_is_copied_out(subscripts, expected):
    with (
        cufrt.array(VALUES, space="device") as data,
        cufrt.describe(data) as descriptor,
        descriptor.section(*subscripts) as section,
    ):
        np.testing.assert_array_equal(section.get(), expected, strict=True)


@pytest.mark.parametrize(
    ("subscript", "error", "message"),
    [
        (slice(1, 3), TypeError, "for Fortran's 1:3, write the tuple (1, 3)"),
        (slice(2), TypeError, "for Fortran's :2, write the tuple (None, 2)"),
        (slice(None, None, -1), TypeError, "write the tuple (None, None, -1)"),
        ((2,), ValueError, "is not (first, last)"),
        ((1, 3, 0), ValueError, "a step other than 0"),
        (None, TypeError, "integer"),
    ],
)
def test_an_ambiguous_subscript_is_rejected(subscript, error, message, cufrt_audit):
    with cufrt.describe(np.zeros(4)) as descriptor, pytest.raises(error, match=re.escape(message)):
        descriptor.section(subscript)


@pytest.mark.parametrize(
    "options", [{"rank": 16}, {"rank": -1}, {"attribute": "other"}, {"allocator": "gpu"}]
)
def test_an_invalid_unallocated_descriptor_is_rejected(options, cufrt_audit):
    with pytest.raises(ValueError, match=str(*options.values())):
        cufrt.unallocated("f4", **{"rank": 1, **options})


def test_the_result_of_an_audited_program_is_a_public_type():
    assert cufrt.Run(cufrt.Report()).stdout == ""
