"""A report. Its fields are those of the JSON format; docs/report-format.md describes them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

FORMAT = 1
Severity = Literal["error", "note"]
Blame = Literal["compiler", "program"]


def format_location(file: str, line: int) -> str:
    return f"{file}:{line}" if line else file or "an unknown location"


def format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def format_abbreviated_list(items: list[str], max_items: int = 6, total: int | None = None) -> str:
    """Formats `items` as `a, b, c and 40 more`, listing `max_items` of them.

    If `total` is given, `items` needs to contain only the first `max_items + 1`.
    """
    total = len(items) if total is None else total
    if total <= max_items + 1:
        return ", ".join(items)
    return f"{', '.join(items[:max_items])} and {total - max_items} more"


@dataclass(frozen=True)
class Frame:
    """A call stack frame: the calling function and the source location of the call."""

    file: str
    line: int
    function: str = ""


@dataclass(frozen=True)
class RelatedSite:
    role: str
    """The event at this site, such as `allocated` or `freed`."""
    file: str
    line: int
    source: str = ""
    stack: tuple[Frame, ...] = ()


@dataclass(frozen=True)
class Thread:
    """The x, y and z of `blockIdx` and `threadIdx`."""

    block: tuple[int, int, int]
    thread: tuple[int, int, int]


@dataclass
class Finding:
    kind: str
    severity: Severity
    file: str
    line: int
    count: int = 1
    bytes: int = 0
    message: str = ""
    name: str = ""
    kernel: str = ""
    source: str = ""
    sites: list[RelatedSite] = field(default_factory=list)
    never_launched: int = 0
    stale: int = 0
    ranks: dict[str, int] = field(default_factory=dict)
    baseline_count: int | None = None
    stack: list[Frame] = field(default_factory=list)
    thread: Thread | None = None
    blame: Blame | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """Identifies the finding across the reports of several ranks."""
        return self.kind, self.file, self.line, *self.stack

    def __str__(self) -> str:
        return f"{format_location(self.file, self.line)}: {self.kind}: {self.message}"


@dataclass(frozen=True)
class Placement:
    rule: str
    file: str
    line: int
    name: str = ""
    decided: str | None = None
    compiler: str | None = None
    observed: str | None = None
    reason: str = ""
    operation: str = ""
    procedure: str = ""
    column: int = 0
    launched: bool | None = None
    """For a descriptor: a launch receives it."""
    released: bool | None = None
    """For a managed descriptor: something frees it."""

    @property
    def label(self) -> str:
        return f"{self.rule} ({self.operation})" if self.operation else self.rule

    @property
    def differs(self) -> bool:
        return self.compiler not in (self.decided, None, "inherited")

    @property
    def disagrees(self) -> bool:
        """True if the policy's decision differs from flang's, or from the observed placement."""
        return self.differs or self.observed not in (self.decided, None)


@dataclass
class DescriptorCounts:
    allocated: int = 0
    freed: int = 0
    peak_live: int = 0
    pool_bytes: int = 0


@dataclass
class DataCounts:
    live_bytes: int = 0
    peak_bytes: int = 0
    total_bytes: int = 0


@dataclass
class Series:
    """The count of one site's live descriptors, or data allocations, over time."""

    file: str
    line: int
    points: list[tuple[float, int]]
    rank: str | None = None
    kind: str = "descriptors"


@dataclass
class Directive:
    """The bytes that one OpenMP or OpenACC directive transferred, over all its executions."""

    file: str
    line: int
    model: Literal["openmp", "openacc"]
    executions: int = 0
    bytes_to_device: int = 0
    bytes_to_host: int = 0


@dataclass
class Suppression:
    kind: str
    file: str = "*"
    line: int = 0
    uses: int = 0

    def __str__(self) -> str:
        return f"{self.kind}:{self.file}" + (f":{self.line}" if self.line else "")


@dataclass
class Report:
    format: int = FORMAT
    device: str | None = None
    device_model: str = ""
    command: list[str] = field(default_factory=list)
    policy: str = ""
    flang: str = ""
    status: int | None = None
    seconds: float | None = None
    rank: str | None = None
    ranks: list[str] = field(default_factory=list)
    descriptors: DescriptorCounts | None = None
    data: DataCounts | None = None
    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)
    known: list[Finding] = field(default_factory=list)
    suppressions: list[Suppression] = field(default_factory=list)
    placements: list[Placement] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)
    timeline: list[Series] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unfinished: bool = False
    """True if the program was still running, or had been killed, when its ledger was read."""

    @property
    def ran(self) -> bool:
        """False for a report of `cufrt check`."""
        return self.device is not None or self.descriptors is not None

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def all_findings(self) -> list[Finding]:
        return [*self.findings, *self.known, *self.suppressed]

    @property
    def exit_status(self) -> int:
        """The program's exit status if it is not 0, else 1 if there are errors, else 0."""
        return self.status or int(bool(self.errors))
