"""Compares cufrt with stock flang on generated programs.

examples, with tests/ on PYTHONPATH:
  python -m oracle run 0:2000 --rotate --jobs 4
  python -m oracle run 17 --policy scoped --level 2
  python -m oracle write 17 --scenario b
"""

import argparse
import sys
from pathlib import Path

from oracle.campaign import format_summary, run_seeds
from oracle.classification import LEVELS, POLICIES, Setup
from oracle.program import generate_program
from oracle.reference import compute_expected_output


def parse_seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end) if end else int(first) + 1)


def parse_environment_variable(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m oracle", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)

    run = commands.add_parser("run", help="classify seeds; exit with 1 if any result is wrong")
    run.set_defaults(command=_run_campaign)
    run.add_argument("seeds", type=parse_seed_range, help="SEED, or FIRST:END with END excluded")
    run.add_argument("--jobs", type=int, default=1, help="number of worker processes")
    run.add_argument("--rotate", action="store_true", help="one policy and level for each seed")
    run.add_argument("--policy", action="append", choices=POLICIES, help="default: all")
    levels = [level.removeprefix("-O") for level in LEVELS]
    run.add_argument("--level", action="append", choices=levels, help="default: all")
    run.add_argument("--device", default=Setup.device)
    run.add_argument("--target", help="build an executable for this target, and audit that")
    run.add_argument(
        "--env", action="append", type=parse_environment_variable, default=[], metavar="NAME=VALUE"
    )
    run.add_argument(
        "--timeout", type=float, default=Setup.timeout, help="seconds allowed for each run"
    )
    run.add_argument(
        "--keep", type=Path, default="oracle-failures", help="directory for failing programs"
    )

    write = commands.add_parser("write", help="write a seed's two forms and its expected output")
    write.set_defaults(command=_write_program)
    write.add_argument("seed", type=int)
    write.add_argument(
        "--scenario", "--scene", metavar="LETTER", help="only this scenario: a, b, ..."
    )
    write.add_argument("--to", type=Path, default=".", metavar="DIRECTORY")
    return parser


def _run_campaign(options: argparse.Namespace) -> int:
    levels = [f"-O{level}" for level in options.level] if options.level else LEVELS
    setups = [
        Setup(policy, level, options.device, dict(options.env), options.target, options.timeout)
        for policy in options.policy or POLICIES
        for level in levels
    ]
    results = []
    for result in run_seeds(options.seeds, setups, options.rotate, options.jobs, options.keep):
        results.append(result)
        for failure in result.failures:
            classification = failure.classification
            description = f"{classification.outcome} ({classification.category})"
            print(f"{failure.name}, {failure.kind}, {result.setup}: {description}", file=sys.stderr)
    print(format_summary(results))
    if any(result.failures for result in results):
        print(f"The sources and classifications of the failures are in {options.keep}")
    return int(any(result.outcome == "wrong" for result in results))


def _write_program(options: argparse.Namespace) -> int:
    program = generate_program(options.seed)
    if options.scenario:
        letters = [scenario.letter for scenario in program.scenarios]
        if options.scenario not in letters:
            print(
                f"invalid --scenario {options.scenario!r}: "
                f"seed {options.seed} has the scenarios {', '.join(letters)}",
                file=sys.stderr,
            )
            return 2
        program = program.select_scenario(options.scenario)
    program.write_sources(options.to)
    Path(options.to, f"{program.name}.out").write_text(compute_expected_output(program))
    print(f"wrote {options.to / program.name}.cuf, .f90 and .out")
    return 0


if __name__ == "__main__":
    arguments = _create_parser().parse_args()
    sys.exit(arguments.command(arguments))
