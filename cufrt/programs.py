"""Builds, audits and checks programs, for the command line and the pytest plugin."""

from __future__ import annotations

import gc
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cufrt.errors import CufrtError

if TYPE_CHECKING:
    from cufrt.auditing.run import Run
    from cufrt.compiler.settings import Settings
    from cufrt.policy import ArrayLimits, Policy
    from cufrt.report.model import Report

__all__ = ["audit_program", "build", "check"]

Inputs = str | Path | Sequence[str | Path]
Progress = Callable[[str], None]


def _normalize_inputs(inputs: Inputs) -> list[str]:
    return [
        os.fspath(argument) for argument in ([inputs] if isinstance(inputs, str | Path) else inputs)
    ]


@contextmanager
def _reduce_gc_frequency() -> Iterator[None]:
    """Raises the garbage collector's thresholds inside a `with` block.

    At the default thresholds, the collector spends more time on the IR graph than the passes do.
    """
    previous_thresholds = gc.get_threshold()
    gc.set_threshold(2_000_000, 50, 1)
    try:
        yield
    finally:
        gc.set_threshold(*previous_thresholds)


@contextmanager
def _create_settings(
    inputs: Inputs,
    policy: str | Policy | type[Policy],
    limits: ArrayLimits | None,
    **overrides: Any,
) -> Iterator[Settings]:
    from cufrt.compiler.driver.options import parse_flags
    from cufrt.compiler.self_test import require_working_flang
    from cufrt.compiler.settings import Settings
    from cufrt.policy import ArrayLimits, load_policy

    with tempfile.TemporaryDirectory(prefix="cufrt-") as work_directory, _reduce_gc_frequency():
        settings = Settings(
            parse_flags(_normalize_inputs(inputs)),
            load_policy(policy),
            Path(work_directory),
            limits=limits or ArrayLimits(),
            **overrides,
        )
        if settings.apply:
            require_working_flang(settings.toolchain)
        yield settings


def build(
    inputs: Inputs,
    output: str | Path | None = None,
    *,
    policy: str | Policy | type[Policy] = "by-value",
    target: str | None = None,
    place_arrays: bool = False,
    limits: ArrayLimits | None = None,
    progress: Progress = lambda message: None,
) -> Path:
    """Compiles and links `inputs`, which are files and flang options.

    `target` defaults to this machine's device. Returns the absolute path of the program or library,
    or of the first source's object file.
    """
    from cufrt.compiler.driver import build as driver
    from cufrt.devices import get_build_target

    arguments = _normalize_inputs(inputs) + (["-o", os.fspath(output)] if output else [])
    with _create_settings(
        arguments,
        policy,
        limits,
        target=target or get_build_target(None),
        place_arrays=place_arrays,
    ) as settings:
        driver.build_inputs(settings, progress)
        return driver.get_main_output(settings.flags).absolute()


def is_program(argument: str) -> bool:
    """Returns true if `argument` names an executable, not a source, object, library or option."""
    from cufrt.compiler.driver.file_kinds import is_c, is_fortran, is_ir

    path = Path(argument)
    if (
        argument.startswith("-")
        or is_fortran(path)
        or is_c(path)
        or is_ir(path)
        or path.suffix in (".o", ".a", ".so")
    ):
        return False
    return os.access(path, os.X_OK) if path.is_file() else shutil.which(argument) is not None


def audit_program(
    inputs: Inputs,
    arguments: Sequence[str] = (),
    *,
    policy: str | Policy | type[Policy] = "compiler",
    device: str | None = None,
    stdin: str | None = "",
    place_arrays: bool = False,
    limits: ArrayLimits | None = None,
    progress: Progress = lambda message: None,
    checks: str | Sequence[str] = "all",
    environment: Mapping[str, str] | None = None,
    preload: bool = False,
    **run_options: Any,
) -> Run:
    """Builds `inputs`, unless they name an executable, and runs the program under audit.

    Output is captured unless `stdin` is None. `timeout` kills the program after that many seconds.
    `preload` is for an executable that is linked to another, shared, CUDA Fortran runtime.
    """
    from cufrt.auditing.checks import encode_checks
    from cufrt.auditing.run import run_audited
    from cufrt.devices import get_build_target, get_requested_device

    input_arguments, device = _normalize_inputs(inputs), get_requested_device(device)
    run_options["environment"] = {"CUFRT_CHECKS": encode_checks(checks), **(environment or {})}
    if input_arguments and is_program(input_arguments[0]):
        program = (
            os.path.abspath(input_arguments[0])
            if os.path.isfile(input_arguments[0])
            else input_arguments[0]
        )
        command = [program, *input_arguments[1:], *arguments]
        run = run_audited(command, device, capture_input=stdin, preload=preload, **run_options)
    elif preload:
        raise CufrtError(
            f"--preload takes an executable, and '{' '.join(input_arguments[:1])}' is not one"
        )
    else:
        from cufrt.compiler.driver import build as driver

        with _create_settings(
            input_arguments,
            policy,
            limits,
            target=get_build_target(device),
            place_arrays=place_arrays,
            observe_all=True,
        ) as settings:
            if not settings.flags.links or settings.flags.output:
                raise CufrtError(
                    "audit leaves no files, so it takes none of -c, -S, -E and -o: use `cufrt "
                    "build`"
                )
            settings.flags.output = str(settings.work_directory / "audited")
            driver.build_inputs(settings, progress)
            run = run_audited(
                [settings.flags.output, *arguments], device, capture_input=stdin, **run_options
            )
            run.report.flang = settings.toolchain.version if run.report.policy else ""
    run.report.command = [*input_arguments, *arguments]
    return run


def check(
    inputs: Inputs,
    *,
    policy: str | Policy | type[Policy] = "conservative",
    limits: ArrayLimits | None = None,
) -> Report:
    """Compares the installed flang's placements for `inputs` with those of `policy`.

    No program is run.
    """
    from cufrt.auditing.static_check import check_sources

    with _create_settings(inputs, policy, limits, apply=False) as settings:
        report = check_sources(settings)
    report.command = _normalize_inputs(inputs)
    return report
