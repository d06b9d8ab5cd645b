import shlex
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cufrt.cli import options as shared
from cufrt.errors import CufrtError
lazy from cufrt.bench import harness, suite
lazy from cufrt.compiler.flang.toolchain import find_toolchain
lazy from cufrt.devices import describe_device, get_build_target, resolve_device
lazy from cufrt.report.views import terminal

USAGE = "cufrt bench [options] [FILE... [flang flags] [-- program arguments]]"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Given a program of your own, it times that under each policy. "
        "If the program prints `seconds per step: X`, X is used as its time."
    )
    shared.add_device_option(parser)
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument(
        "--json", default="cufrt-bench.json", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--plot", default="cufrt-bench.svg", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--steps", type=int, default=1, metavar="N", help="divide your program's time by this"
    )
    parser.add_argument(
        "--explicit",
        default="",
        metavar="'FILE...'",
        help="your program's version without descriptors",
    )


def run_command(options: Namespace) -> int:
    if min(options.rounds, options.steps) < 1:
        raise CufrtError(
            f"--rounds and --steps must be at least 1, got {options.rounds} and {options.steps}"
        )
    shared.apply_project_settings(options)
    shared.check_outputs([options.json, options.plot], options.inputs)
    device, progress = resolve_device(options.device), shared.make_progress_printer(delay_seconds=0)
    metadata = {
        "device": describe_device(device),
        **harness.describe_machine(),
        "flang": find_toolchain().version,
    }
    with tempfile.TemporaryDirectory(prefix="cufrt-") as temporary_directory:
        directory = Path(temporary_directory)
        suite.build_programs(
            directory,
            get_build_target(device),
            options.inputs,
            shlex.split(options.explicit),
            progress,
        )
        common_arguments = (directory, device, options.rounds, progress)
        if options.inputs:
            rows = suite.measure_policies(
                *common_arguments, options.program_arguments, options.steps
            )
        else:
            rows = suite.measure_time_loop(*common_arguments)
            rows += suite.measure_placements(*common_arguments)
    harness.save_json(rows, metadata, options.json)
    harness.save_plot(rows, metadata, options.plot)
    terminal.write_lines(
        [*harness.format_table(rows, metadata), (f"saved {options.json} and {options.plot}", "")],
        sys.stdout,
    )
    return 0
