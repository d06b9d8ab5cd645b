"""Turns the errors that the core recorded into findings."""

from collections import defaultdict
from collections.abc import Mapping

from cufrt._core import ffi, lib
from cufrt.ledger.reader import ErrorReport, decode_c_string
from cufrt.ledger.sites import SiteLocation, SiteTable
from cufrt.report.model import (
    Finding,
    Frame,
    RelatedSite,
    Thread,
    format_abbreviated_list,
    format_location,
)

_MAX_CLAUSES = 6


def _format_message(error: ErrorReport, site_table: SiteTable) -> str:
    message = ffi.new("char[]", lib.MAX_MESSAGE_BYTES)
    allocation_name = site_table[error.alloc_site].name.encode(errors="replace")
    lib.cufrt_format_error(message, ffi.from_buffer("ErrorReport *", error.record), allocation_name)
    return decode_c_string(message)


def _list_related_sites(error: ErrorReport) -> list[tuple[str, int]]:
    roles = [
        (decode_c_string(lib.cufrt_error_causes[error.cause].other_site_role), error.other_site),
        ("launched", error.launch_site),
        ("allocated", error.alloc_site),
        ("freed", error.free_site),
    ]
    return [(role, site) for role, site in roles if site]


def _make_related_site(role: str, site: int, site_table: SiteTable) -> RelatedSite:
    return RelatedSite(
        role,
        site_table[site].file,
        site_table[site].line,
        stack=tuple(site_table.get_callers(site)),
    )


def _list_callers(error: ErrorReport, site_table: SiteTable) -> tuple[Frame, ...]:
    """Returns the callers of `error.site`, and for device code those of its launch too."""
    launch = site_table.get_stack(error.launch_site)[:1] + site_table.get_callers(error.launch_site)
    return (*site_table.get_callers(error.site), *launch)


def _make_finding(
    kind: str,
    location: SiteLocation,
    stack: tuple[Frame, ...],
    error_counts: dict[ErrorReport, int],
    site_table: SiteTable,
) -> Finding:
    related = dict.fromkeys(
        _make_related_site(role, site, site_table)
        for error in error_counts
        for role, site in _list_related_sites(error)
    )
    clauses = list(dict.fromkeys(_format_message(error, site_table) for error in error_counts))
    if len(clauses) > _MAX_CLAUSES:
        clauses[_MAX_CLAUSES:] = [f"and {len(clauses) - _MAX_CLAUSES} more"]
    for role in dict.fromkeys(site.role for site in related):
        locations = dict.fromkeys(
            format_location(site.file, site.line) for site in related if site.role == role
        )
        clauses.append(f"{role} at {format_abbreviated_list(list(locations))}")
    first = next(iter(error_counts))
    blames = {lib.cufrt_error_causes[error.cause].blame for error in error_counts}
    return Finding(
        kind,
        "error",
        location.file,
        location.line,
        count=sum(error_counts.values()),
        bytes=sum(error.bytes * count for error, count in error_counts.items()),
        message="; ".join(clauses),
        name=first.subject or site_table[first.alloc_site].name,
        kernel=first.kernel,
        sites=list(related),
        stack=list(stack),
        thread=Thread(first.block, first.thread) if any(first.thread) else None,
        blame="compiler" if blames == {lib.BLAME_COMPILER} else "program",
    )


def make_error_findings(
    error_counts: Mapping[ErrorReport, int], site_table: SiteTable
) -> list[Finding]:
    """Returns one finding for each kind, source line and chain of callers."""
    site_table.symbolise_sites(
        site
        for error in error_counts
        for site in (error.site, *(other for _, other in _list_related_sites(error)))
    )
    groups: dict[tuple[str, SiteLocation, tuple[Frame, ...]], dict[ErrorReport, int]] = defaultdict(
        dict
    )
    for error, count in error_counts.items():
        if count > 0:
            location = SiteLocation(site_table[error.site].file, site_table[error.site].line)
            kind = decode_c_string(lib.cufrt_error_causes[error.cause].kind)
            groups[kind, location, _list_callers(error, site_table)][error] = count
    return [_make_finding(*key, group, site_table) for key, group in groups.items()]
