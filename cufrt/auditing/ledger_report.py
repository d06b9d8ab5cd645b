"""Builds the report of one process from its ledger."""

import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from cufrt._core import lib
from cufrt.auditing import leaks, placements
from cufrt.auditing.blame import blame_misdirected_frees, update_blame
from cufrt.auditing.directives import collect_directives
from cufrt.auditing.error_findings import make_error_findings
from cufrt.auditing.growth import find_growth
from cufrt.ledger.reader import Ledger, LiveCounts, decode_c_string
from cufrt.ledger.sites import SiteTable
from cufrt.report.kinds import sort_by_severity
from cufrt.report.merge import merge_reports
from cufrt.report.model import DataCounts, DescriptorCounts, Finding, Report, Series
from cufrt.report.sources import attach_sources
from cufrt.unit_table import SiteEntry, UnitTable

MAX_SERIES = 12


def index_unit_sites(units: list[UnitTable]) -> dict[str, SiteEntry]:
    return {f"{unit.unit}:{index}": site for unit in units for index, site in unit.sites.items()}


def _find_data_leaks(ledger: Ledger, site_table: SiteTable) -> list[Finding]:
    data = ledger.live_data
    unreachable = data[data["marks"] & lib.ALLOCATION_REACHABLE == 0]
    # The main program's variables are known only if cufrt built the program.
    has_known_roots = bool(ledger.units)
    return leaks.find_data_leaks(
        (
            (site, nbytes, space, has_known_roots and kind != lib.ALLOCATION_RAW)
            for site, nbytes, space, kind in unreachable[
                ["site", "bytes", "space", "kind"]
            ].tolist()
        ),
        site_table,
    )


def _build_timeline(
    kind: str,
    samples: list[tuple[int, dict[int, int]]],
    live: Mapping[int, int],
    ledger: Ledger,
    site_table: SiteTable,
    end_ns: int,
) -> list[Series]:
    samples = sorted(samples, key=lambda sample: sample[0])
    samples.append((max([end_ns, *(timestamp for timestamp, _ in samples)]), dict(live)))
    site_table.symbolise_sites(site for _, counts in samples for site in counts)
    lines = {
        site: (site_table[site].file, site_table[site].line)
        for _, counts in samples
        for site in counts
    }
    points, peaks = [], Counter[tuple[str, int]]()
    for timestamp, counts in samples:
        by_line = Counter[tuple[str, int]]()
        for site, count in counts.items():
            by_line[lines[site]] += count
        points.append((round(max(timestamp - ledger.header.started_ns, 0) / 1e9, 6), by_line))
        peaks |= by_line
    return [
        Series(*line, [(timestamp, counts[line]) for timestamp, counts in points], kind=kind)
        for line, _ in peaks.most_common(MAX_SERIES)
    ]


def _collect_notes(ledger: Ledger, live: Mapping[int, LiveCounts]) -> list[str]:
    header = ledger.header
    exceeds_site_limit = lib.SITE_OVERFLOW in live or any(
        lib.SITE_OVERFLOW in (f.site, f.alloc_site, f.free_site) for f in ledger.error_counts
    )
    notes = [
        (
            decode_c_string(header.fatal),
            f"the runtime stopped the program: {decode_c_string(header.fatal)}",
        ),
        (
            not header.scanned and len(ledger.live_data),
            "the program had not reached its end, so its data was not checked for leaks",
        ),
        (
            header.errors_past_limit,
            f"{header.errors_past_limit} more errors are counted but not listed: "
            f"the limit is {lib.MAX_ERROR_RECORDS} different ones",
        ),
        (
            exceeds_site_limit,
            f"the program has more than {lib.MAX_SITE_RECORDS} sites; the rest are reported as one",
        ),
        (
            header.is_check_truncated,
            f"a launch was checked only as far as {lib.MAX_CHECKED_OBJECTS} derived-type objects, "
            f"nested {lib.MAX_CHECKED_DEPTH} deep",
        ),
        (
            header.dropped_by_reset,
            f"cudaDeviceReset destroyed {header.dropped_by_reset} live descriptors, "
            "which count as freed",
        ),
    ]
    return [note for applies, note in notes if applies]


def build_report(ledger: Ledger, is_monitored: bool = False) -> Report:
    """Returns the report of `ledger`.

    `is_monitored` means that the program is running or has just exited, so the timeline may extend
    to the current time.
    """
    header, site_table = ledger.header, SiteTable(ledger.sites.get)
    units = placements.parse_unit_tables(ledger)
    unit_sites, live = index_unit_sites(units), ledger.count_live_descriptors()
    exit_state = leaks.ExitState(
        bool(header.main_returned),
        site_table.get_stack(header.exit_site) if unit_sites and live else [],
    )
    observed = placements.collect_observed_placements(ledger, unit_sites)
    findings = make_error_findings(ledger.error_counts, site_table)
    findings += placements.find_mismatches(observed)
    findings += leaks.find_descriptor_leaks(live, site_table, unit_sites, exit_state)
    data_leaks = _find_data_leaks(ledger, site_table) if header.scanned else []
    blame_misdirected_frees(data_leaks, ledger.error_counts, site_table)
    findings += data_leaks + find_growth(ledger, site_table, data_leaks)
    end_ns = header.ended_ns or (time.monotonic_ns() if is_monitored else 0)
    descriptors = {site: counts.count for site, counts in live.items()}
    data = {
        statistics.site: statistics.live
        for statistics in ledger.site_statistics
        if statistics.kind == lib.RESOURCE_DATA
    }
    timeline = _build_timeline(
        "descriptors", ledger.samples, descriptors, ledger, site_table, end_ns
    )
    timeline += _build_timeline("data", ledger.data_samples, data, ledger, site_table, end_ns)
    attach_sources(findings)
    update_blame(findings, unit_sites.values())
    freed = ledger.allocated - sum(counts.count for counts in live.values())
    return Report(
        device=decode_c_string(header.device) or None,
        device_model=decode_c_string(header.device_model),
        policy=", ".join(dict.fromkeys(unit.policy for unit in units)),
        seconds=max(header.ended_ns - header.started_ns, 0) / 1e9 if header.ended_ns else None,
        descriptors=DescriptorCounts(
            ledger.allocated, max(freed, 0), ledger.peak_live, header.peak_pool_bytes
        ),
        data=DataCounts(header.data_bytes, header.peak_data_bytes, header.total_data_bytes),
        findings=sort_by_severity(findings),
        placements=observed,
        directives=collect_directives(ledger, site_table),
        timeline=timeline,
        notes=_collect_notes(ledger, live),
        unfinished=bool(decode_c_string(header.device)) and not header.ended_ns,
    )


def find_ledgers(directory: Path) -> list[Path]:
    """Returns the ledgers under `directory`, except empty ones, whose process is still starting."""
    return sorted(path for path in directory.rglob("*.ledger") if path.stat().st_size)


def build_merged_report(paths: list[Path], is_monitored: bool = False) -> Report:
    """Merges the reports of the ledgers at `paths`. Each child process writes its own ledger."""
    ledgers = [Ledger.open(path) for path in paths]
    return merge_reports(
        [build_report(ledger, is_monitored) for ledger in ledgers],
        [f"pid {ledger.header.pid}" for ledger in ledgers],
    )
