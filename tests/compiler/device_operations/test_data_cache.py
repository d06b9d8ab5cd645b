"""Array data is reused without CUDA's allocator, and every check still sees each array."""

import re

import pytest
from support import PROGRAMS, list_kinds, normalize_lines, run_command

import cufrt

pytestmark = pytest.mark.xdist_group("data cache")
SMALL_DEVICE = {"CUFRT_SIM_MEMORY": "64"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    output = tmp_path_factory.mktemp("cache") / "allocations"
    return cufrt.build(PROGRAMS / "scenarios" / "allocations.cuf", output)


def count_allocations(program, scenario, environment):
    process = run_command([program, scenario], {"CUFRT_COUNT_CALLS": "1", **environment})
    assert process.returncode == 0, process.stderr
    return int(re.search(r"(\d+) allocations", process.stderr)[1])


def test_twenty_steps_allocate_once_in_each_memory_space(program):
    assert count_allocations(program, "steps", {}) == 3
    assert count_allocations(program, "steps", {"CUFRT_POOL": "off"}) == 60


def test_the_cache_is_released_when_the_device_is_full(program):
    assert normalize_lines(run_command([program, "exhaust"], SMALL_DEVICE).stdout) == [
        "0",
        "0 0",
        "T",
    ]


def test_an_array_above_the_limit_of_the_cache_goes_back_to_cuda(program):
    assert count_allocations(program, "limit", SMALL_DEVICE) == 5
    assert count_allocations(program, "limit", {}) == 1


@pytest.mark.parametrize(
    ("scenario", "kind"),
    [
        ("uninitialized", "uninitialized-read"),
        ("overrun", "out-of-bounds"),
        ("stale", "stale-data"),
    ],
)
def test_an_audit_checks_cached_memory(program, scenario, kind):
    assert list_kinds(cufrt.audit_program(program, arguments=[scenario]).report) == [kind]
