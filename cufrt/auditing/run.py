"""Runs a program under audit."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from cufrt._core import lib
from cufrt.auditing.preload import Preload
from cufrt.devices import make_device_environment, resolve_device
from cufrt.environment import get_variable_name
from cufrt.errors import CufrtError
from cufrt.ranks import get_mpi_rank
from cufrt.report.model import DescriptorCounts, Report

_FORWARDED_SIGNALS = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGXCPU,
    signal.SIGUSR2,
)

_MAX_DYNAMIC_SECTION_OFFSET = 64 << 20
Process = subprocess.Popen[str]


@dataclass
class Run:
    """An audited run of a program."""

    report: Report
    stdout: str = ""
    stderr: str = ""
    could_not_start: bool = False


class _SignalForwarder:
    """Forwards signals to the program. A signal that arrives before it has started is queued."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._pending: list[int] = []

    def handle_signal(self, signal_number: int, frame: object) -> None:
        if self._process:
            self._process.send_signal(signal_number)
        else:
            self._pending.append(signal_number)

    def attach_process(self, process: Process) -> None:
        self._process = process
        for signal_number in self._pending:
            process.send_signal(signal_number)


@contextmanager
def _forward_signals(on_request: Callable[[], None] | None) -> Iterator[_SignalForwarder]:
    forwarder, previous = _SignalForwarder(), {}
    if on_request:
        previous = {
            signal_number: signal.signal(signal_number, forwarder.handle_signal)
            for signal_number in _FORWARDED_SIGNALS
        }
        previous[signal.SIGUSR1] = signal.signal(signal.SIGUSR1, lambda *_: on_request())
    try:
        yield forwarder
    finally:
        for signal_number, handler in previous.items():
            signal.signal(signal_number, handler)


def _is_linked_to_cufrt(program: str) -> bool:
    with open(shutil.which(program) or program, "rb") as file:
        return b"libcufrt.so" in file.read(_MAX_DYNAMIC_SECTION_OFFSET)


def _require_runtime(program: str, preloading: Preload | None) -> None:
    """Raises unless `program`, which wrote no ledger, could have called cufrt's runtime.

    Otherwise it has not been audited.
    """
    if preloading:
        preloading.require_entry_points()
    elif not _is_linked_to_cufrt(program):
        raise CufrtError(
            f"{program} did not use cufrt's runtime: build it with `cufrt build`, or link it with "
            "`cufrt config --libs`. If it has another, shared, runtime, give --preload"
        )


def _read_report(directory: Path, command: Sequence[str], device: str) -> Report:
    from cufrt.auditing.ledger_report import build_merged_report, find_ledgers

    paths = find_ledgers(directory)
    report = (
        build_merged_report(paths, is_monitored=True)
        if paths
        else Report(descriptors=DescriptorCounts())
    )
    report.device = report.device or resolve_device(device)
    report.command, report.rank = list(command), get_mpi_rank()
    return report


def _record_exit_status(report: Report, status: int, expired_timeout: float | None) -> None:
    report.status = 128 - status if status < 0 else status
    report.unfinished &= status != 0
    if expired_timeout is not None:
        report.notes.insert(0, f"the program was killed at its time limit of {expired_timeout:g} s")
    elif status < 0:
        report.notes.insert(
            0, f"the program was killed by signal {-status} ({signal.strsignal(-status)})"
        )
    elif status:
        report.notes.insert(0, f"the program exited with status {status}")


def _start_process(
    command: Sequence[str], environment: Mapping[str, str], capture: bool
) -> Process:
    pipe = subprocess.PIPE if capture else None
    try:
        # MPI launchers communicate with their ranks through inherited file descriptors.
        return subprocess.Popen(
            command,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            close_fds=False,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise CufrtError(f"cannot run {command[0]}: {error.strerror}") from None


def _wait_for_process(
    process: Process, input_text: str | None, timeout: float | None
) -> tuple[str, str, bool]:
    """Returns the stdout and stderr of `process`, and whether `timeout` expired."""
    with process:
        try:
            import_module("cufrt.auditing.ledger_report")  # loads NumPy while the program runs
            return *process.communicate(input_text, timeout), False
        except subprocess.TimeoutExpired:
            process.kill()
            return *process.communicate(), True
        finally:
            process.kill()


def run_audited(
    command: Sequence[str],
    device: str,
    *,
    timeout: float | None = None,
    ledger_directory: str | None = None,
    capture_input: str | None = None,
    on_request: Callable[[Report], None] | None = None,
    environment: Mapping[str, str] | None = None,
    preload: bool = False,
) -> Run:
    """Runs `command` on `device`, and returns its report.

    If `capture_input` is given, it is the program's stdin, and the output is captured. Otherwise
    the program inherits the standard streams. If `on_request` is given, signals are forwarded to
    the program, and SIGUSR1 calls `on_request` with an interim report.
    """
    variables = {**os.environ, **make_device_environment(device), **(environment or {})}
    preloading = Preload(command[0]) if preload else None
    if preloading:
        variables |= preloading.make_environment(variables)
    if ledger_directory:
        os.makedirs(ledger_directory, exist_ok=True)
    # A directory for each run, since ranks may share `ledger_directory`.
    directory = Path(tempfile.mkdtemp(prefix="cufrt-", dir=ledger_directory)).absolute()
    variables[get_variable_name(lib.OPTION_LEDGER)] = str(directory)
    report_interim = (
        (lambda: on_request(_read_report(directory, command, device))) if on_request else None
    )
    try:
        with _forward_signals(report_interim) as forwarder:
            process = _start_process(command, variables, capture_input is not None)
            forwarder.attach_process(process)
            stdout, stderr, timed_out = _wait_for_process(process, capture_input, timeout)
            if not any(directory.iterdir()):
                _require_runtime(command[0], preloading)
            report = _read_report(directory, command, device)
    finally:
        if not ledger_directory:
            shutil.rmtree(directory, ignore_errors=True)
    _record_exit_status(report, process.returncode, timeout if timed_out else None)
    never_ran = report.status == 2 and not report.device_model and len(report.notes) > 1
    if preloading and report.descriptors:
        report.notes += preloading.collect_notes(report.descriptors.allocated)
    return Run(report, stdout or "", stderr or "", could_not_start=never_ran)
