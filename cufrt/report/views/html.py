"""A report as one self-contained page."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from cufrt.paths import write_atomically
from cufrt.report.advice import get_advice
from cufrt.report.model import Report, format_location
from cufrt.report.views import formatting, tables
from cufrt.report.views.charts import build_charts


def render_template(name: str, **values: Any) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    return (
        Environment(loader=loader, autoescape=True, trim_blocks=True)
        .get_template(name)
        .render(values)
    )


def _split_code_spans(text: str) -> list[str]:
    """Splits `text` at backticks. Items with an even index are prose, and the others are code."""
    return re.split(r"`([^`]+)`", text)


def save_html(report: Report, path: str | Path) -> None:
    page = render_template(
        "report.html",
        report=report,
        charts=build_charts(report.timeline),
        get_advice=get_advice,
        split_code_spans=_split_code_spans,
        tables=tables,
        formatting=formatting,
        where=format_location,
    )
    write_atomically(path, page)
