"""Tests a flang on one small program, step by step, so that no version is rejected by number."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cufrt
from cufrt.compiler.driver.options import parse_flags
from cufrt.compiler.flang.diagnostics import escape_control_characters
from cufrt.compiler.flang.toolchain import INSTALL_HINT, TESTED_MAJOR, Toolchain
from cufrt.compiler.module_cache import get_cached_directory
from cufrt.compiler.settings import Settings
from cufrt.compiler.source.shipped import compile_shipped_modules
from cufrt.errors import BuildError, CufrtError
from cufrt.policy import ByValue
lazy from cufrt.compiler.driver.build import read_unit
lazy from cufrt.compiler.driver.frontend import SourceFile
lazy from cufrt.compiler.driver.link import link_objects
lazy from cufrt.compiler.pipeline import run_pipeline

PROGRAM = Path(__file__).with_name("self_test.cuf")
_EXPECTED_OUTPUT = ["110", "220", "3"]
_EXPECTED_LAUNCHED = {"field", "grid%cells"}
_TIMEOUT_SECONDS = 60
_MAX_ERROR_LINES = 6


@contextmanager
def _run_step(name: str, toolchain: Toolchain) -> Iterator[None]:
    """Reports any exception as a failure of step `name`: an unknown flang's output can raise
    any."""
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, CufrtError) else f"unexpected output ({error!r})"
        cause = "\n".join(cause.replace(f"{PROGRAM.parent}/", "").splitlines()[:_MAX_ERROR_LINES])
        failure = f"fails the self-test at the step `{name}`: {cause}"
        if toolchain.is_tested:
            raise BuildError(f"flang {toolchain.version} at {toolchain.flang} {failure}") from error
        raise BuildError(
            f"{toolchain.flang} is flang {toolchain.version}, but cufrt builds with flang "
            f"{TESTED_MAJOR}, or with a version that passes its self-test. This one {failure}\n"
            f"`cufrt check` still takes its LLVM IR. For flang {TESTED_MAJOR}, {INSTALL_HINT}."
        ) from error


def _create_settings(toolchain: Toolchain, work_directory: Path, apply: bool) -> Settings:
    flags = parse_flags([str(PROGRAM), "-w"])
    return Settings(flags, ByValue(), work_directory, apply=apply, toolchain=toolchain)


def _test_checking(toolchain: Toolchain, work_directory: Path) -> None:
    with _run_step("find fir-opt", toolchain):
        toolchain.find_tool("fir-opt")
    with _run_step("compile cudafor", toolchain):
        compile_shipped_modules(toolchain)
    with _run_step("emit HLFIR", toolchain):
        unit = read_unit(
            SourceFile(PROGRAM, _create_settings(toolchain, work_directory, apply=False))
        )
    with _run_step("place descriptors", toolchain):
        run_pipeline(unit)
        entries = [site.create_entry() for site in unit.table.sites]
        launched = {entry.name for entry in entries if entry.launched and entry.compiler}
        if launched != _EXPECTED_LAUNCHED:
            raise BuildError(
                f"kernels get {sorted(_EXPECTED_LAUNCHED)}, but cufrt saw {sorted(launched)}"
            )


def _test_building(toolchain: Toolchain, work_directory: Path) -> None:
    settings, program = (
        _create_settings(toolchain, work_directory, apply=True),
        work_directory / "program",
    )
    with _run_step("compile", toolchain):
        unit = read_unit(SourceFile(PROGRAM, settings))
        unit.output = work_directory / "program.o"
        run_pipeline(unit)
    with _run_step("link", toolchain):
        if not toolchain.runtime_library:
            major = toolchain.version.partition(".")[0]
            raise BuildError(f"it lacks its runtime library: install libflang-{major}-dev")
        link_objects({PROGRAM: unit.output}, program, settings)
    with _run_step("run", toolchain):
        # The user's settings are for their own program, and its reports.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("CUFRT_")}
        process = subprocess.run(
            [program],
            capture_output=True,
            text=True,
            errors="replace",
            cwd=work_directory,
            env={**inherited, "CUFRT_DEVICE": "sim"},
            timeout=_TIMEOUT_SECONDS,
        )
        if process.returncode or process.stdout.split() != _EXPECTED_OUTPUT:
            raise BuildError(
                f"the program must print {_EXPECTED_OUTPUT}, but printed {process.stdout.split()} "
                f"and ended with status {process.returncode}\n"
                f"{escape_control_characters(process.stderr)}"
            )


def _run_cached_test(test: Callable[[Toolchain, Path], None], toolchain: Toolchain) -> None:
    """Caches a success of `test`, but not a failure, so that a repaired installation works at
    once."""

    def run_test(cached: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="cufrt-") as work_directory:
            test(toolchain, Path(work_directory))

    inputs = [toolchain, toolchain.runtime_library, cufrt.__version__, PROGRAM.read_text()]
    get_cached_directory("self-test", " ".join(map(str, [test.__name__, *inputs])), run_test)


def run_self_test(toolchain: Toolchain, builds: bool = True) -> None:
    """Runs only the steps that `check` needs unless `builds` is true."""
    _run_cached_test(_test_checking, toolchain)
    if builds:
        _run_cached_test(_test_building, toolchain)


def require_working_flang(toolchain: Toolchain, builds: bool = True) -> None:
    if not toolchain.is_tested:
        run_self_test(toolchain, builds)
