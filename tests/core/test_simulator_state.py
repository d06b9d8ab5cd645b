"""The simulator keeps its state in devices, streams and workers, not in globals."""

import pytest

pytestmark = pytest.mark.xdist_group("simulator symbols")
# The loader makes .data.rel.ro read-only once it has relocated the pointers there.
READ_ONLY_SECTIONS = (".text", ".rodata", ".data.rel.ro")


def test_the_only_writable_globals_are_the_devices_and_the_host_thread(simulator_symbols):
    writable = {
        (symbol.file, symbol.name, "thread" if symbol.section.startswith(".t") else "process")
        for symbol in simulator_symbols
        if symbol.kind != "U" and not symbol.section.startswith(READ_ONLY_SECTIONS)
    }
    assert writable == {
        ("device.c", "sim_devices", "process"),
        ("host_thread.c", "sim_host_thread", "thread"),
    }


def test_only_the_entry_points_look_up_a_device(simulator_symbols):
    users = {s.file for s in simulator_symbols if s.name == "sim_devices" and s.kind == "U"}
    assert {file.partition("/")[0] for file in users} == {"api"}
