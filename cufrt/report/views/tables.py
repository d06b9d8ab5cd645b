"""The tables that the terminal and the HTML page share, as a header and rows of text."""

from collections.abc import Iterable, Sequence

from cufrt.report.model import Directive, Placement, format_location
from cufrt.report.views.formatting import format_size

Table = tuple[list[str], list[list[str]]]

_MODEL_NAMES = {"openmp": "OpenMP", "openacc": "OpenACC"}


def format_cell(value: str | bool | None, missing: str = "-") -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value or missing


def build_placement_table(placements: Sequence[Placement], has_run: bool) -> Table:
    """Returns the table of `placements`.

    If `has_run`, it has the column `observed`. Otherwise descriptors get `launched` and `released`.
    """
    fields = ["name", "decided", "compiler"]
    if has_run:
        fields.append("observed")
    elif any(placement.rule == "descriptor" for placement in placements):
        fields += ["launched", "released"]
    fields.append("reason")
    rows = [
        [
            format_location(placement.file, placement.line),
            format_cell(placement.procedure),
            placement.label,
            *(format_cell(getattr(placement, field)) for field in fields),
        ]
        for placement in placements
    ]
    return ["site", "procedure", "rule", *fields], rows


def build_directive_table(directives: Iterable[Directive]) -> Table:
    """Returns the table of `directives`, in descending order of bytes transferred."""
    rows = [
        [
            format_location(directive.file, directive.line),
            _MODEL_NAMES[directive.model],
            str(directive.executions),
            format_size(directive.bytes_to_device),
            format_size(directive.bytes_to_host),
        ]
        for directive in sorted(directives, key=lambda d: -d.bytes_to_device - d.bytes_to_host)
    ]
    return ["directive", "model", "executions", "to device", "to host"], rows
