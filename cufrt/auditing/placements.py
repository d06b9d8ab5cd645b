"""Compares each placement decision with the space that the probe observed."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import msgspec

from cufrt._core import lib
from cufrt.errors import CufrtError
from cufrt.ledger.reader import SPACES, Ledger
from cufrt.report.model import Finding, Placement
from cufrt.report.placements import describe_subject, group_findings_by_line, make_placement
from cufrt.unit_table import SiteEntry, UnitTable, split_site_text

_OBSERVED_PLACEMENTS_BY_BIT = {
    **dict(enumerate(SPACES)),
    lib.SEEN_IN_PARAMETERS: "parameter",
    lib.SEEN_MAPPED: "mapped",
    lib.SEEN_UNMAPPED: "unmapped",
}
_LAUNCH_PLACEMENTS = {"managed", "parameter"}


def parse_unit_tables(ledger: Ledger) -> list[UnitTable]:
    try:
        return [msgspec.convert(json.loads(text), UnitTable) for text in ledger.units]
    except (ValueError, msgspec.ValidationError, RecursionError):
        raise CufrtError(f"{ledger.name} is a corrupt cufrt ledger") from None


def collect_observed_placements(
    ledger: Ledger, unit_sites: Mapping[str, SiteEntry]
) -> list[Placement]:
    observed_masks = {
        split_site_text(raw_site.text)[1][1:]: raw_site.observed
        for raw_site in ledger.sites.values()
        if raw_site.observed
    }
    placements = []
    for key, site in unit_sites.items():
        space = next(
            (
                name
                for bit, name in _OBSERVED_PLACEMENTS_BY_BIT.items()
                if observed_masks.get(key, 0) >> bit & 1
            ),
            None,
        )
        if (
            site.has_external_kernel
            and space != site.decided
            and {space, site.decided} == _LAUNCH_PLACEMENTS
        ):
            site = replace(
                site, decided=space, reason="the kernel's own file decides how it takes it"
            )
        if site.is_listed:
            # CUDA reports stack addresses as unregistered host memory.
            placements.append(
                make_placement(
                    site, "stack" if (site.rule, space) == ("descriptor", "host") else space
                )
            )
    return sorted(placements, key=lambda placement: (placement.file, placement.line))


def find_mismatches(placements: Iterable[Placement]) -> list[Finding]:
    return group_findings_by_line(
        (
            "placement-mismatch",
            p,
            f"{describe_subject(p)} was decided {p.decided}, but the probe found {p.observed}",
        )
        for p in placements
        if p.observed not in (None, p.decided)
    )
