"""`cufrt build`, which is also the command `cufrt-fc`."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from cufrt._core import lib
from cufrt.cli import options as shared
from cufrt.environment import get_option
from cufrt.programs import build
lazy from cufrt.devices import get_build_target

USAGE = "cufrt build [options] FILE... [flang flags] [-o OUT]"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Takes Fortran, C, objects and libraries. In a makefile: "
        "make FC=cufrt-fc. CUFRT_TARGET and CUFRT_POLICY set the two options."
    )
    shared.add_policy_options(parser, "by-value", applies_policy=True)
    parser.add_argument(
        "--target", help="sim, or a GPU architecture such as sm_90 (default: this machine's device)"
    )
    shared.add_device_option(parser)
    parser.add_argument("--as-cufrt-fc", dest="is_cufrt_fc", action="store_true", help=SUPPRESS)


def run_command(options: Namespace) -> int:
    options.target = options.target or get_option(lib.OPTION_TARGET)
    options.policy = options.policy or get_option(lib.OPTION_POLICY)
    shared.apply_project_settings(options)
    target = options.target or get_build_target(options.device)
    build(
        options.inputs,
        policy=options.policy,
        target=target,
        place_arrays=options.place_arrays,
        limits=shared.get_array_limits(options),
        # A build system shows its own progress, and treats any output as a warning.
        progress=(lambda message: None) if options.is_cufrt_fc else shared.make_progress_printer(),
    )
    if not options.target and not options.is_cufrt_fc:
        print(f"cufrt: built for --target {target}, this machine's device", file=sys.stderr)
    return 0
