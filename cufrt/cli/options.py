"""Options that several commands share."""

from __future__ import annotations

import os
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from cufrt.compiler.driver.file_kinds import is_c, is_fortran, is_ir
from cufrt.errors import CufrtError
from cufrt.ranks import get_mpi_rank

if TYPE_CHECKING:
    from cufrt.policy import ArrayLimits
    from cufrt.report.model import Report


def _parse_byte_count(text: str) -> int:
    if not text.isdigit():
        raise ArgumentTypeError(f"'{text}' is not a number of bytes: use an integer >= 0")
    return int(text)


def add_device_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        type=str.lower,
        choices=("auto", "cuda", "sim"),
        help="default: CUFRT_DEVICE, or auto",
    )


def add_policy_options(parser: ArgumentParser, default: str, applies_policy: bool) -> None:
    parser.set_defaults(default_policy=default)
    parser.add_argument(
        "--policy",
        help=f"compiler, conservative, scoped, by-value or file.py:Class (default: {default})",
    )
    if applies_policy:
        parser.add_argument(
            "--place-arrays", action="store_true", help="apply the policy's stack-or-heap rule too"
        )
    parser.add_argument(
        "--small-array-bytes",
        type=_parse_byte_count,
        metavar="N",
        help="the largest temporary for the stack (default: 64)",
    )
    parser.add_argument(
        "--stack-budget",
        type=_parse_byte_count,
        metavar="N",
        help="bytes of stack for each procedure (default: 4 MiB)",
    )


def get_array_limits(options: Namespace) -> ArrayLimits:
    from cufrt.policy import ArrayLimits

    given = {"small_bytes": options.small_array_bytes, "stack_budget": options.stack_budget}
    return ArrayLimits(**{name: value for name, value in given.items() if value is not None})


def add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--json", metavar="FILE", help="save the report; %%r in the name is the MPI rank"
    )
    parser.add_argument("--html", metavar="FILE", help="save the report as an HTML page")
    parser.add_argument("--sarif", metavar="FILE", help="save the findings as SARIF 2.1.0")
    parser.add_argument(
        "--baseline",
        metavar="FILE",
        help="fail only on findings that are new or have grown since this report",
    )
    parser.add_argument(
        "--suppress",
        action="append",
        default=[],
        metavar="KIND[:FILE[:LINE]]",
        help="do not fail on these findings",
    )
    parser.add_argument(
        "--verbose", action="store_true", help="list every finding, caller, placement and directive"
    )


def apply_project_settings(options: Namespace) -> None:
    """Fills in `options` that the command line omits from the environment, then pyproject.toml."""
    from cufrt.project_settings import load_project_settings

    settings, given = load_project_settings(), vars(options)
    options.device = given.get("device") or os.environ.get("CUFRT_DEVICE") or settings.device
    options.policy = given.get("policy") or settings.policy or given.get("default_policy")
    options.target = given.get("target") or settings.target
    options.baseline = settings.baseline if given.get("baseline") is None else options.baseline
    options.suppress = [*given.get("suppress", []), *settings.suppress]


def substitute_rank(pattern: str) -> str:
    return pattern.replace("%r", get_mpi_rank() or "0")


def check_outputs(outputs: list[str | None], inputs: list[str]) -> None:
    paths = list(map(Path, filter(None, outputs)))
    for path in paths:
        is_shared = [other.resolve() for other in paths].count(path.resolve()) > 1
        if is_shared and (path.is_file() or not path.exists()):
            raise CufrtError(f"{path} is named for two outputs: give each its own file")
        if path.is_dir() or not path.parent.is_dir():
            reason = "it is a directory" if path.is_dir() else "its directory does not exist"
            raise CufrtError(f"cannot write {path}: {reason}")
        is_source = path.exists() and (is_fortran(path) or is_c(path) or is_ir(path))
        if is_source or any(path.resolve() == Path(argument).resolve() for argument in inputs):
            raise CufrtError(f"will not overwrite {path}: choose another name for the report")


class ReportWriter:
    """Prints and saves a report.

    The constructor validates `options`, so that a typo fails before a long run starts.
    """

    def __init__(self, options: Namespace, inputs: list[str]) -> None:
        from cufrt.report.gating import parse_suppression
        from cufrt.report.views.json_file import load_report

        self.verbose = options.verbose
        self.json, self.html, self.sarif = (
            substitute_rank(path) if path else None
            for path in (options.json, options.html, options.sarif)
        )
        self.suppressions = list(map(parse_suppression, options.suppress))
        self.baseline = load_report(substitute_rank(options.baseline)) if options.baseline else None
        check_outputs([self.json, self.html, self.sarif], inputs)

    def write_report(self, report: Report, stream: TextIO) -> int:
        """Gates `report`, prints it to `stream`, saves its files and returns the exit status."""
        from cufrt.report.gating import apply_gating
        from cufrt.report.views import terminal
        from cufrt.report.views.json_file import save_report

        report = apply_gating(report, self.suppressions, self.baseline)
        try:
            terminal.write_lines(terminal.format_report(report, self.verbose), stream)
        finally:  # a closed pipe must not lose the files
            if self.json:
                save_report(report, self.json)
            if self.html:
                from cufrt.report.views.html import save_html

                save_html(report, self.html)
            if self.sarif:
                from cufrt.report.views.sarif import save_sarif

                save_sarif(report, self.sarif)
        return report.exit_status


def make_progress_printer(delay_seconds: float = 3) -> Callable[[str], None]:
    """Returns a function that prints progress messages once `delay_seconds` have passed."""
    started = time.monotonic()

    def print_progress(message: str) -> None:
        if time.monotonic() - started >= delay_seconds:
            print(f"cufrt: {message}", file=sys.stderr, flush=True)

    return print_progress
