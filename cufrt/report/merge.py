"""Merges the reports of several ranks or processes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import astuple, replace

from cufrt.report.kinds import sort_by_severity
from cufrt.report.model import (
    DataCounts,
    DescriptorCounts,
    Directive,
    Finding,
    Placement,
    Report,
    format_abbreviated_list,
)


def _sum_counts[CountsT: (DescriptorCounts, DataCounts)](
    counts: list[CountsT | None],
) -> CountsT | None:
    present = [entry for entry in counts if entry]
    return (
        type(present[0])(*map(sum, zip(*map(astuple, present), strict=True))) if present else None
    )


def _merge_one_finding(labelled: list[tuple[str, Finding]]) -> Finding:
    """Merges the copies of one finding in `labelled`, which pairs each with its rank's label.

    The message comes from the first rank on which the finding is an error.
    """
    findings = [finding for _, finding in labelled]
    ranks = Counter[str]()
    for label, finding in labelled:
        ranks.update(finding.ranks or {label: finding.count})
    return replace(
        next((finding for finding in findings if finding.severity == "error"), findings[0]),
        count=sum(finding.count for finding in findings),
        bytes=sum(finding.bytes for finding in findings),
        stale=sum(finding.stale for finding in findings),
        never_launched=sum(finding.never_launched for finding in findings),
        sites=list(dict.fromkeys(site for finding in findings for site in finding.sites)),
        ranks=dict(ranks),
    )


def _merge_findings(labelled: list[tuple[str, list[Finding]]]) -> list[Finding]:
    groups: dict[tuple[object, ...], list[tuple[str, Finding]]] = defaultdict(list)
    for label, findings in labelled:
        for finding in findings:
            groups[finding.key].append((label, finding))
    return sort_by_severity(map(_merge_one_finding, groups.values()))


def _merge_placements(reports: Sequence[Report]) -> list[Placement]:
    placements = dict.fromkeys(placement for report in reports for placement in report.placements)
    observed = {replace(placement, observed=None) for placement in placements if placement.observed}
    return [placement for placement in placements if placement not in observed]


def _merge_directives(reports: Sequence[Report]) -> list[Directive]:
    merged: dict[tuple[str, int, str], Directive] = {}
    for report in reports:
        for directive in report.directives:
            key = directive.file, directive.line, directive.model
            total = merged.setdefault(key, Directive(*key))
            total.executions += directive.executions
            total.bytes_to_device += directive.bytes_to_device
            total.bytes_to_host += directive.bytes_to_host
    return list(merged.values())


def _join_unique(values: list[str]) -> str:
    return ", ".join(dict.fromkeys(filter(None, values)))


def merge_reports(reports: Sequence[Report], names: Sequence[str]) -> Report:
    """Merges `reports`. `names` label those that have no rank, or share a rank with another."""
    if len(reports) == 1:
        return reports[0]
    ranks = Counter(report.rank for report in reports)
    labels = [
        r.rank if r.rank and ranks[r.rank] == 1 else name
        for r, name in zip(reports, names, strict=True)
    ]
    labelled = sorted(zip(labels, reports, strict=True), key=lambda pair: (len(pair[0]), pair[0]))
    statuses = [report.status for report in reports if report.status is not None]
    notes: dict[str, list[str]] = {}
    for label, report in labelled:
        for note in report.notes:
            notes.setdefault(note, []).append(label)
    return Report(
        device=_join_unique([report.device or "" for report in reports]) or None,
        device_model=_join_unique([report.device_model for report in reports]),
        command=reports[0].command,
        policy=_join_unique([report.policy for report in reports]),
        flang=_join_unique([report.flang for report in reports]),
        status=max(statuses, default=None),
        unfinished=any(report.unfinished for report in reports),
        ranks=[rank for label, report in labelled for rank in report.ranks or [label]],
        descriptors=_sum_counts([report.descriptors for report in reports]),
        data=_sum_counts([report.data for report in reports]),
        findings=_merge_findings([(label, report.findings) for label, report in labelled]),
        known=_merge_findings([(label, report.known) for label, report in labelled]),
        suppressed=_merge_findings([(label, report.suppressed) for label, report in labelled]),
        suppressions=list(
            {str(rule): rule for report in reports for rule in report.suppressions}.values()
        ),
        placements=_merge_placements(reports),
        directives=_merge_directives(reports),
        timeline=[
            replace(s, rank=s.rank or label) for label, report in labelled for s in report.timeline
        ],
        notes=[
            f"{note} (ranks {format_abbreviated_list(note_labels)})"
            for note, note_labels in notes.items()
        ],
    )
