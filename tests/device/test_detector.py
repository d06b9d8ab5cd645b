import ctypes
import sys

import numpy as np
import pytest

import cufrt


def get_line_number(offset=0):
    return sys._getframe(1).f_lineno + offset


def summarise_findings(audit):
    return [(finding.kind, finding.line, finding.count) for finding in audit.findings]


def test_correct_code_has_no_findings():
    with (
        cufrt.audit() as audit,
        cufrt.empty(8, space="device") as array,
        cufrt.describe(array) as descriptor,
    ):
        cufrt.check_launch(descriptor, array, 3, np.float32(1))
        cufrt.assert_space(descriptor, "managed")
    assert audit.findings == []


def test_a_leak_reports_its_site_and_its_unlaunched_and_stale_counts():
    with cufrt.audit() as audit:
        array = cufrt.empty(8, space="device")
        descriptors, line = [cufrt.describe(array) for _ in range(3)], get_line_number()
        cufrt.check_launch(descriptors[0])
        array.free()
    (leak,) = audit.findings
    assert (leak.kind, leak.line, leak.count, leak.bytes, leak.never_launched, leak.stale) == (
        "leak",
        line,
        3,
        144,
        2,
        3,
    )
    assert leak.file.endswith("test_detector.py")


def test_only_unreachable_data_is_a_leak():
    with cufrt.audit() as audit:
        kept = cufrt.empty(4)
        cufrt.empty(10, "u1", "pinned")
    assert summarise_findings(audit) == [("data-leak", get_line_number(-1), 1)]
    kept.free()


def test_a_double_free_is_detected_after_address_reuse():
    with cufrt.audit() as audit:
        old, allocation_line = cufrt.alloc_descriptor(200), get_line_number()
        old.free()
        while (new := cufrt.alloc_descriptor(200)).address != old.address:
            new.free()
        with pytest.raises(
            cufrt.MisuseError,
            match=rf"allocated at .*:{allocation_line}; freed at .*:{allocation_line + 1}",
        ):
            old.free()
        with pytest.raises(cufrt.MisuseError, match="stale-descriptor"):
            old.read()
        assert cufrt.probe(new).state == "live"
        new.free()
    assert sorted(finding.kind for finding in audit.findings) == ["double-free", "stale-descriptor"]


def test_foreign_interior_and_mismatched_frees_free_nothing():
    with cufrt.audit() as audit, cufrt.alloc_descriptor(72) as descriptor, cufrt.empty(4) as array:
        for address in (np.zeros(4).ctypes.data, descriptor.address + 8, array.address):
            with pytest.raises(cufrt.MisuseError, match="invalid-free"):
                cufrt.free_descriptor(address)
    assert [(kind, count) for kind, _, count in summarise_findings(audit)] == [("invalid-free", 3)]


def test_stale_data_is_detected_before_and_after_address_reuse():
    with cufrt.audit() as audit:
        array = cufrt.empty(64, space="device")
        with cufrt.describe(array) as descriptor:
            array.free()
            for evicted in (False, True):
                for _ in range(3 * evicted):
                    cufrt.empty(150 << 20, "u1", "device").free()
                with (
                    cufrt.empty(64, space="device"),
                    pytest.raises(cufrt.MisuseError, match="stale-data"),
                ):
                    cufrt.check_launch(descriptor)
    assert [(kind, count) for kind, _, count in summarise_findings(audit)] == [("stale-data", 2)]


def test_host_memory_in_a_launch_names_kernel_and_argument():
    with (
        cufrt.empty(4, space="device") as array,
        cufrt.describe(array, "host") as on_host,
        cufrt.describe(np.zeros(4)) as of_host,
    ):
        with pytest.raises(
            cufrt.MisuseError, match="host-descriptor: `argument 2` gives kernel `step`"
        ):
            cufrt.check_launch(1, on_host, kernel="step")
        with pytest.raises(cufrt.MisuseError, match="host-data"):
            cufrt.check_launch(of_host)


def test_a_host_view_of_device_memory_is_rejected():
    with cufrt.empty(4, space="device") as array, cufrt.describe(array) as descriptor:
        for view in (array.numpy, descriptor.numpy):
            with pytest.raises(cufrt.MisuseError, match="host-access"):
                view()


def test_the_simulated_device_traps_a_raw_host_read():
    with cufrt.audit() as audit, cufrt.array([65], "u1", "device") as array:
        if audit.report.device != "sim":
            pytest.skip("on a GPU this is a segmentation fault")
        assert ctypes.string_at(array.address, 1) == b"A"
    assert summarise_findings(audit) == [("host-access", get_line_number(-1), 1)]


def test_a_wrong_placement_is_a_mismatch():
    with pytest.raises(
        cufrt.MisuseError, match="placement-mismatch: expected device memory, found host"
    ):
        cufrt.assert_space(np.zeros(1), "device")


def test_scopes_nest():
    older = cufrt.alloc_descriptor(72)
    with cufrt.audit() as outer:
        first, line = cufrt.alloc_descriptor(72), get_line_number()
        with cufrt.audit() as inner:
            second, third = cufrt.alloc_descriptor(72), cufrt.alloc_descriptor(5000)
        third.free()
    assert summarise_findings(inner) == [("leak", line + 2, 2)]
    assert summarise_findings(outer) == [("leak", line, 1), ("leak", line + 2, 1)]
    for descriptor in (older, first, second):
        descriptor.free()


def test_snapshots_show_growing_sites_and_counters_are_consistent():
    before, start = cufrt.snapshot(), cufrt.counters()
    growing, line = [cufrt.alloc_descriptor(48) for _ in range(5)], get_line_number()
    cufrt.alloc_descriptor(48).free()
    (change,), end = cufrt.snapshot() - before, cufrt.counters()
    assert (change.line, change.descriptors, change.descriptor_bytes) == (line, 5, 240)
    assert (
        end.current - start.current,
        end.total - start.total,
        end.current_bytes - start.current_bytes,
    ) == (5, 6, 240)
    assert end.peak > end.current
    assert end.pool_bytes >= 2 << 20
    for descriptor in growing:
        descriptor.free()
    assert cufrt.snapshot() - before == []
