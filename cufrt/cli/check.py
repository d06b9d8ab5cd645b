import sys
from argparse import ArgumentParser, Namespace

from cufrt.cli import options as shared
from cufrt.programs import check

USAGE = "cufrt check [options] FILE... [flang flags]"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Takes Fortran; FIR and HLFIR (.fir, .mlir) as flang's lit tests are written; or the "
        "LLVM IR (.ll) of any flang, to which no policy applies."
    )
    shared.add_policy_options(parser, "conservative", applies_policy=False)
    shared.add_report_options(parser)


def run_command(options: Namespace) -> int:
    shared.apply_project_settings(options)
    report_writer = shared.ReportWriter(options, options.inputs)
    report = check(options.inputs, policy=options.policy, limits=shared.get_array_limits(options))
    return report_writer.write_report(report, sys.stdout)
