"""The CUDA calls of each common operation, and the code that is generated for a GPU.

The counts come from the simulated device and from the emulator. Nothing here runs on a GPU.
"""

import re

import operations
import pytest
from compiler.test_gpu_builds import read_ptx
from emulator import get_environment
from generate_array_kernels import OUTPUT, compute_source_digest
from support import run_command, write_file

from cufrt.compiler.cuda_files import find_cuda_file

pytestmark = pytest.mark.xdist_group("operation counts")
STENCIL_LOOP = r"cufrt_specialized_\w*loop_stencil\w*"


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    return {
        target: operations.build_for_counting(tmp_path_factory.mktemp(target), target)
        for target in ("sim", "sm_90")
    }


@pytest.mark.parametrize("target", ["sim", "sm_90"])
@pytest.mark.parametrize("operation", operations.OPERATIONS)
def test_an_operation_stays_within_its_limits(workloads, operation, target):
    environment = get_environment() if target == "sm_90" else {}
    counts = operations.count_operation(workloads[target], operation, environment)
    limits = operations.get_limits(operation)
    assert counts.commands >= 1
    assert counts.bus_bytes == limits.bus_bytes
    assert all(count <= limit for count, limit in zip(counts, limits, strict=True)), counts


def test_without_the_pool_each_work_array_is_allocated(workloads):
    counts = operations.count_operation(
        workloads["sim"], "allocatable_array", {"CUFRT_POOL": "off"}
    )
    assert counts.allocations == 1


def test_the_stencil_loop_needs_at_most_32_registers(workloads):
    source = write_file("workloads.ptx", read_ptx(workloads["sm_90"]))
    report = run_command([find_cuda_file("bin/ptxas"), "-v", "-arch=sm_90", source]).stderr
    usage = re.search(rf"(?s)entry function '{STENCIL_LOOP}'.*?Used (\d+) registers", report)
    assert int(usage[1]) <= 32
    assert " 0 bytes spill stores" in usage[0]


def test_the_stencil_loop_has_no_backward_branch_and_reads_through_the_cache(workloads):
    entry = re.search(rf"(?ms)\.entry {STENCIL_LOOP}\(.*?^}}", read_ptx(workloads["sm_90"]))[0]
    branches = list(re.finditer(r"\bbra(?:\.uni)?\s+(\S+);", entry))
    assert branches
    assert all(entry.index(f"{branch[1]}:") > branch.start() for branch in branches)
    assert re.findall(r"ld\.global(\.nc)?\.[bf]64", entry) == [".nc"] * 7


def test_the_tracked_ptx_of_the_built_in_kernels_is_current():
    assert compute_source_digest() in OUTPUT.read_text(), "run scripts/generate_array_kernels.py"
