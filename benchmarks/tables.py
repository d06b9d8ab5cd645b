"""Formats a group's results as Markdown, and replaces that group's section of a page."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from goals import Goal, Session

from cufrt.bench import harness
from cufrt.bench.harness import Row
from cufrt.errors import CufrtError

_SIMULATED_FOOTNOTE = (
    "† The simulated device's own work is in this time, so it says nothing about a GPU."
)


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _format_time(row: Row) -> str:
    if not row.seconds:
        return row.remark
    return harness.format_duration(min(row.seconds)) + (" †" if row.simulated else "")


def _format_measurement(goal: Goal) -> str:
    text = f"{goal.measured:.3g}{goal.unit}"
    return text if goal.is_met else f"**{text}**"


def _format_variant_table(rows: Sequence[Row]) -> str:
    count_labels = list(dict.fromkeys(label for row in rows for label in row.counts))
    is_timed = any(map(_format_time, rows))
    return _format_table(
        [rows[0].group, *["time"] * is_timed, *count_labels],
        (
            [
                row.name,
                *[_format_time(row)] * is_timed,
                *(str(row.counts.get(label, "not known")) for label in count_labels),
            ]
            for row in rows
        ),
    )


def _format_comparisons(session: Session) -> Iterator[str]:
    """Yields a table for each run of cases with the same variants, with their goals as columns."""
    rows: dict[str, list[Row]] = defaultdict(list)
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for row in session.rows:
        rows[row.group].append(row)
        cells[row.group][row.name] = _format_time(row)
    for goal in session.goals:
        if goal.case:
            cells[goal.case][f"{goal.what} ({goal.requirement})"] = _format_measurement(goal)
    for names, adjacent_cases in groupby(rows, lambda case: [row.name for row in rows[case]]):
        cases = list(adjacent_cases)
        columns = list(dict.fromkeys(column for case in cases for column in cells[case]))
        if columns == names and (len(cases) == 1 or rows[cases[0]][0].counts):
            yield from (_format_variant_table(rows[case]) for case in cases)
        else:
            yield _format_table(
                ["case", *columns],
                ([case, *(cells[case].get(column, "") for column in columns)] for case in cases),
            )


def format_markdown(session: Session) -> str:
    parts = list(_format_comparisons(session))
    if goals := [goal for goal in session.goals if not goal.case]:
        lines = ([goal.what, _format_measurement(goal), goal.requirement] for goal in goals)
        parts.append(_format_table(["work", "measured", "goal"], lines))
    if any(row.simulated for row in session.rows):
        parts.append(_SIMULATED_FOOTNOTE)
    clock = ", all in CPU time" if session.cpu_time else ""
    if any(row.seconds for row in session.rows):
        parts.append(f"*Best of {session.rounds}{clock}.*")
    return "\n\n".join(parts)


def find_section(page: Path, name: str) -> re.Match[str]:
    """Returns the match for the text between the two markers for `name` in `page`."""
    opening, closing = f"<!-- measured: {name} -->", "<!-- end -->"
    section = re.search(f"(?s)(?<={opening}).*?(?={closing})", page.read_text())
    if not section:
        raise CufrtError(f"{page} has no section for {name}: add the lines {opening} and {closing}")
    return section


def replace_section(page: Path, name: str, text: str) -> None:
    section = find_section(page, name)
    page.write_text(
        f"{section.string[: section.start()]}\n{text}\n{section.string[section.end() :]}"
    )
