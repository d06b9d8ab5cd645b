"""Formats reports as text for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from cufrt.report.advice import get_advice
from cufrt.report.diff import Diff
from cufrt.report.model import (
    Finding,
    Frame,
    Report,
    format_abbreviated_list,
    format_count,
    format_location,
)
from cufrt.report.views import formatting, tables

Line = tuple[str, str]
"""Text, and its Rich style."""

MAX_FINDINGS = 30
MAX_NOTES_PER_KIND = 3
MAX_PLACEMENTS = 20
MAX_DIRECTIVES = 5
MAX_CALLERS = 8
MAX_SITES = 6
MAX_REPORT_NOTES = 10
_DETAIL_INDENT = " " * 10
_BLANK_LINE = ("", "")


def escape_unprintable(text: str) -> str:
    """Escapes control characters, so that source text and names cannot control the terminal."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else " " if c == "\t" else ascii(c)[1:-1] for c in text)
    )


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [list(map(escape_unprintable, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _format_omitted_count(omitted_count: int, noun: str, indent: str = "") -> Iterator[Line]:
    if omitted_count > 0:
        yield (
            f"{indent}and {format_count(omitted_count, f'more {noun}')}; --verbose shows all",
            "dim",
        )


def _format_callers(frames: Sequence[Frame], verbose: bool) -> Iterator[Line]:
    shown = frames if verbose else frames[:MAX_CALLERS]
    yield from ((f"{_DETAIL_INDENT}{formatting.format_caller(frame)}", "dim") for frame in shown)
    yield from _format_omitted_count(len(frames) - len(shown), "caller", _DETAIL_INDENT)


def _format_related_sites(finding: Finding, verbose: bool) -> Iterator[Line]:
    shown = finding.sites if verbose else finding.sites[:MAX_SITES]
    for site in shown:
        callers = formatting.get_site_callers(site, finding)
        if site.source or callers:
            location = "here" if site.file == finding.file else f"in {site.file}"
            yield f"  {site.line:>5} | {site.source}    <- {site.role} {location}", "dim"
            yield from _format_callers(callers, verbose)
    yield from _format_omitted_count(len(finding.sites) - len(shown), "line", _DETAIL_INDENT)


def _format_finding(finding: Finding, report: Report, verbose: bool) -> Iterator[Line]:
    headline = f"{format_location(finding.file, finding.line)}: {finding.severity}: {finding.kind}"
    if times := formatting.format_repeat_count(finding):
        headline += f" ({times})"
    if finding.blame:
        headline += f" [blame: {finding.blame}]"
    yield headline, "bold red" if finding.severity == "error" else "bold yellow"
    yield f"  {finding.message}", ""
    if finding.source:
        yield f"  {finding.line:>5} | {finding.source}", "cyan"
    if finding.thread:
        yield f"{_DETAIL_INDENT}{formatting.format_thread(finding)}", "dim"
    yield from _format_callers(finding.stack, verbose)
    yield from _format_related_sites(finding, verbose)
    yield from ((f"  {remark}", "magenta") for remark in formatting.format_remarks(finding, report))
    if fix := get_advice(finding, report):
        yield f"  fix: {fix}", "green"
    yield _BLANK_LINE


def _format_findings(report: Report, verbose: bool) -> Iterator[Line]:
    """Yields the most severe findings in full, then the locations of the others, by kind."""
    shown = Counter[tuple[str, str]]()
    omitted: dict[tuple[str, str], list[str]] = defaultdict(list)
    for finding in report.findings:
        group = finding.kind, finding.severity
        is_at_limit = finding.severity == "note" and shown[group] == MAX_NOTES_PER_KIND
        if verbose or not (is_at_limit or shown.total() == MAX_FINDINGS):
            shown[group] += 1
            yield from _format_finding(finding, report, verbose)
        else:
            omitted[group].append(format_location(finding.file, finding.line))
    for (kind, severity), locations in omitted.items():
        listed = format_abbreviated_list(list(dict.fromkeys(locations)), 3)
        yield f"and {format_count(len(locations), f'more {kind} {severity}')}, at {listed}", "dim"
    if omitted:
        yield "--verbose shows every finding", "dim"
        yield _BLANK_LINE


def _format_placements(report: Report, verbose: bool) -> Iterator[Line]:
    """Yields the placement table.

    A report of `cufrt check` lists every placement. A report of a run lists only those that
    disagree, unless `verbose` is true.
    """
    selected = shown = report.placements
    if report.ran and not verbose:
        selected = [placement for placement in selected if placement.disagrees]
        shown = sorted(selected, key=lambda p: p.observed in (p.decided, None))[:MAX_PLACEMENTS]
    if shown:
        shown = sorted(shown, key=lambda p: (p.file, p.line))
        styles = ["bold", *("yellow" if placement.disagrees else "" for placement in shown)]
        yield from zip(
            format_table(*tables.build_placement_table(shown, report.ran)), styles, strict=True
        )
        yield from _format_omitted_count(len(selected) - len(shown), "placement")
        yield _BLANK_LINE


def _format_directives(report: Report, verbose: bool) -> Iterator[Line]:
    selected = [d for d in report.directives if verbose or d.bytes_to_device or d.bytes_to_host]
    if selected:
        header, rows = tables.build_directive_table(selected)
        heading, *lines = format_table(header, rows if verbose else rows[:MAX_DIRECTIVES])
        yield heading, "bold"
        yield from ((line, "") for line in lines)
        yield from _format_omitted_count(len(rows) - len(lines), "directive")
        yield _BLANK_LINE


def format_report(report: Report, verbose: bool = False) -> Iterator[Line]:
    yield f"cufrt: {formatting.format_run_context(report)}", "bold"
    yield _BLANK_LINE
    yield from _format_findings(report, verbose)
    yield from _format_placements(report, verbose)
    yield from _format_directives(report, verbose)
    for rule in report.suppressions:
        yield f"suppression {formatting.format_suppression_usage(rule)}", "dim"
    notes = report.notes if verbose else report.notes[:MAX_REPORT_NOTES]
    yield from ((f"note: {note}", "yellow") for note in notes)
    yield from _format_omitted_count(len(report.notes) - len(notes), "note")
    yield from ((line, "") for line in formatting.format_totals(report))
    yield (
        f"cufrt: {formatting.format_summary(report)}",
        "bold red" if report.exit_status else "bold green",
    )


def format_diff(change: Diff) -> Iterator[Line]:
    for label, report in (("before", change.before), ("after", change.after)):
        parts = [formatting.format_run_context(report), *formatting.format_totals(report)[:1]]
        yield f"{label}: {'; '.join(parts)}", "bold"
    yield from ((f"new: {finding}", "red") for finding in change.new)
    yield from ((f"gone: {finding}", "green") for finding in change.gone)
    for old, current in change.changed:
        trend, style = ("grown", "red") if current.count > old.count else ("shrunk", "green")
        location = format_location(current.file, current.line)
        yield f"{trend}: {location}: {current.kind}: {old.count} -> {current.count}", style
    for move in change.moved:
        site = move.placement
        subject = " ".join(filter(None, [site.label, site.name]))
        subject += f" in {site.procedure}" if site.procedure else ""
        steps = ", ".join(
            f"{column} {tables.format_cell(old, 'unlisted')} -> "
            f"{tables.format_cell(current, 'unlisted')}"
            for column, old, current in move.changes
        )
        yield f"moved: {format_location(site.file, site.line)}: {subject}: {steps}", "yellow"
    if not (change.new or change.gone or change.changed or change.moved):
        yield "no differences", "green"


def join_lines(lines: Iterable[Line]) -> str:
    return "".join(escape_unprintable(text) + "\n" for text, _ in lines)


def write_lines(lines: Iterable[Line], stream: TextIO) -> None:
    if not stream.isatty():
        # One write, so that the reports of several ranks do not interleave.
        stream.write(join_lines(lines))
        stream.flush()
        return
    from rich.console import Console
    from rich.text import Text

    Console(file=stream).print(
        Text("\n").join(Text(escape_unprintable(text), style) for text, style in lines),
        soft_wrap=True,
    )
