"""Formats the text that the terminal, HTML and SARIF views share."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from cufrt.report.model import (
    Finding,
    Frame,
    RelatedSite,
    Report,
    Suppression,
    format_abbreviated_list,
    format_count,
    format_location,
)
from cufrt.report.placements import quote_name

_MAX_RANKS = 6
_MAX_RANK_GROUPS = 4


def format_size(nbytes: int) -> str:
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if nbytes >= 10 << shift or (nbytes and nbytes % (1 << shift) == 0):
            return f"{nbytes >> shift} {unit}"
    return format_count(nbytes, "byte")


def format_run_context(report: Report) -> str:
    device = f"device {report.device}" if report.device else "nothing was run"
    if report.device_model:
        device += " (simulated)" if report.device == "sim" else f" ({report.device_model})"
    parts = [
        device,
        report.policy and f"policy {report.policy}",
        report.flang and f"flang {report.flang}",
    ]
    if report.rank is not None:
        parts.append(f"rank {report.rank}")
    if report.ranks:
        parts.append(format_count(len(report.ranks), "rank"))
    return ", ".join(filter(None, parts))


def format_totals(report: Report) -> list[str]:
    lines = []
    if counts := report.descriptors:
        lines.append(
            f"descriptors: {counts.allocated} allocated, {counts.freed} freed, "
            f"at most {counts.peak_live} live; the pool held {format_size(counts.pool_bytes)}"
        )
    if report.data and report.data.total_bytes:
        lines.append(
            f"data: {format_size(report.data.total_bytes)} allocated, "
            f"at most {format_size(report.data.peak_bytes)} at once"
        )
    return lines


def format_summary(report: Report) -> str:
    """Returns the last line of `report`. A run that failed is never summarised as clean."""
    errors = len(report.errors)
    notes = len(report.findings) - errors
    if errors:
        parts = [format_count(errors, "error")]
    elif report.status:
        parts = [f"the program failed with status {report.status}"]
    elif report.unfinished:
        parts = ["the program has not reached its end"]
    else:
        parts = ["no errors" if report.all_findings else "no findings"]
    if notes:
        parts.append(format_count(notes, "note"))
    if report.known:
        parts.append(f"{len(report.known)} known from the baseline")
    if report.suppressed:
        parts.append(f"{len(report.suppressed)} suppressed")
    return ", ".join(parts)


def format_rank_summary(finding: Finding, all_ranks: Sequence[str]) -> str:
    """Returns the counts of `finding` by rank: `ranks differ: 900 on 2; 50 on 0, 1; none on 3`."""
    groups: dict[int, list[str]] = defaultdict(list)
    for rank, count in finding.ranks.items():
        groups[count].append(rank)
    unaffected_count = len(all_ranks) - len(finding.ranks)
    if len(groups) == 1 and not unaffected_count:
        return f"{next(iter(groups))} on each of {len(all_ranks)} ranks"
    counts = sorted(groups, reverse=True)
    parts = [
        f"{n} on {format_abbreviated_list(groups[n], _MAX_RANKS)}"
        for n in counts[:_MAX_RANK_GROUPS]
    ]
    if omitted_counts := counts[_MAX_RANK_GROUPS:]:
        others = format_count(sum(len(groups[count]) for count in omitted_counts), "other")
        parts.append(f"at most {omitted_counts[0]} on {others}")
    if unaffected_count > 0:
        # Stop at the ranks that are printed: each of many ranks may have its own finding.
        first = islice((rank for rank in all_ranks if rank not in finding.ranks), _MAX_RANKS + 1)
        parts.append(
            f"none on {format_abbreviated_list(list(first), _MAX_RANKS, unaffected_count)}"
        )
    return "ranks differ: " + "; ".join(parts)


def format_remarks(finding: Finding, report: Report) -> list[str]:
    """Returns lines on ranks and baseline growth, as the finding's message covers only one run."""
    lines = [format_rank_summary(finding, report.ranks)] if report.ranks else []
    if finding.baseline_count is not None and finding.count > finding.baseline_count:
        lines.append(f"grown from {finding.baseline_count} in the baseline")
    return lines


def format_suppression_usage(rule: Suppression) -> str:
    return f"{rule}: " + (f"used {format_count(rule.uses, 'time')}" if rule.uses else "unused")


def format_repeat_count(finding: Finding) -> str:
    """Returns `N times`, or an empty string if the count is 1 or is already in the message."""
    is_count_in_message = "leak" in finding.kind or finding.kind == "data-growth"
    return "" if finding.count == 1 or is_count_in_message else f"{finding.count} times"


def format_thread(finding: Finding) -> str:
    if finding.thread is None:
        return ""
    prefix = "in" if finding.count == 1 else "first in"
    return f"{prefix} thread {finding.thread.thread} of block {finding.thread.block}"


def format_caller(frame: Frame) -> str:
    inside = f" in {quote_name(frame.function)}" if frame.function else ""
    return f"called from {format_location(frame.file, frame.line)}{inside}"


def get_site_callers(site: RelatedSite, finding: Finding) -> Sequence[Frame]:
    """Returns the callers of `site`, or none for a launch whose callers `finding` already lists."""
    is_shown = site.role == "launched" and list(site.stack) == finding.stack[-len(site.stack) :]
    return () if is_shown else site.stack
