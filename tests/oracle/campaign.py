"""Classifies a range of seeds, isolates the failing scenarios, and summarizes the results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from oracle.classification import Classification, Outcome, Setup, classify_program
from oracle.program import Program, generate_program
from oracle.reference import GeneratorError, compute_expected_output

_OUTCOMES_BY_SEVERITY = ("correct", "rejected", "wrong")
_MAX_EXAMPLES = 4


@dataclass(frozen=True)
class Failure:
    """A scenario that fails in isolation, or a program that fails only as a whole."""

    name: str
    kind: str
    classification: Classification


@dataclass(frozen=True)
class Result:
    """The result of one program under one setup."""

    setup: Setup
    failures: tuple[Failure, ...]

    @property
    def outcome(self) -> Outcome:
        """The most severe outcome in `failures`, so a rejection cannot hide a wrong result."""
        outcomes = [failure.classification.outcome for failure in self.failures]
        return max(outcomes, key=_OUTCOMES_BY_SEVERITY.index, default="correct")


def run_seeds(
    seeds: Sequence[int],
    setups: Sequence[Setup],
    rotate: bool,
    job_count: int,
    failure_directory: Path,
) -> Iterator[Result]:
    """Yields results in seed order, and saves failing programs in `failure_directory`.

    With `rotate`, each seed runs under only one of `setups`.
    """
    with ProcessPoolExecutor(job_count) as pool:
        setups_by_seed = [[setups[seed % len(setups)]] if rotate else setups for seed in seeds]
        for results in pool.map(run_seed, seeds, setups_by_seed, [failure_directory] * len(seeds)):
            yield from results


def run_seed(seed: int, setups: Sequence[Setup], failure_directory: Path) -> list[Result]:
    program = generate_program(seed)
    try:
        expected = compute_expected_output(program)
    except GeneratorError as error:
        # A generator error is reported as a wrong result, so that the campaign continues.
        classification = Classification("wrong", "generator error", str(error))
        failure = _record_failure(
            program, "plain form", setups[0], classification, failure_directory
        )
        return [Result(setups[0], (failure,))]
    return [
        Result(setup, tuple(_find_failures(program, setup, expected, failure_directory)))
        for setup in setups
    ]


def _find_failures(
    program: Program, setup: Setup, expected: str, failure_directory: Path
) -> list[Failure]:
    classification = classify_program(program, setup, expected)
    if classification.outcome == "correct":
        return []
    failures = _find_failing_scenarios(program, setup, expected, failure_directory)
    outcomes = {failure.classification.outcome for failure in failures}
    if not outcomes & {classification.outcome, "wrong"}:
        failures.append(
            _record_failure(program, "whole program", setup, classification, failure_directory)
        )
    return failures


def _find_failing_scenarios(
    program: Program, setup: Setup, expected: str, failure_directory: Path
) -> list[Failure]:
    """Classifies each scenario in isolation, because a crash or build error identifies none."""
    failures = []
    for scenario in program.scenarios:
        lines = expected.splitlines(keepends=True)
        scenario_output = "".join(
            line for line in lines if line.startswith(f"{scenario.module_name} ")
        )
        isolated = program.select_scenario(scenario.letter)
        classification = classify_program(isolated, setup, scenario_output)
        if classification.outcome != "correct":
            failures.append(
                _record_failure(isolated, scenario.kind, setup, classification, failure_directory)
            )
    return failures


def _record_failure(
    program: Program,
    kind: str,
    setup: Setup,
    classification: Classification,
    failure_directory: Path,
) -> Failure:
    program.write_sources(failure_directory)
    Path(failure_directory, f"{program.name}.{setup.policy}{setup.level}.txt").write_text(
        f"{classification}\n"
    )
    return Failure(program.name, kind, classification)


def format_summary(results: Sequence[Result]) -> str:
    """Formats the failures, grouped by scenario kind, and the count of each outcome."""
    groups = defaultdict(list)
    for result in results:
        for failure in result.failures:
            classification = failure.classification
            groups[failure.kind, classification.outcome, classification.category].append(
                failure.name
            )
    lines = []
    for (kind, outcome, category), names in sorted(groups.items()):
        examples = " ".join(list(dict.fromkeys(names))[:_MAX_EXAMPLES])
        lines.append(f"{kind:17} {outcome:8} {len(names):4}  {category:20}  {examples}")
    counts = Counter(result.outcome for result in results)
    lines.append(", ".join(f"{counts[outcome]} {outcome}" for outcome in _OUTCOMES_BY_SEVERITY))
    return "\n".join(lines)
