"""Python calls a library that cufrt built, through ctypes and cffi."""

import ctypes
import sys

import cffi
import numpy as np
import pytest
from support import EXAMPLES, list_kinds, run_command, write_file

import cufrt

SOURCES = (EXAMPLES / "field_library.cuf", "library_extras.cuf", "-cpp")


@pytest.fixture(scope="module")
def path(cufrt_library):
    return cufrt_library(*SOURCES, "-DSTEP=1")


@pytest.fixture(scope="module")
def library(path):
    return ctypes.CDLL(path)


def load_with_cffi(path, parameter):
    ffi = cffi.FFI()
    ffi.cdef(f"typedef struct CFI_cdesc_t CFI_cdesc_t; void scale_field({parameter}, double);")
    return ffi.dlopen(str(path))


def test_ctypes_and_cffi_accept_a_descriptor(path, library, cufrt_audit):
    typed = ctypes.CDLL(path).scale_field
    typed.argtypes = [ctypes.c_void_p, ctypes.c_double]
    with cufrt.array(np.arange(4.0), space="device") as data, cufrt.describe(data) as descriptor:
        library.scale_field(descriptor, ctypes.c_double(2))
        typed(cufrt.DescriptorView(descriptor.address), 3)
        load_with_cffi(path, "uintptr_t").scale_field(descriptor, 5)
        load_with_cffi(path, "CFI_cdesc_t *").scale_field(descriptor.pointer, 7)
        assert data.get().tolist() == [0, 210, 420, 630]


def test_a_kernel_receives_a_strided_section(library, cufrt_audit):
    with (
        cufrt.array(np.ones(5), space="device") as data,
        cufrt.describe(data) as descriptor,
        descriptor.section((5, 1, -2)) as odd,
    ):
        library.scale_field(odd, ctypes.c_double(2))
        assert descriptor.get().tolist() == [2, 1, 2, 1, 2]


def test_an_array_is_passed_to_an_explicit_shape_dummy_in_two_libraries(
    library, cufrt_library, cufrt_audit
):
    other = ctypes.CDLL(cufrt_library("library_extras.cuf", "-cpp", "-DSTEP=10"))
    with cufrt.empty(3, "i4", "device") as data:
        for current_library, step in ((library, 1), (other, 10), (library, 1)):
            current_library.count_up(data, 3)
            assert data.get().tolist() == [step, 2 * step, 3 * step]


def test_freed_arguments_are_rejected_before_the_call(path, library):
    descriptor, data = cufrt.describe(np.zeros(2)), cufrt.empty(2, "i4")
    descriptor.free()
    data.free()
    with cufrt.audit() as audit:
        with pytest.raises(ctypes.ArgumentError, match="stale-descriptor"):
            library.scale_field(descriptor, ctypes.c_double(2))
        with pytest.raises(ctypes.ArgumentError, match="stale-data"):
            library.count_up(data, 2)
        with pytest.raises(cufrt.MisuseError, match="stale-descriptor"):
            load_with_cffi(path, "uintptr_t").scale_field(descriptor, 2)
    assert list_kinds(audit.report) == ["stale-data", "stale-descriptor"]


def test_fortran_allocates_device_data_in_an_unallocated_descriptor(library, cufrt_audit):
    with cufrt.unallocated("f8", 1, allocator="device") as descriptor:
        assert not descriptor.allocated
        library.make_field(descriptor, 3)
        assert (descriptor.allocated, descriptor.lower_bounds, descriptor.get().tolist()) == (
            True,
            (0,),
            [1, 1, 1],
        )
        assert cufrt.probe(descriptor.fields.base_addr).space == "device"
        library.drop_field(descriptor)
        for access in (descriptor.get, descriptor.numpy, lambda: descriptor.section(1)):
            with pytest.raises(ValueError, match="not allocated"):
                access()


def test_fortran_allocates_records_on_the_host_and_associates_a_pointer(library, cufrt_audit):
    with cufrt.unallocated([("x", "f4"), ("n", "i4")], 2) as descriptor:
        library.make_on_host(descriptor)
        assert (descriptor.lower_bounds, np.asarray(descriptor)["n"].tolist()) == (
            (1, -1),
            [[7] * 3] * 2,
        )
        library.make_on_host(descriptor)
        assert not descriptor.allocated
    with cufrt.unallocated("i4", 1, attribute="pointer") as descriptor:
        library.point_at_table(descriptor)
        assert np.from_dlpack(descriptor).tolist() == [6, 4]


def test_module_data_is_not_a_leak_but_unreachable_data_is(library):
    with cufrt.audit() as audit:
        library.keep()
        library.lose()
    assert [(f.kind, f.line) for f in audit.findings] == [("data-leak", 36)]


def test_an_error_in_the_library_is_a_finding_at_its_fortran_line(library):
    with cufrt.audit() as audit, cufrt.describe(np.ones(4)) as descriptor:
        library.scale_field(descriptor, ctypes.c_double(2))
    (finding,) = audit.findings
    assert (finding.kind, finding.line) == ("host-data", 10)
    assert finding.file.endswith("field_library.cuf")


def test_the_pool_stops_growing_once_the_librarys_kernels_are_done(library):
    with cufrt.array([1.0], space="device") as data, cufrt.describe(data) as descriptor:
        library.scale_field(descriptor, ctypes.c_double(2))
    addresses = set()
    for _ in range(5000):
        with cufrt.alloc_descriptor(200) as descriptor:
            addresses.add(descriptor.address)
    assert len(addresses) <= 4 * 64  # the pool hands out slots in runs of 64


def test_outside_an_audit_a_library_error_is_printed_and_fails_the_process(path):
    script = f"""
import ctypes, cufrt
data = cufrt.array([1.0], space="device")
box = cufrt.describe(data)
data.free()
ctypes.CDLL({str(path)!r}).scale_field(box, ctypes.c_double(2))
print("went on")
"""
    completed = run_command(
        [sys.executable, write_file("script.py", script)], {"CUFRT_DEVICE": "auto"}
    )
    assert (completed.returncode, completed.stdout) == (1, "went on\n")
    for part in ("cufrt: stale-data", "field_library.cuf:10", "script.py:5"):
        assert part in completed.stderr
