"""Counts the CUDA work of common CUDA Fortran operations, and times them against CUDA C."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from goals import PROGRAMS, Session

import cufrt
from cufrt.bench import harness
from cufrt.bench.harness import Row
from cufrt.compiler.cuda_files import find_cuda_file
from cufrt.devices import get_build_target, resolve_device
from cufrt.errors import CufrtError

WORKLOADS = PROGRAMS / "workloads.cuf"
OPERATIONS: list[str] = re.findall(r"case \('(\w+)'\)", WORKLOADS.read_text())

_TOTALS = re.compile(
    r"cufrt: (\d+) CUDA calls, \d+ launches, (\d+) commands, (\d+) host waits, "
    r"(\d+) allocations, (\d+) bus bytes"
)
_REPETITIONS = 2
# A small array reaches the cache only after 64 later ones have passed through the quarantine.
_WARM_UP_FOR_ALLOCATION = 70
_MAX_CHECKSUM_ERROR = 1e-8


class Counts(NamedTuple):
    """For one execution of an operation, in a steady state."""

    calls: int
    commands: int
    waits: int
    allocations: int
    bus_bytes: int


def get_limits(operation: str) -> Counts:
    """Returns the goal for `operation`, in a build with SMALL_ARRAYS."""
    needed_bytes = {"upload": 8 << 13, "download": 8 << 13, "download_x_face": 8 * 16**2,
                    "read_element": 8}  # fmt: skip
    if operation in needed_bytes:
        return Counts(16, 2, 2, 0, needed_bytes[operation])
    if operation.startswith(("sum", "maxval", "loop_dot", "loop_max")):
        return Counts(16, 3, 1, 0, 0)
    if operation.startswith(("fill", "copy", "pack")):
        return Counts(16, 1, 1, 0, 0)
    if operation.endswith("_array"):  # two launches, with an array that is then freed
        return Counts(16, 2, 1, 0, 0)
    return Counts(4, 1, 0, 0, 0)


def build_for_counting(directory: Path, target: str, policy: str = "by-value") -> Path:
    program = directory / "workloads-small"
    cufrt.build([WORKLOADS, "-O2", "-w", "-DSMALL_ARRAYS"], program, target=target, policy=policy)
    return program


def count_operation(program: Path, operation: str, environment: Mapping[str, str]) -> Counts:
    """Runs `operation` twice, and returns what each further repetition adds, rounded up."""
    warm_up = _WARM_UP_FOR_ALLOCATION if operation.endswith("_array") else 1
    totals = []
    for repetitions in (warm_up, warm_up + _REPETITIONS):
        completed = subprocess.run(
            [program, operation, str(repetitions)],
            env={**os.environ, **environment, "CUFRT_COUNT_CALLS": "1"},
            capture_output=True,
            text=True,
        )
        match = _TOTALS.search(completed.stderr)
        if completed.returncode or not match:
            raise CufrtError(
                f"{operation} failed with status {completed.returncode}:\n{completed.stderr}"
            )
        totals.append(map(int, match.groups()))
    return Counts(*(-((first - last) // _REPETITIONS) for first, last in zip(*totals, strict=True)))


def build_cuda_c(source: Path, output: Path, target: str, *options: str) -> None:
    nvcc, runtime = find_cuda_file("bin/nvcc"), find_cuda_file("lib/libcudart_static.a")
    if not nvcc:
        raise CufrtError(f"{source.name} needs nvcc: run `scripts/setup test`, or set CUDA_HOME")
    libraries = [f"-L{runtime.parent}"] if runtime else []
    harness.run_command([nvcc, f"-arch={target}", *options, *libraries, source, "-o", output])


def build_for_timing(directory: Path, target: str) -> None:
    cufrt.build([WORKLOADS, "-O2", "-w"], directory / "workloads", target=target)
    options = ("-O3", "--extended-lambda")
    build_cuda_c(PROGRAMS / "reference.cu", directory / "reference", target, *options)


def measure_counts(session: Session) -> None:
    prebuilt = os.environ.get("CUFRT_BENCH_PROGRAMS")
    program = Path(prebuilt, "workloads-small") if prebuilt else None
    program = program or build_for_counting(session.work, get_build_target(None))
    labels = ("CUDA calls", "commands", "host waits", "allocations", "bus bytes")
    exceeded_count = 0
    for operation in OPERATIONS:
        counts = count_operation(program, operation, {})
        session.rows.append(
            Row("operation", f"`{operation}`", [], counts=dict(zip(labels, counts, strict=True)))
        )
        exceeded_count += any(
            n > limit for n, limit in zip(counts, get_limits(operation), strict=True)
        )
    session.add_goal("operations with a count above its limit", exceeded_count, "", at_most=0)


def _read_timings(*command: str | Path) -> dict[str, tuple[float, float]]:
    """Returns the seconds and the checksum that `command` prints for each operation."""
    lines = (line.split() for line in harness.run_command(command)[0].splitlines())
    return {name: (float(seconds), float(checksum)) for name, seconds, checksum in lines}


def measure_times(session: Session) -> None:
    """Each program keeps the best of three samples itself, so `session.rounds` does not apply."""
    session.rounds, session.cpu_time = 3, False
    if resolve_device(None) != "cuda":
        session.rows.append(Row("operation", "all", [], remark="not measured: it needs a GPU"))
        return
    prebuilt = os.environ.get("CUFRT_BENCH_PROGRAMS")
    directory = Path(prebuilt or session.work)
    if not prebuilt:
        build_for_timing(directory, get_build_target("cuda"))
    cufrt_timings = _read_timings(directory / "workloads", *OPERATIONS)
    for name, (seconds, expected) in _read_timings(directory / "reference", *OPERATIONS).items():
        cufrt_seconds, checksum = cufrt_timings[name]
        if abs(checksum - expected) > _MAX_CHECKSUM_ERROR * abs(expected):
            raise CufrtError(f"{name} computes {checksum} under cufrt, and {expected} in CUDA C")
        case = f"`{name}`"
        session.rows += [Row(case, "cufrt", [cufrt_seconds]), Row(case, "CUDA C", [seconds])]
        session.add_goal("against CUDA C", cufrt_seconds / seconds, case=case, at_most=1.1)
