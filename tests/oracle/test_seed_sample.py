"""Runs a sample of seeds that covers every scenario kind, policy and optimization level."""

import itertools

import pytest

from oracle.classification import LEVELS, POLICIES, Setup, classify_program
from oracle.program import generate_program
from oracle.scenarios import KINDS

PROGRAM_COUNT = 12


def select_covering_seeds() -> list[int]:
    kinds_by_seed = {
        seed: {scenario.kind for scenario in generate_program(seed).scenarios} for seed in range(80)
    }
    seeds, uncovered = [], set(KINDS)
    for _ in range(PROGRAM_COUNT):
        best = max(kinds_by_seed, key=lambda seed: len(kinds_by_seed[seed] & uncovered))
        seeds.append(best)
        uncovered -= kinds_by_seed.pop(best)
    return seeds


SEEDS = select_covering_seeds()
SETUPS = [Setup(policy, level) for policy in POLICIES for level in LEVELS]


def test_the_sample_covers_every_scenario_kind_and_setup():
    assert {
        scenario.kind for seed in SEEDS for scenario in generate_program(seed).scenarios
    } == set(KINDS)
    assert len(SEEDS) >= len(SETUPS)


@pytest.mark.parametrize(("seed", "setup"), list(zip(SEEDS, itertools.cycle(SETUPS))), ids=str)
def test_a_generated_program_is_correct_or_rejected(seed, setup):
    classification = classify_program(generate_program(seed), setup)
    assert classification.outcome != "wrong", (
        f"{classification}\nTo reproduce: python -m oracle write {seed}"
    )
