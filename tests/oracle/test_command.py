"""Tests `python -m oracle`, and its attribution of failures to scenarios."""

import sys
from pathlib import Path

import pytest
from support import ROOT, run_command

from oracle import campaign
from oracle.classification import Classification, Setup
from oracle.program import generate_program
from oracle.reference import compute_expected_output


def run_oracle(*arguments):
    return run_command(
        [sys.executable, "-m", "oracle", *arguments], env={"PYTHONPATH": str(ROOT / "tests")}
    )


@pytest.mark.parametrize("option", ["--scenario", "--scene"])
def test_write_creates_both_forms_and_the_output_of_one_scenario(option):
    assert run_oracle("write", 3, option, "b").returncode == 0
    scenario = generate_program(3).select_scenario("b")
    written = [Path(f"seed3b.{suffix}").read_text() for suffix in ("cuf", "f90", "out")]
    assert written == [scenario.cuda, scenario.plain, compute_expected_output(scenario)]


def test_run_counts_wrong_results_and_saves_their_sources():
    process = run_oracle("run", "0:2", "--rotate", "--jobs", 2, "--target", "no-such-target")
    assert process.returncode == 1
    assert "0 correct, 0 rejected, 2 wrong" in process.stdout
    assert (
        Path("oracle-failures/seed1a.cuf").read_text()
        == generate_program(1).select_scenario("a").cuda
    )


def test_a_rejected_scenario_does_not_hide_a_wrong_one(monkeypatch):
    rejected, wrong = Classification("rejected", "reason"), Classification("wrong", "output")
    classifications = {"seed0": rejected, "seed0a": rejected, "seed0b": wrong}
    monkeypatch.setattr(
        campaign,
        "classify_program",
        lambda program, *_: classifications.get(program.name, Classification("correct")),
    )
    results = campaign.run_seed(0, [Setup()], Path("failures"))
    first, second = (scenario.kind for scenario in generate_program(0).scenarios[:2])
    assert sorted(line.split() for line in campaign.format_summary(results).splitlines()) == sorted(
        [
            [first, "rejected", "1", "reason", "seed0a"],
            [second, "wrong", "1", "output", "seed0b"],
            ["0", "correct,", "0", "rejected,", "1", "wrong"],
        ]
    )
