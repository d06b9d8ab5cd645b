"""Compares what the installed flang emits with a policy's decisions, and runs nothing."""

from collections.abc import Iterator
from dataclasses import replace

from cufrt.compiler.check import collect_sites
from cufrt.compiler.placement.sites import Site
from cufrt.compiler.settings import Settings
from cufrt.paths import format_display_path
from cufrt.policy import DescriptorFacts, MappingFacts
from cufrt.report.kinds import sort_by_severity
from cufrt.report.model import Placement, Report
from cufrt.report.placements import describe_subject, group_findings_by_line, make_placement
from cufrt.report.sources import attach_sources
from cufrt.unit_table import Role

# Maps a rule and flang's placement to the finding's kind and a template for flang's action.
_FINDINGS_BY_CHOICE = {
    ("descriptor", "managed"): ("needless-managed", "puts {} in managed memory"),
    ("descriptor", "stack"): ("host-descriptor", "leaves {} on the stack"),
    ("repack", "repacked"): ("device-repack", "repacks {} on the host"),
    ("component", "host"): ("component-placement", "allocates {} on the host heap"),
    ("mapping", "mapped"): (
        "unmapped-pointer",
        "deep-copies the target of {} in an implicit mapper",
    ),
    ("mapping", "unmapped"): ("unmapped-pointer", "does not map the data of {}"),
    ("array", "stack"): ("array-placement", "puts {} on the stack"),
    ("array", "heap"): ("array-placement", "puts {} on the heap"),
}


def _is_harmless(site: Site) -> bool:
    """Returns true if `site` is a stack descriptor that no device code receives."""
    facts = site.facts
    return (
        isinstance(facts, DescriptorFacts)
        and site.compiler == "stack"
        and not (facts.launched or facts.foreign_call)
    )


def _find_placement_errors(
    site: Site, placement: Placement
) -> Iterator[tuple[str, Placement, str]]:
    facts = site.facts
    if isinstance(facts, MappingFacts) and facts.dereferenced and site.compiler == "unmapped":
        yield (
            "unmapped-pointer",
            placement,
            f"the region uses the data of {describe_subject(placement)}, which is not mapped",
        )
    elif placement.differs and site.rule == "descriptor" and not placement.operation:
        yield "host-descriptor", placement, "a launch receives a descriptor that is on the stack"
    elif placement.differs and not _is_harmless(site):
        kind, action = _FINDINGS_BY_CHOICE[site.rule, site.compiler or ""]
        message = (
            f"flang {action.format(describe_subject(placement))}; the policy says {site.decided}: "
            f"{placement.reason}"
        )
        if kind == "host-descriptor" and site.launches:  # reported at each launch, as in an audit
            for file, line, _ in site.launches:
                yield kind, replace(placement, file=format_display_path(file), line=line), message
        else:
            yield kind, placement, message


def _find_leaks(site: Site, placement: Placement) -> Iterator[tuple[str, Placement, str]]:
    is_managed = site.rule == "descriptor" and site.compiler == "managed"
    if is_managed and not site.freed_by_compiler and site.role != Role.KEPT:
        description = describe_subject(placement) if placement.operation else "a descriptor"
        yield "leak", placement, f"flang puts {description} in managed memory, and never frees it"


def check_sources(settings: Settings) -> Report:
    collected, report = collect_sites(settings), Report()
    report.policy, report.flang, report.notes = collected.policy, collected.flang, collected.notes
    listed = [
        (site, make_placement(site.create_entry())) for site in collected.sites if site.listed
    ]
    errors = group_findings_by_line(
        error for pair in listed for error in _find_placement_errors(*pair)
    )
    # A `needless-managed` error already reports the leak on its line.
    needless = {(f.file, f.line) for f in errors if f.kind == "needless-managed"}
    leaks = group_findings_by_line(leak for pair in listed for leak in _find_leaks(*pair))
    notes = [f for f in leaks if (f.file, f.line) not in needless]
    report.findings = sort_by_severity([*errors, *notes])
    attach_sources(report.findings)
    report.placements = sorted((p for _, p in listed), key=lambda p: (p.file, p.line))
    return report
