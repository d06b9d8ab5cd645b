"""Detects sites whose count of live data allocations, streams or events keeps increasing."""

from collections.abc import Collection
from typing import Any

from cufrt._core import lib
from cufrt.ledger.reader import Ledger
from cufrt.ledger.sites import SiteTable
from cufrt.report.model import Finding, format_count
from cufrt.report.placements import get_display_name

MIN_INCREASE_COUNT = 10
MIN_LOST_HANDLES = 10
MIN_LOST_HANDLES_FOR_ERROR = 100
_HANDLE_NOUNS = {lib.RESOURCE_STREAMS: "stream", lib.RESOURCE_EVENTS: "event"}


def _has_sustained_growth(site_statistics: Any, header: Any) -> bool:
    """Returns true if the site's live count increased often, and still did so late in the run.

    This excludes initialisation, which is followed by a long phase without growth, or by a loop of
    other launches.
    """
    is_late = (
        site_statistics.last_increase_launch >= 0.75 * header.launches
        and site_statistics.last_increase_launch >= header.last_loop_start
    )
    return bool(site_statistics.increase_count >= MIN_INCREASE_COUNT and is_late)


def _make_finding(
    kind: str, site_statistics: Any, count: int, message: str, site_table: SiteTable
) -> Finding:
    location = site_table[site_statistics.site]
    return Finding(
        kind,
        "note",
        location.file,
        location.line,
        count,
        site_statistics.peak_bytes,
        message,
        get_display_name(location.name),
        stack=site_table.get_callers(site_statistics.site),
        blame="program",
    )


def _classify_growth(site_statistics: Any, ledger: Ledger, site_table: SiteTable) -> Finding | None:
    header = ledger.header
    growth = (
        "created here were live at the peak; the count last increased at launch "
        f"{site_statistics.last_increase_launch} of {header.launches}"
    )
    if site_statistics.kind not in _HANDLE_NOUNS:
        message = (
            f"{format_count(site_statistics.peak, 'allocation')} of data "
            f"({site_statistics.peak_bytes} bytes) {growth}"
        )
        return (
            _make_finding("data-growth", site_statistics, site_statistics.peak, message, site_table)
            if _has_sustained_growth(site_statistics, header)
            else None
        )
    noun = _HANDLE_NOUNS[site_statistics.kind]
    if site_statistics.leaked_count >= MIN_LOST_HANDLES:
        leaked = format_count(site_statistics.leaked_count, noun)
        message = f"{leaked} never destroyed, and no longer reachable"
        finding = _make_finding(
            "handle-leak", site_statistics, site_statistics.leaked_count, message, site_table
        )
        # Only for a program that cufrt built are all variables known that could store a handle.
        if ledger.units and site_statistics.leaked_count >= MIN_LOST_HANDLES_FOR_ERROR:
            finding.severity = "error"
        return finding
    if _has_sustained_growth(site_statistics, header):
        return _make_finding(
            "handle-leak",
            site_statistics,
            site_statistics.peak,
            f"{format_count(site_statistics.peak, noun)} {growth}",
            site_table,
        )
    return None


def find_growth(ledger: Ledger, site_table: SiteTable, leaks: Collection[Finding]) -> list[Finding]:
    """Returns the growth findings of `ledger`, except at sites that already have one of `leaks`."""
    if not ledger.header.checks & lib.CHECK_GROWTH:
        return []
    leak_keys = {leak.key[1:] for leak in leaks}
    merged: dict[tuple[object, ...], Finding] = {}
    findings = (_classify_growth(entry, ledger, site_table) for entry in ledger.site_statistics)
    for finding in filter(None, findings):
        if (
            finding.key[1:] not in leak_keys
            and (first := merged.setdefault(finding.key, finding)) is not finding
        ):
            first.count += finding.count
            first.message += f"; {finding.message}"
    return list(merged.values())
