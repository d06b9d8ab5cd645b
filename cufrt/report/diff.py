"""Compares two reports, such as those of two policies or two versions of flang."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from cufrt.report.gating import pair_findings
from cufrt.report.model import Finding, Placement, Report

Change = tuple[str, str | bool | None, str | bool | None]
"""A field of a placement, with its value before and after."""


@dataclass
class Move:
    placement: Placement
    changes: list[Change]


@dataclass
class Diff:
    before: Report
    after: Report
    new: list[Finding]
    gone: list[Finding]
    changed: list[tuple[Finding, Finding]]
    moved: list[Move]

    @property
    def is_worse(self) -> bool:
        grown = [current for old, current in self.changed if current.count > old.count]
        return any(finding.severity == "error" for finding in self.new + grown)


def _group_by_variable(
    report: Report, by_procedure: bool
) -> dict[tuple[str, ...], list[Placement]]:
    groups: dict[tuple[str, ...], list[Placement]] = defaultdict(list)
    for placement in sorted(report.placements, key=lambda p: (p.file, p.line, p.column)):
        scope = placement.procedure if by_procedure else os.path.basename(placement.file)
        groups[placement.label, scope, placement.name].append(placement)
    return groups


def _pair_placements(
    earlier: list[Placement], later: list[Placement]
) -> Iterator[tuple[Placement | None, Placement | None]]:
    """Pairs `earlier` with `later` by position, which tolerates shifted lines.

    If their lengths differ, they are paired by source location.
    """
    if len(earlier) == len(later):
        yield from zip(earlier, later, strict=True)
        return
    by_column = all(placement.column for placement in earlier + later)
    by_location: dict[tuple[int, int], tuple[list[Placement], ...]] = defaultdict(lambda: ([], []))
    for side, placements in enumerate((earlier, later)):
        for placement in placements:
            by_location[placement.line, placement.column if by_column else 0][side].append(
                placement
            )
    for sides in by_location.values():
        yield from zip_longest(*sides)


def _find_changed_fields(old: Placement | None, current: Placement | None) -> list[Change]:
    changes: list[Change] = []
    for field in ("decided", "compiler", "observed", "released"):
        before, after = getattr(old, field, None), getattr(current, field, None)
        if old is None or current is None:
            # A descriptor that has left managed memory may no longer be listed.
            has_changed = field != "observed" and "managed" in (before, after)
        else:
            has_changed = before != after and None not in (before, after)
        if has_changed:
            changes.append((field, before, after))
    return changes


def _find_moves(before: Report, after: Report) -> list[Move]:
    # Older reports have no `procedure` field, so their placements are matched by file.
    by_procedure = all(any(p.procedure for p in side.placements) for side in (before, after))
    earlier, later = (_group_by_variable(side, by_procedure) for side in (before, after))
    moves = []
    for key in earlier | later:
        for old, current in _pair_placements(earlier.get(key, []), later.get(key, [])):
            if (placement := current or old) and (changes := _find_changed_fields(old, current)):
                moves.append(Move(placement, changes))
    return sorted(moves, key=lambda move: (move.placement.file, move.placement.line))


def compare_reports(before: Report, after: Report) -> Diff:
    pairs, gone = pair_findings(after.all_findings, before.all_findings)
    new = [current for current, old in pairs if old is None]
    changed = [(old, current) for current, old in pairs if old and old.count != current.count]
    return Diff(before, after, new, gone, changed, _find_moves(before, after))
