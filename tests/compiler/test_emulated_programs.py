"""Programs built for sm_90 run on the PTX emulator, and agree with the simulated device.

This is emulation. Nothing here runs on a GPU.
"""

import sys

import pytest
from emulator import get_environment
from oracle.classification import Setup, classify_program
from oracle.program import generate_program
from oracle.test_seed_sample import SEEDS
from support import (
    EXAMPLES,
    PROGRAMS,
    ROOT,
    list_kinds,
    list_programs,
    normalize_lines,
    run_command,
)

import cufrt

ELIGIBLE = [p for p in list_programs("correct") if not p.only_simulated and p.path.suffix == ".cuf"]


def audit_on_emulator(inputs, policy="by-value", **switches):
    cufrt.build([*inputs, "-w"], "program", target="sm_90", policy=policy)
    variables = get_environment(forbid_start_before_main=True, **switches)
    return cufrt.audit_program("./program", device="cuda", environment=variables)


@pytest.mark.parametrize("program", ELIGIBLE, ids=str)
def test_a_correct_program_prints_the_same_and_has_no_finding(program):
    result = audit_on_emulator(program.inputs)
    assert (result.report.status, result.report.findings) == (0, []), result.stderr
    program.check_output(result.stdout)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_program_is_correct_or_rejected(seed):
    setup = Setup(device="cuda", environment=get_environment(seed), target="sm_90")
    classification = classify_program(generate_program(seed), setup)
    assert classification.outcome != "wrong", str(classification)


def test_device_code_of_several_files_runs():
    sources = sorted((EXAMPLES / "stencil").glob("*.cuf"))
    assert audit_on_emulator(sources).stdout == cufrt.audit_program(sources, policy="scoped").stdout


def test_under_flangs_placement_the_leak_is_found():
    result = audit_on_emulator([EXAMPLES / "leak_loop.cuf"], policy="compiler")
    assert (normalize_lines(result.stdout), list_kinds(result.report)) == (["100300"], ["leak"])


def test_error_stop_shows_its_text_and_fails_the_audit():
    result = audit_on_emulator([PROGRAMS / "faulty" / "stop_in_kernel.cuf"])
    assert list_kinds(result.report) == ["kernel-crash"]
    assert "stop_in_kernel.cuf:" in result.stderr
    assert "Assertion `" in result.stderr


def test_a_kernel_loop_that_cannot_be_launched_stops_the_program():
    cufrt.build(PROGRAMS / "faulty" / "loop_launch_fails.cuf", "program", target="sm_90")
    process = run_command(["./program"], get_environment())
    assert (process.returncode, "never ran, as its launch failed" in process.stderr) == (
        1,
        True,
    )


def test_the_device_contract_holds():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    suite = ["--ignore", ROOT / "tests/device/test_cupy.py", ROOT / "tests" / "device"]
    process = run_command([*command, *suite], get_environment())
    assert process.returncode == 0, process.stdout[-3000:]
