import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from cufrt.cli import options as shared
from cufrt.errors import CufrtError
lazy from cufrt.compiler.cuda_files import find_cuda_file
lazy from cufrt.compiler.flang.toolchain import find_toolchain
lazy from cufrt.compiler.openmp.toolchain import find_missing_packages
lazy from cufrt.compiler.self_test import run_self_test
lazy from cufrt.compiler.targets.nvptx.link import LIBDEVICE
lazy from cufrt.devices import describe_device, find_cudart, get_build_target
lazy from cufrt.report.views import terminal
lazy from cufrt.runtime.exchange import import_cupy

USAGE = "cufrt doctor [--device DEVICE]"
_INSTALL_EXTRA_HINT = (
    'install cufrt\'s extra cuda13 or cuda12, as in `pip install ".[cuda13]"` in a clone'
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 2 if something that `cufrt audit` needs is missing."
    shared.add_device_option(parser)


def _require_found(value: object, error_message: str) -> str:
    if not value:
        raise CufrtError(error_message)
    return str(value)


def _check_flang() -> str:
    toolchain = find_toolchain()
    toolchain.find_tool("fir-opt")
    return f"{toolchain.version} at {toolchain.flang}"


def _check_self_test() -> str:
    run_self_test(find_toolchain())
    return "this flang builds a CUDA Fortran program that runs right on the simulated device"


def _check_openmp_offload() -> str:
    if missing := find_missing_packages(find_toolchain()):
        raise CufrtError(f"install {' and '.join(missing)}")
    return "LLVM's offload runtime and its tools"


def _check_device(device: str | None) -> str:
    return f"{describe_device(device)}, --target {get_build_target(device)}"


def _check_cupy() -> str:
    return str(import_cupy().__version__)


def run_command(options: Namespace) -> int:
    shared.apply_project_settings(options)
    checks: list[tuple[str, str, Callable[[], str]]] = [
        ("flang", "", _check_flang),
        ("self-test", "", _check_self_test),
        ("device", "", lambda: _check_device(options.device)),
        ("C compiler", "C sources", lambda: _require_found(shutil.which("cc"), "install gcc")),
        (
            "addr2line",
            "some source lines",
            lambda: _require_found(shutil.which("addr2line"), "install binutils"),
        ),
        ("CUDA runtime", "a GPU", lambda: _require_found(find_cudart(), _INSTALL_EXTRA_HINT)),
        (
            "CUDA headers",
            "C that calls CUDA",
            lambda: _require_found(
                find_cuda_file("include/cuda_runtime_api.h"), _INSTALL_EXTRA_HINT
            ),
        ),
        ("LLVM tools", "GPU builds", lambda: str(find_toolchain().find_tool("llc"))),
        (
            "libdevice",
            "maths in GPU kernels",
            lambda: _require_found(find_cuda_file(LIBDEVICE), _INSTALL_EXTRA_HINT),
        ),
        ("offloading", "OpenMP target regions", _check_openmp_offload),
        ("CuPy", "CuPy arrays", _check_cupy),
    ]
    status, lines = 0, []
    for name, needed_for, run_check in checks:
        try:
            lines.append((f"ok       {name:14}{run_check()}", "green"))
        except CufrtError as error:
            status = status if needed_for else 2
            label, style = ("absent", "yellow") if needed_for else ("MISSING", "bold red")
            purpose = f"needed only for {needed_for}: " if needed_for else ""
            first, *rest = f"{purpose}{error}".splitlines()
            lines.append((f"{label:9}{name:14}{first}", style))
            lines += [(f"{'':23}{line}", style) for line in rest]
    terminal.write_lines(lines, sys.stdout)
    return status
