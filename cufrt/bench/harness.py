"""Interleaved measurements, and their table, JSON and plot."""

import json
import math
import os
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cufrt.errors import CufrtError
from cufrt.paths import write_atomically
from cufrt.report.views import formatting, terminal

Progress = Callable[[str], None]
NOT_A_GPU = "simulated: says nothing about a GPU"


@dataclass
class Row:
    group: str
    name: str
    seconds: list[float]
    """One sample for each round. It is empty if the case cannot run."""
    remark: str = ""
    simulated: bool = False
    """True if the time includes the simulated device's own work."""
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def format_duration(seconds: float) -> str:
    scale, unit = next(
        ((s, u) for s, u in ((1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms")) if seconds < 999.5 * s),
        (1, "s"),
    )
    return f"{seconds / scale:.3g} {unit}"


def measure_interleaved(
    group: str, variants: Mapping[str, Callable[[], float]], rounds: int, progress: Progress
) -> dict[str, Row]:
    """Measures each of `variants` once in each of `rounds`.

    The order rotates by one in each round, so that drift affects all variants equally.
    """
    rows = {name: Row(group, name, []) for name in variants}
    names = list(variants)
    for round_index in range(rounds):
        progress(f"{group}: round {round_index + 1} of {rounds}")
        for name in names[round_index % len(names) :] + names[: round_index % len(names)]:
            rows[name].seconds.append(variants[name]())
    return rows


def run_command(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    allowed_statuses: Sequence[int] = (0,),
) -> tuple[str, float]:
    """Runs `command`, and returns its stdout and its wall time in seconds."""
    started = time.perf_counter()
    completed = subprocess.run(
        command,
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if completed.returncode not in allowed_statuses:
        raise CufrtError(
            f"{command[0]} failed with status {completed.returncode}:\n{completed.stderr[-2000:]}"
        )
    return completed.stdout, time.perf_counter() - started


def describe_machine() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")),
        platform.machine(),
    )
    return {
        "cpu": f"{model}, {len(os.sched_getaffinity(0))} cores",
        "libc": " ".join(platform.libc_ver()),
        "python": platform.python_version(),
        "cufrt": version("cufrt"),
    }


def format_table(rows: Sequence[Row], metadata: Mapping[str, str]) -> Iterator[terminal.Line]:
    yield "; ".join(f"{name} {value}" for name, value in metadata.items()), "bold"
    cells = [
        [
            row.group,
            row.name,
            format_duration(row.median) if row.seconds else "-",
            f"{format_duration(min(row.seconds))} to {format_duration(max(row.seconds))}"
            if row.seconds
            else "",
            "; ".join(
                filter(
                    None,
                    [
                        *(f"{n} {label}" for label, n in row.counts.items()),
                        row.remark,
                        NOT_A_GPU if row.simulated else "",
                    ],
                )
            ),
        ]
        for row in rows
    ]
    lines = terminal.format_table(["work", "case", "median", "spread", ""], cells)
    yield from zip(lines, ["bold", *("dim" if row.simulated else "" for row in rows)], strict=True)


def save_json(
    rows: Sequence[Row], metadata: Mapping[str, str], path: str | Path, **extra_fields: Any
) -> None:
    entries = [{**asdict(row), "median": row.median if row.seconds else None} for row in rows]
    write_atomically(
        path, json.dumps({**metadata, "rows": entries, **extra_fields}, indent=1) + "\n"
    )


def save_plot(rows: Sequence[Row], metadata: Mapping[str, str], path: str | Path) -> None:
    from cufrt.report.views.html import render_template

    timed = [row for row in rows if row.seconds]
    decades = range(-10, max(math.ceil(math.log10(max(max(row.seconds) for row in timed))), -9) + 1)

    def get_position(seconds: float) -> float:
        return round((math.log10(max(seconds, 1e-10)) - decades[0]) / (len(decades) - 1) * 520, 1)

    ticks = [10.0**power for power in decades]
    write_atomically(
        path,
        render_template(
            "bench.svg",
            rows=timed,
            metadata=metadata,
            ticks=ticks,
            get_position=get_position,
            format_duration=format_duration,
            format_size=formatting.format_size,
            not_a_gpu=NOT_A_GPU,
        ),
    )
