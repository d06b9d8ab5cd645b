"""`cufrt audit`."""

import sys
from argparse import ArgumentParser, Namespace

from cufrt.cli import options as shared
from cufrt.errors import CufrtError

USAGE = "cufrt audit [options] FILE... [flang flags] [-- program arguments]"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "An executable that is linked to cufrt is run as it is. SIGUSR1 prints a report of the "
        "running program."
    )
    shared.add_policy_options(parser, "compiler", applies_policy=True)
    shared.add_device_option(parser)
    shared.add_report_options(parser)
    parser.add_argument(
        "--checks",
        default="all",
        metavar="LIST",
        help=(
            "the simulated device's checks: any of bounds, unset, races, sync and growth, or "
            "none (default: all)"
        ),
    )
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="kill the program after SECONDS, and report",
    )
    parser.add_argument(
        "--ledger",
        metavar="DIRECTORY",
        help="keep the ledger in DIRECTORY, for `cufrt report` during or after the run",
    )
    parser.add_argument(
        "--preload",
        action="store_true",
        help="audit an executable that is linked to another, shared, CUDA Fortran runtime",
    )
    parser.add_argument(
        "--no-pool",
        action="store_true",
        help="one CUDA allocation for each descriptor, as upstream",
    )


def run_command(options: Namespace) -> int:
    from cufrt.programs import audit_program, is_program

    if not options.inputs:  # as a launcher: `cufrt audit -- PROGRAM ARGUMENTS`
        options.inputs, options.program_arguments = (
            options.program_arguments[:1],
            options.program_arguments[1:],
        )
    if (
        options.inputs
        and is_program(options.inputs[0])
        and (options.policy or options.place_arrays)
    ):
        raise CufrtError(
            f"{options.inputs[0]} is already built: give --policy and --place-arrays to "
            "`cufrt build`"
        )
    shared.apply_project_settings(options)
    report_writer = shared.ReportWriter(options, options.inputs)
    result = audit_program(
        options.inputs,
        options.program_arguments,
        policy=options.policy,
        device=options.device,
        stdin=None,
        place_arrays=options.place_arrays,
        limits=shared.get_array_limits(options),
        progress=shared.make_progress_printer(),
        environment={"CUFRT_POOL": "off"} if options.no_pool else None,
        timeout=options.timeout,
        checks=options.checks,
        preload=options.preload,
        ledger_directory=options.ledger and shared.substitute_rank(options.ledger),
        on_request=lambda report: report_writer.write_report(report, sys.stderr),
    )
    return 2 if result.could_not_start else report_writer.write_report(result.report, sys.stderr)
