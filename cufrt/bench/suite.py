"""Measures the cost of a descriptor in each placement, and of a time loop under each policy."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cufrt.auditing.run import Run, run_audited
from cufrt.bench import harness
from cufrt.bench.harness import Progress, Row
from cufrt.devices import make_device_environment
from cufrt.errors import CufrtError
from cufrt.programs import build
from cufrt.report.model import Report

SOURCES = Path(__file__).with_name("programs")
POLICIES = ("compiler", "conservative", "scoped", "by-value")
GRIDS = {"a time step": ("1", "20000"), "a time step, large grid": ("8192", "200")}
"""The thread block count and the step count of each run of the built-in time loop."""
EXPLICIT, UPSTREAM = "explicit shape", "compiler, unpooled as upstream"
POOLED, UNPOOLED = "managed, pooled", "managed, as upstream"
CALLS_PER_LAUNCH = "CUDA calls a launch"

_PLACEMENT_LABELS = {
    "stack": "stack",
    "host": "host",
    "pinned": "pinned",
    "device": "device",
    "managed": POOLED,
    "upstream": UNPOOLED,
    "parameter": "parameter",
}
_OPERATION_LABELS = {
    "allocate": "allocate and free",
    "fill": "allocate, fill, free",
    "launch": "with a launch",
}
_CALL_COUNT_PATTERN = re.compile(r"cufrt: (\d+) CUDA calls, (\d+) launches")
_STEP_TIME_PATTERN = re.compile(r"seconds per step:\s*([-+.\dEe]+)")


def build_programs(
    directory: Path,
    target: str,
    user_inputs: Sequence[str],
    explicit: Sequence[str],
    progress: Progress,
) -> None:
    """Builds the benchmark programs in `directory`.

    `user_inputs` are the sources of the user's program, if any, and `explicit` those of its version
    without descriptors.
    """
    loop = list(user_inputs) or [str(SOURCES / "time_loop.cuf")]
    builds = {policy: (loop, policy) for policy in POLICIES}
    if explicit or not user_inputs:
        builds["explicit"] = ([*explicit] or [*loop, "-DEXPLICIT"], "scoped")
    if not user_inputs:
        # One set of kernels takes addresses, and the other takes values.
        readers, by_value = str(SOURCES / "placements.cuf"), directory / "by_value.o"
        builds[by_value.name] = (
            [readers, "-c", "-DREADERS=by_value", "-J", str(directory)],
            "by-value",
        )
        placement_inputs = [
            readers,
            "-DREADERS=readers",
            str(SOURCES / "placements.c"),
            str(by_value),
        ]
        builds["placements"] = (placement_inputs, "scoped")
    clock = ["-DSIMULATED"] if target == "sim" and not user_inputs else []
    for name, (inputs, policy) in builds.items():
        progress(f"building {name}")
        build(["-O2", *clock, *inputs], directory / name, policy=policy, target=target)


def measure_placements(directory: Path, device: str, rounds: int, progress: Progress) -> list[Row]:
    rows = {
        (operation, str(rank), placement): Row(
            f"{_OPERATION_LABELS[operation]}, rank {rank}",
            _PLACEMENT_LABELS[placement],
            [],
            # The pool's own work is the same on any device; all else here is the simulator's.
            simulated=device == "sim"
            and placement not in ("stack", "host")
            and (operation == "launch" or placement != "parameter")
            and (operation != "allocate" or placement == "upstream"),
        )
        for operation in _OPERATION_LABELS
        for rank in (1, 3, 7)
        for placement in _PLACEMENT_LABELS
    }
    for round_index in range(rounds):
        progress(f"placements: round {round_index + 1} of {rounds}")
        for line in harness.run_command(
            [directory / "placements"], make_device_environment(device)
        )[0].splitlines():
            operation, rank, placement, seconds = line.split()
            rows[operation, rank, placement].seconds.append(float(seconds))
    for row in rows.values():
        row.remark = "" if row.seconds else "a kernel cannot read it"
    return list(rows.values())


@dataclass
class _Variant:
    command: list[str]
    device: str
    steps: int
    pooled: bool = True
    report: Report | None = None

    def _run_program(self, **variables: str) -> Run:
        variables |= {"CUFRT_POOL": "on" if self.pooled else "off", "CUFRT_CHECKS": "0"}
        return run_audited(self.command, self.device, capture_input="", environment=variables)

    def count_calls_per_launch(self) -> int | None:
        """Counts CUDA calls in a separate run, since counting takes time.

        Rounding down excludes the calls of initialisation.
        """
        match = _CALL_COUNT_PATTERN.search(self._run_program(CUFRT_COUNT_CALLS="1").stderr)
        return int(match[1]) // int(match[2]) if match and int(match[2]) else None

    def __call__(self) -> float:
        result = self._run_program()
        self.report = result.report
        if result.report.status or result.report.seconds is None:
            raise CufrtError(
                f"the program failed under --policy {os.path.basename(self.command[0])}:\n"
                f"{result.stderr[-2000:]}"
            )
        step = _STEP_TIME_PATTERN.search(result.stdout)
        return float(step[1]) if step else result.report.seconds / self.steps


def measure_policies(
    directory: Path,
    device: str,
    rounds: int,
    progress: Progress,
    arguments: Sequence[str] = (),
    steps: int = 1,
    group: str = "a time step",
) -> list[Row]:
    """Times the program under each policy.

    It runs under audit, so that it continues past flang's errors and its descriptors are counted.
    """
    programs = {
        EXPLICIT: "explicit",
        **{policy: policy for policy in POLICIES},
        UPSTREAM: "compiler",
    }
    variants = {
        name: _Variant(
            [str(directory / program), *arguments], device, steps, pooled=name != UPSTREAM
        )
        for name, program in programs.items()
        if (directory / program).exists()
    }
    rows = harness.measure_interleaved(group, variants, rounds, progress)
    for name, row in rows.items():
        report = variants[name].report
        assert report and report.descriptors and report.data
        row.simulated = device == "sim"
        row.counts = {
            "descriptors": report.descriptors.allocated,
            "live at most": report.descriptors.peak_live,
        }
        if calls := variants[name].count_calls_per_launch():
            row.counts[CALLS_PER_LAUNCH] = calls
        if name != UPSTREAM:  # what CUDA keeps for each small allocation is not known
            row.counts["peak bytes"] = report.descriptors.pool_bytes + report.data.peak_bytes
        row.remark = ", ".join(sorted({finding.kind for finding in report.errors}))
    return list(rows.values())


def measure_time_loop(directory: Path, device: str, rounds: int, progress: Progress) -> list[Row]:
    return [
        row
        for group, arguments in GRIDS.items()
        for row in measure_policies(directory, device, rounds, progress, arguments, group=group)
    ]
