"""Placements and their findings, for `check` and `audit` alike."""

import re
from collections import defaultdict
from collections.abc import Iterable

from cufrt.paths import format_display_path
from cufrt.report.model import Blame, Finding, Placement
from cufrt.unit_table import SiteEntry

_NOTE_KINDS = ("array-placement", "leak")
_MAX_CLAUSES = 4
_ARRAY_CONSTANT_NAME = re.compile(r"ro\.\d+x")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w$]*")
TEMPORARY, ARRAY_CONSTANT, CONSTANT = "a temporary", "an array constant", "a constant"


def get_display_name(name: str) -> str:
    """Returns `name`, or a description if flang generated it, as `.tmp.array` or `ro.2xi4.0`."""
    variable = name.partition("%")[0]
    if not variable or _IDENTIFIER.fullmatch(variable):
        return name
    if variable.startswith("ro."):
        return ARRAY_CONSTANT if _ARRAY_CONSTANT_NAME.match(variable) else CONSTANT
    return TEMPORARY


def quote_name(name: str) -> str:
    """Returns `name` in backticks, unless it is a description with spaces."""
    return name if " " in name else f"`{name}`"


def make_placement(site: SiteEntry, observed: str | None = None) -> Placement:
    file = format_display_path(site.file) if site.file else ""
    return Placement(
        site.rule,
        file,
        site.line,
        get_display_name(site.name),
        site.decided,
        site.compiler,
        observed,
        site.reason,
        site.operation,
        site.procedure,
        site.column,
        site.launched,
        site.released,
    )


def _get_blame(kind: str, placement: Placement) -> Blame:
    """Blames the program for a pointer that both flang and the policy leave unmapped.

    The compiler is blamed in every other case.
    """
    return "program" if kind == "unmapped-pointer" and not placement.differs else "compiler"


def _make_finding(kind: str, members: list[tuple[Placement, str]]) -> Finding:
    first = members[0][0]
    clauses = list(dict.fromkeys(message for _, message in members))
    if len(clauses) > _MAX_CLAUSES:
        clauses[_MAX_CLAUSES:] = [f"and {len(clauses) - _MAX_CLAUSES} more"]
    blames = {_get_blame(kind, placement) for placement, _ in members}
    return Finding(
        kind,
        "note" if kind in _NOTE_KINDS else "error",
        first.file,
        first.line,
        len(members),
        message="; ".join(clauses),
        name=first.name,
        blame="program" if "program" in blames else "compiler",
    )


def group_findings_by_line(errors: Iterable[tuple[str, Placement, str]]) -> list[Finding]:
    """Returns one finding for each kind and line in `errors`: (kind, placement, message) tuples."""
    groups: dict[tuple[str, str, int], list[tuple[Placement, str]]] = defaultdict(list)
    for kind, placement, message in errors:
        groups[kind, placement.file, placement.line].append((placement, message))
    return [_make_finding(kind, members) for (kind, _, _), members in groups.items()]


def describe_subject(placement: Placement) -> str:
    noun = {"descriptor": "descriptor", "array": "array", "repack": "dummy"}.get(
        placement.rule, "component"
    )
    if placement.name in ("", TEMPORARY):
        return f"a temporary {noun}"
    if noun == "descriptor":
        return f"the descriptor of {quote_name(placement.name)}"
    return placement.name if " " in placement.name else f"the {noun} `{placement.name}`"
