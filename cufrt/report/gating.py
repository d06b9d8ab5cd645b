"""Selects the findings that fail a build: those neither suppressed nor in the baseline."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from cufrt.errors import CufrtError
from cufrt.report.kinds import REMEDIES, sort_by_severity
from cufrt.report.model import Finding, Report, Suppression


def parse_suppression(text: str) -> Suppression:
    """Parses `KIND`, `KIND:FILE` or `KIND:FILE:LINE`. KIND and FILE may contain shell wildcards."""
    parts = re.fullmatch(r"([^:]+)(?::(.+?))??(?::(\d+))?", text.strip())
    kind = parts[1].strip().lower() if parts else ""
    if not parts or not any(fnmatchcase(known, kind) for known in REMEDIES):
        raise CufrtError(
            f"cannot suppress '{text}': write KIND[:FILE[:LINE]], where KIND is one of "
            f"{', '.join(REMEDIES)}"
        )
    return Suppression(kind, (parts[2] or "*").strip().removeprefix("./"), int(parts[3] or 0))


def _matches_location(rule: Suppression, file: str, line: int) -> bool:
    file, pattern = os.path.abspath(file), "/" + rule.file.lstrip("/")
    return (file.endswith(pattern) or fnmatchcase(file, "*" + pattern)) and rule.line in (0, line)


def _matches_finding(rule: Suppression, finding: Finding) -> bool:
    """Returns true if `rule` matches the kind of `finding`, and its line or that of any caller."""
    locations = [
        (finding.file, finding.line),
        *((frame.file, frame.line) for frame in finding.stack),
    ]
    return fnmatchcase(finding.kind, rule.kind) and any(
        _matches_location(rule, *location) for location in locations
    )


def get_stable_key(finding: Finding) -> tuple[str, str, str]:
    """Returns a key for `finding` that is independent of line numbers and the working directory."""
    code = "".join(finding.source.partition("!")[0].split() or finding.source.split()).lower()
    return finding.kind, os.path.basename(finding.file), code or finding.name


def _get_position_key(finding: Finding) -> tuple[int, list[tuple[str, int]]]:
    """Returns a sort key that keeps its order when lines shift, and separates a line's callers."""
    return finding.line, [(frame.function, frame.line) for frame in finding.stack]


def pair_findings(
    findings: Iterable[Finding], earlier: Iterable[Finding]
) -> tuple[list[tuple[Finding, Finding | None]], list[Finding]]:
    """Pairs each of `findings` with its match in `earlier`, or with None.

    Also returns the findings of `earlier` that have no match.
    """
    before: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    current: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for groups, members in ((before, earlier), (current, findings)):
        for finding in sorted(members, key=_get_position_key):
            groups[get_stable_key(finding)].append(finding)
    pairs: list[tuple[Finding, Finding | None]] = []
    for key, group in current.items():
        candidates = before[key]
        if len(candidates) != len(group):
            # Identical lines were added or removed, so match by count instead of by order.
            group.sort(key=lambda finding: -finding.count)
            candidates.sort(key=lambda finding: -finding.count)
        pairs += [
            (finding, candidates[n] if n < len(candidates) else None)
            for n, finding in enumerate(group)
        ]
        del candidates[: len(group)]
    return pairs, [finding for group in before.values() for finding in group]


def apply_gating(
    report: Report, suppressions: Sequence[Suppression], baseline: Report | None
) -> Report:
    """Returns `report` with its findings split into failing, known and suppressed ones.

    The report's own suppressions still apply, and without a `baseline` its known findings are kept.
    """
    rules = {str(rule): replace(rule, uses=0) for rule in (*report.suppressions, *suppressions)}
    findings: list[Finding] = []
    suppressed: list[Finding] = []
    for finding in report.all_findings if baseline else [*report.findings, *report.suppressed]:
        rule = next((rule for rule in rules.values() if _matches_finding(rule, finding)), None)
        (suppressed if rule else findings).append(finding)
        if rule:
            rule.uses += finding.count
    known = report.known
    if baseline:
        pairs, _ = pair_findings(findings, baseline.all_findings)
        findings, known = [], []
        for finding, old in pairs:
            is_known = (
                old
                and finding.count <= old.count
                and (old.severity == "error" or finding.severity == "note")
            )
            (known if is_known else findings).append(
                replace(finding, baseline_count=old.count if old else None)
            )
    return replace(
        report,
        findings=sort_by_severity(findings),
        known=known,
        suppressed=suppressed,
        suppressions=list(rules.values()),
    )
