"""Classifies cufrt's result for a program: correct, rejected with a source location, or wrong."""

import itertools
import re
import signal
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import cufrt
from oracle.program import Program
from oracle.reference import compute_expected_output, normalize_output

POLICIES = ("compiler", "conservative", "scoped", "by-value")
LEVELS = ("-O0", "-O2")

# These policies keep some of flang's descriptor placements, and the errors that those cause.
_POLICIES_WITH_FLANG_ERRORS = ("compiler", "conservative")
_FLANG_ERROR_KINDS = ("leak", "host-descriptor", "invalid-free")
_BUILD_TIMEOUT_SECONDS = 180
_GENERATED_NAME = re.compile(r"\w+_[a-z]\d+")

Outcome = Literal["correct", "rejected", "wrong"]


@dataclass(frozen=True)
class Setup:
    """The options with which cufrt builds and runs a program."""

    policy: str = "scoped"
    level: str = "-O0"
    device: str = "sim"
    environment: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    """If set, `cufrt.build` creates an executable for this target, which is then audited."""
    timeout: float = 20
    """The run time in seconds after which the program is classified as a hang."""

    def __str__(self) -> str:
        return f"{self.policy} {self.level}"


@dataclass(frozen=True)
class Classification:
    outcome: Outcome
    category: str = ""
    """The kind of failure or the reason for the rejection, without program-specific names."""
    details: str = ""

    def __str__(self) -> str:
        return (
            f"{self.outcome} ({self.category}): {self.details}" if self.category else self.outcome
        )


def classify_program(program: Program, setup: Setup, expected: str | None = None) -> Classification:
    """Builds and runs `program` under `setup`, and compares its output with `expected`.

    `expected` defaults to the output of the plain form. Must be called on the main thread, because
    the timeout uses SIGALRM.
    """
    if expected is None:
        expected = compute_expected_output(program)
    with tempfile.TemporaryDirectory(prefix="oracle-") as directory:
        source = Path(directory, f"{program.name}.cuf")
        source.write_text(program.cuda)
        try:
            with _enforce_timeout(_BUILD_TIMEOUT_SECONDS + setup.timeout):
                run = _build_and_audit(source, setup)
        except _Timeout:
            return Classification("wrong", "hang", "the build timed out")
        except cufrt.CufrtError as error:
            message = str(error).replace(f"{directory}/", "")
            if location_match := re.search(
                rf'{re.escape(source.name)}"?:[1-9][\d:) ]*(.*)', message
            ):
                return Classification("rejected", _normalize_reason(location_match[1]), message)
            return Classification("wrong", "unlocated failure", message)
        except Exception as error:
            return Classification("wrong", "exception", repr(error))
    return classify_run(run, expected, setup)


def classify_run(run, expected: str, setup: Setup) -> Classification:
    """Classifies `run`, a result of `cufrt.audit_program`, against the `expected` output."""
    report = run.report
    allowed = _FLANG_ERROR_KINDS if setup.policy in _POLICIES_WITH_FLANG_ERRORS else ()
    errors = [finding for finding in report.errors if finding.kind not in allowed]
    if report.status:
        timed_out = any("time limit" in note for note in report.notes)
        details = [*report.notes, *map(str, errors), run.stderr]
        return Classification("wrong", "hang" if timed_out else "crash", "\n".join(details).strip())
    if difference := _find_first_difference(expected, normalize_output(run.stdout)):
        return Classification("wrong", "output", "\n".join([difference, *map(str, errors)]))
    if errors:
        return Classification("wrong", errors[0].kind, "\n".join(map(str, errors)))
    return Classification("correct")


def _build_and_audit(source: Path, setup: Setup):
    inputs = [source, setup.level, "-w"]
    if setup.target:
        executable = source.with_suffix("")
        cufrt.build(inputs, executable, policy=setup.policy, target=setup.target)
        inputs = [executable]
    return cufrt.audit_program(
        inputs,
        policy=setup.policy,
        device=setup.device,
        environment=setup.environment,
        timeout=setup.timeout,
    )


def _normalize_reason(reason: str) -> str:
    """Replaces generated names in `reason` and truncates it, so equal causes group together."""
    return _GENERATED_NAME.sub("NAME", reason.removeprefix("error: "))[:60]


def _find_first_difference(expected: str, actual: str) -> str:
    pairs = itertools.zip_longest(expected.splitlines(), actual.splitlines(), fillvalue="nothing")
    for expected_line, actual_line in pairs:
        if expected_line != actual_line:
            return f"expected {expected_line}\nactual   {actual_line}"
    return ""


class _Timeout(BaseException):
    """Derives from `BaseException`, so that `except Exception` in cufrt does not catch it."""


@contextmanager
def _enforce_timeout(seconds: float) -> Iterator[None]:
    """Raises `_Timeout` after `seconds`. Builds run in this process and have no timeout."""

    def raise_timeout(signal_number: int, frame: object) -> None:
        raise _Timeout

    previous = signal.signal(signal.SIGALRM, raise_timeout)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
