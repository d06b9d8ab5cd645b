"""The speed goals, and what the groups of benchmarks share."""

import resource
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cufrt.auditing.checks import encode_checks
from cufrt.bench import harness
from cufrt.bench.harness import Row

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLES = Path(__file__).parent.parent / "examples"
CUFRT = Path(sys.executable).with_name("cufrt")

Measure = Callable[[], float]


@dataclass
class Goal:
    what: str
    measured: float
    unit: str
    case: str = ""
    """The comparison to which the goal applies, if several have the same goal."""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self) -> bool:
        if self.at_most is not None:
            return self.measured <= self.at_most
        return self.measured >= (self.at_least or 0)

    @property
    def requirement(self) -> str:
        if self.at_most is not None:
            return f"at most {self.at_most:g}{self.unit}"
        return f"at least {self.at_least:g}{self.unit}"


def get_self_and_child_cpu_time() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time(), children.ru_utime + children.ru_stime


@dataclass
class Session:
    """The run of one group."""

    work: Path
    rounds: int
    cpu_time: bool = False
    rows: list[Row] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)

    def print_progress(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def compare_variants(
        self,
        case: str,
        variants: Mapping[str, Measure],
        simulated: bool = False,
        rounds: int | None = None,
    ) -> dict[str, float]:
        """Measures `variants`, and returns the minimum time of each, since noise only adds time."""
        rows = harness.measure_interleaved(
            case, variants, rounds or self.rounds, self.print_progress
        )
        for row in rows.values():
            row.simulated = simulated
            self.rows.append(row)
        return {name: min(row.seconds) for name, row in rows.items()}

    def add_goal(
        self, what: str, measured: float, unit: str = "x", case: str = "", **bound: float
    ) -> None:
        self.goals.append(Goal(what, measured, unit, case, **bound))

    def make_audit_environment(self, checks: str = "none") -> dict[str, str]:
        """Returns the environment variables that `cufrt audit` sets for a program."""
        (self.work / "ledgers").mkdir(exist_ok=True)
        return {
            "CUFRT_LEDGER": str(self.work / "ledgers"),
            "CUFRT_DEVICE": "sim",
            "CUFRT_CHECKS": encode_checks(checks),
        }

    def read_clock(self) -> float:
        return sum(get_self_and_child_cpu_time()) if self.cpu_time else time.perf_counter()

    def make_command_timer(
        self, *command: str | Path, allowed_statuses: tuple[int, ...] = (0,)
    ) -> Measure:
        """Returns a function that runs `command` and returns its total time."""

        def measure_seconds() -> float:
            started = self.read_clock()
            harness.run_command(command, allowed_statuses=allowed_statuses)
            return self.read_clock() - started

        return measure_seconds


def make_output_reader(
    *command: str | Path, environment: Mapping[str, str] | None = None
) -> Measure:
    """Returns a function that runs `command` and returns the time that it prints."""
    return lambda: float(harness.run_command(command, environment)[0])
