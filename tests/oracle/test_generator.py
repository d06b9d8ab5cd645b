"""Tests that the generator is deterministic, and that stock flang runs the plain forms."""

import sys

import pytest
from support import ROOT, run_checked

from oracle.fortran.forms import mark_alternatives, mark_cuda_only, mark_plain_only, render_form
from oracle.program import generate_program
from oracle.reference import compute_expected_output
from oracle.scenarios import KINDS


def test_markers_nest_and_leave_no_blank_lines():
    text = "\n".join(
        ["x = 1", mark_cuda_only(f"y = {mark_alternatives('2', '3')}"), mark_plain_only("z = 4")]
    )
    assert render_form(text, "cuda") == "x = 1\ny = 2\n"
    assert render_form(text, "plain") == "x = 1\nz = 4\n"


def test_a_seed_generates_the_same_program_in_any_process():
    script = (
        "from oracle.program import generate_program\n"
        "for seed in range(40): print(generate_program(seed).cuda)"
    )
    expected = "".join(generate_program(seed).cuda + "\n" for seed in range(40))
    for hash_seed in ("1", "2"):
        environment = {"PYTHONPATH": str(ROOT / "tests"), "PYTHONHASHSEED": hash_seed}
        assert run_checked([sys.executable, "-c", script], env=environment) == expected


def test_programs_are_distinct_and_small_and_cover_every_scenario_kind():
    programs = [generate_program(seed) for seed in range(200)]
    assert len({program.cuda for program in programs}) == len(programs)
    assert max(program.cuda.count("\n") for program in programs) < 300
    assert {scenario.kind for program in programs for scenario in program.scenarios} == set(KINDS)


@pytest.mark.parametrize("seed", range(2))
def test_plain_output_at_o2_matches_the_isolated_scenarios_at_o0(seed):
    program = generate_program(seed)
    isolated_outputs = [
        compute_expected_output(program.select_scenario(scenario.letter))
        for scenario in program.scenarios
    ]
    assert "".join(isolated_outputs) == compute_expected_output(program, "-O2")
    for scenario, output in zip(program.scenarios, isolated_outputs, strict=True):
        assert {line.split()[0] for line in output.splitlines()} == {scenario.module_name}
