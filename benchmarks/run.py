"""Benchmarks cufrt against reference tools, and compares the results with the speed goals."""

import argparse
import pkgutil
import sys
import tempfile
import time
from pathlib import Path

import tables
from goals import Session

from cufrt.bench import harness
from cufrt.devices import describe_device
from cufrt.errors import CufrtError

# Imported on use, since the GPU bundle's Python may be too old for the groups that compile.
GROUPS = {
    "operation-times": "operations:measure_times",
    "operation-counts": "operations:measure_counts",
    "device": "gpu:measure_device",
    "pairs": "allocator:measure_pairs",
    "leaks": "allocator:measure_leaks",
    "python": "python_api:measure_calls",
    "start-up": "python_api:measure_start_up",
    "simulator": "simulator:measure_simulator",
    "checks": "checks:measure_checks",
    "audit": "simulator:measure_audit_overhead",
    "builds": "builds:measure_builds",
    "check-command": "builds:measure_check_command",
}


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; default: all"
    )
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--json", metavar="FILE", help="save every sample and goal")
    parser.add_argument(
        "--update", type=Path, metavar="PAGE", help="replace the groups' tables on a Markdown page"
    )
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="for a busy machine: time commands by CPU time, and skip what needs two free cores",
    )
    options = parser.parse_args()
    if unknown := set(options.groups) - GROUPS.keys():
        parser.error(f"unknown group {unknown.pop()}: use {', '.join(GROUPS)}")
    if options.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {options.rounds}")
    options.groups = options.groups or list(GROUPS)
    return options


def _run_group(name: str, options: argparse.Namespace) -> Session:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="cufrt-") as work_directory:
        session = Session(Path(work_directory), options.rounds, options.cpu_time)
        pkgutil.resolve_name(GROUPS[name])(session)
    text = tables.format_markdown(session)
    print(f"\n## {name} ({time.perf_counter() - started:.0f} s)\n\n{text}", flush=True)
    if options.update:
        tables.replace_section(options.update, name, text)
    return session


def main() -> None:
    options = _parse_options()
    if options.update:  # validate the page before minutes of measurement
        for name in options.groups:
            tables.find_section(options.update, name)
    metadata = {"device": describe_device(None), **harness.describe_machine()}
    print("; ".join(f"{name} {value}" for name, value in metadata.items()))
    sessions = [_run_group(name, options) for name in options.groups]
    goals = [goal for session in sessions for goal in session.goals]
    print(
        f"\n{sum(goal.is_met for goal in goals)} of {len(goals)} goals met; the others are in bold"
    )
    if options.json:
        rows = [row for session in sessions for row in session.rows]
        harness.save_json(rows, metadata, options.json, goals=[vars(goal) for goal in goals])


if __name__ == "__main__":
    try:
        main()
    except (CufrtError, OSError) as error:
        sys.exit(str(error))
