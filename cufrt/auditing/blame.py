"""Assigns blame to the findings for which it depends on the source location, not only the cause."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from cufrt._core import lib
from cufrt.compiler.driver.file_kinds import is_fortran
from cufrt.ledger.reader import ErrorReport
from cufrt.ledger.sites import SiteTable
from cufrt.paths import format_display_path
from cufrt.report.model import Blame, Finding
from cufrt.unit_table import SiteEntry


def get_descriptor_blame(file: str) -> Blame:
    """Returns who creates the descriptors of `file`: the compiler for Fortran, else the program."""
    return "compiler" if is_fortran(Path(file)) else "program"


def _is_caused_by_repacking(finding: Finding, site: SiteEntry) -> bool:
    file = format_display_path(site.file)
    if finding.kind == "host-access":
        # Copy-in and copy-out have the lines of the procedure's heading, declarations and end.
        is_copy = site.start_line <= finding.line <= site.line or finding.line == site.end_line
        return finding.file == file and is_copy
    locations = [
        (finding.file, finding.line),
        *((frame.file, frame.line) for frame in finding.stack),
    ]
    return any(other == file and site.line <= line <= site.end_line for other, line in locations)


def _is_caused_by_component(finding: Finding, site: SiteEntry) -> bool:
    """Returns true if `finding` is `host-data` and names the component of `site`.

    The component may be part of a kernel's argument, or be passed itself on the launch's line.
    """
    component = rf"(?i)%\s*{re.escape(site.name.rpartition('%')[2])}\b"
    return finding.kind == "host-data" and bool(
        re.search(component, f"{finding.name} {finding.source}")
    )


def update_blame(findings: Iterable[Finding], sites: Iterable[SiteEntry]) -> None:
    """Sets the blame of those `findings` that report a descriptor or data in the wrong space.

    The program is blamed for misplaced data, unless one of `sites` shows that flang put it there.
    """
    host_sites = [
        site for site in sites if site.is_device_data and site.decided in ("repacked", "host")
    ]
    is_caused_by_rule = {"repack": _is_caused_by_repacking, "component": _is_caused_by_component}
    for finding in findings:
        if finding.kind == "host-descriptor" and finding.line:
            finding.blame = get_descriptor_blame(finding.file)
        elif finding.kind in ("host-access", "host-data") and any(
            is_caused_by_rule[site.rule](finding, site) for site in host_sites
        ):
            finding.blame = "compiler"


def blame_misdirected_frees(
    data_leaks: Iterable[Finding], error_counts: Mapping[ErrorReport, int], site_table: SiteTable
) -> None:
    """Blames the compiler for those `data_leaks` whose data flang passed to the host's free().

    Such data stays allocated, although the program deallocated it.
    """
    misdirected = Counter[tuple[object, ...]]()
    for error, count in error_counts.items():
        if error.cause == lib.CAUSE_HOST_FREE:
            location = site_table[error.alloc_site]
            misdirected[
                location.file, location.line, *site_table.get_callers(error.alloc_site)
            ] += count
    for leak in data_leaks:
        if leak.count <= misdirected[leak.file, leak.line, *leak.stack]:
            leak.blame = "compiler"
