"""Classifies live allocations as leaks, or as variables that Fortran keeps alive."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cufrt.auditing.blame import get_descriptor_blame
from cufrt.ledger.reader import SPACES, LiveCounts
from cufrt.ledger.sites import SiteLocation, SiteTable
from cufrt.report.model import Finding, Frame, format_abbreviated_list, format_count
from cufrt.report.placements import get_display_name, quote_name
from cufrt.unit_table import Role, SiteEntry

_RUNS_ONCE_SUFFIX = "; the line runs only once, so the leak cannot grow"
_NO_SITE_TABLE_SUFFIX = "; without a site table, a single allocation may be a long-lived variable"


@dataclass
class ExitState:
    """The state in which the program, or the audited scope, ended."""

    scopes_ended: bool
    active_frames: list[Frame] = field(default_factory=list)
    is_python_scope: bool = False
    """If true, even a single allocation from a site without a site table is a leak."""


def _count_active_frames(
    location: SiteLocation, site: SiteEntry | None, exit_state: ExitState
) -> int:
    if site is None:
        return 0
    return sum(
        frame.file == location.file and site.line <= frame.line <= site.end_line
        for frame in exit_state.active_frames
    )


def _subtract_count(counts: LiveCounts, count: int) -> LiveCounts:
    remaining = max(counts.count - count, 0)
    return LiveCounts(
        remaining,
        counts.bytes * remaining // counts.count,
        min(counts.never_launched, remaining),
        min(counts.stale, remaining),
    )


def _count_leaked(
    location: SiteLocation, site: SiteEntry | None, counts: LiveCounts, exit_state: ExitState
) -> LiveCounts | None:
    if location.role == Role.KEPT or (
        location.role in (Role.LOCAL, Role.RELEASED) and not exit_state.scopes_ended
    ):
        return None
    leaked = _subtract_count(counts, _count_active_frames(location, site, exit_state))
    return leaked if leaked.count else None


def _format_leak_message(total: LiveCounts, names: list[str]) -> str:
    owners = f" of {format_abbreviated_list(list(map(quote_name, names)))}" if names else ""
    clauses = [
        f"{format_count(total.count, 'descriptor')}{owners} ({total.bytes} bytes) never freed"
    ]
    if total.never_launched:
        verb = "was" if total.never_launched == 1 else "were"
        clauses.append(f"{total.never_launched} {verb} never passed to a kernel")
    if total.stale:
        verb = "describes" if total.stale == 1 else "describe"
        clauses.append(f"{total.stale} {verb} freed or reused memory")
    return "; ".join(clauses)


def _make_descriptor_leak(
    members: list[tuple[SiteLocation, LiveCounts]],
    unit_sites: Mapping[str, SiteEntry],
    exit_state: ExitState,
) -> Finding:
    """Returns one finding for `members`, the leaking sites of one source line."""
    first = members[0][0]
    total = LiveCounts(
        *(sum(getattr(counts, name) for _, counts in members) for name in vars(LiveCounts()))
    )
    sites = [unit_sites[location.key] for location, _ in members if location.key in unit_sites]
    names = list(dict.fromkeys(get_display_name(site.name) for site in sites if site.name))
    note_reason = ""
    if len(sites) == len(members) and all(site.runs_once for site in sites):
        note_reason = _RUNS_ONCE_SUFFIX
    elif total.count == 1 and first.role is None and not exit_state.is_python_scope:
        note_reason = _NO_SITE_TABLE_SUFFIX
    return Finding(
        "leak",
        "note" if note_reason else "error",
        first.file,
        first.line,
        total.count,
        total.bytes,
        _format_leak_message(total, names) + note_reason,
        ", ".join(names),
        never_launched=total.never_launched,
        stale=total.stale,
        blame="compiler" if sites else get_descriptor_blame(first.file),
    )


def find_descriptor_leaks(
    live: Mapping[int, LiveCounts],
    site_table: SiteTable,
    unit_sites: Mapping[str, SiteEntry],
    exit_state: ExitState,
) -> list[Finding]:
    site_table.symbolise_sites(live)
    groups: dict[tuple[str, int], list[tuple[SiteLocation, LiveCounts]]] = defaultdict(list)
    for site_number, counts in live.items():
        location = site_table[site_number]
        if leaked := _count_leaked(location, unit_sites.get(location.key), counts, exit_state):
            groups[location.file, location.line].append((location, leaked))
    return [_make_descriptor_leak(members, unit_sites, exit_state) for members in groups.values()]


def find_data_leaks(
    allocations: Iterable[tuple[int, int, int, bool]], site_table: SiteTable
) -> list[Finding]:
    """Returns a finding for each source line and call stack of the unreachable `allocations`.

    Each allocation is a tuple of its site, its bytes, its space, and whether the leak is certain.
    """
    allocations = list(allocations)
    site_numbers = dict.fromkeys(site for site, *_ in allocations)
    site_table.symbolise_sites(site_numbers)
    origins = {
        site: (site_table[site].file, site_table[site].line, *site_table.get_callers(site))
        for site in site_numbers
    }
    groups: dict[tuple[object, ...], list[tuple[int, int, bool]]] = defaultdict(list)
    first_sites = {origin: site for site, origin in reversed(origins.items())}
    for site, nbytes, space, is_certain in allocations:
        groups[origins[site]].append((nbytes, space, is_certain))
    findings = []
    for origin, members in groups.items():
        location, nbytes = site_table[first_sites[origin]], sum(nbytes for nbytes, _, _ in members)
        spaces = " and ".join(dict.fromkeys(SPACES[space % len(SPACES)] for _, space, _ in members))
        is_certain = len(members) > 1 or members[0][2]
        message = (
            f"{format_count(len(members), 'allocation')} of {spaces} data ({nbytes} bytes) "
            "never freed, and no longer reachable"
        )
        findings.append(
            Finding(
                "data-leak",
                "error" if is_certain else "note",
                location.file,
                location.line,
                len(members),
                nbytes,
                message if is_certain else message + _NO_SITE_TABLE_SUFFIX,
                get_display_name(location.name),
                stack=site_table.get_callers(first_sites[origin]),
                blame="program",
            )
        )
    return findings
