"""`cufrt report`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from cufrt.cli import options as shared
from cufrt.errors import CufrtError

if TYPE_CHECKING:
    from cufrt.report.model import Report

USAGE = "cufrt report [options] FILE..."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a JSON report, or a directory from `audit --ledger`; several are merged",
    )
    parser.add_argument(
        "--diff", action="store_true", help="show what changed from the first report to the second"
    )
    parser.add_argument(
        "--fail-on-move",
        action="store_true",
        help="with --diff, exit with 1 if a placement has moved, as `git bisect run` needs",
    )
    shared.add_report_options(parser)


def _load_report_or_ledgers(name: str) -> Report:
    path = Path(name)
    if not path.is_dir() and path.suffix != ".ledger":
        from cufrt.report.views.json_file import load_report

        return load_report(name)
    from cufrt.auditing.ledger_report import build_merged_report, find_ledgers

    ledgers = find_ledgers(path) if path.is_dir() else [path]
    if not ledgers:
        raise CufrtError(f"{name} is a directory that contains no ledger")
    return build_merged_report(ledgers)


def run_command(options: Namespace) -> int:
    from cufrt.report.diff import compare_reports
    from cufrt.report.merge import merge_reports
    from cufrt.report.views import terminal

    if options.diff:
        if len(options.files) != 2 or options.json or options.html or options.sarif:
            raise CufrtError("--diff takes two reports, and prints to the terminal only")
        change = compare_reports(*map(_load_report_or_ledgers, options.files))
        terminal.write_lines(terminal.format_diff(change), sys.stdout)
        return int(change.is_worse or (options.fail_on_move and bool(change.moved)))
    if options.fail_on_move:
        raise CufrtError("--fail-on-move compares two reports: give --diff too")
    shared.apply_project_settings(options)
    report_writer, names = shared.ReportWriter(options, []), list(dict.fromkeys(options.files))
    return report_writer.write_report(
        merge_reports(list(map(_load_report_or_ledgers, names)), names), sys.stdout
    )
