"""The pytest plugin. It imports the runtime only when a test uses it."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from cufrt.auditing.run import Run
    from cufrt.report.model import Report
    from cufrt.runtime.scope import Audit

_AUDIT_KEY = pytest.StashKey["Audit"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cufrt")
    for name, text in (
        ("audit", "audit every test"),
        (
            "require-gpu",
            "fail tests marked cufrt_gpu where there is no GPU, instead of skipping them",
        ),
    ):
        group.addoption(f"--cufrt-{name}", action="store_true", help=text)
        parser.addini(f"cufrt_{name.replace('-', '_')}", text, "bool", default=False)
    group.addoption(
        "--cufrt-device", choices=("auto", "cuda", "sim"), help="default: CUFRT_DEVICE, or auto"
    )


def _is_enabled(config: pytest.Config, name: str) -> bool:
    return bool(config.getoption(name) or config.getini(name))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cufrt_audit(allow=[]): fail the test on cufrt's findings, except the allowed "
        "KIND[:FILE[:LINE]]",
    )
    config.addinivalue_line("markers", "cufrt_gpu: the test needs a real GPU")
    if device := config.getoption("cufrt_device"):
        environment = pytest.MonkeyPatch()
        environment.setenv("CUFRT_DEVICE", device)
        config.add_cleanup(environment.undo)


def _get_device() -> str:
    from cufrt.devices import resolve_device
    from cufrt.errors import CufrtError

    try:
        return resolve_device(None)
    except CufrtError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_report_header() -> str:
    return "cufrt: device " + {"sim": "sim (simulated; not a GPU)", "cuda": "cuda"}[_get_device()]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("cufrt_gpu") and _get_device() != "cuda":
        if _is_enabled(item.config, "cufrt_require_gpu"):
            pytest.fail("needs a real GPU, and --cufrt-require-gpu is set", pytrace=False)
        pytest.skip("needs a real GPU")


def _fail_on_findings(report: Report, allow: str | Sequence[str], extra_output: str = "") -> None:
    from cufrt.project_settings import load_project_settings
    from cufrt.report.gating import apply_gating, parse_suppression
    from cufrt.report.views import terminal

    rules = [
        *([allow] if isinstance(allow, str) else allow),
        *(load_project_settings().suppress if report.errors else ()),
    ]
    gated = apply_gating(report, list(map(parse_suppression, rules)), None)
    if gated.exit_status:
        headline = f"{gated.errors[0]}\n\n" if gated.errors else ""
        pytest.fail(
            headline + terminal.join_lines(terminal.format_report(gated)) + extra_output,
            pytrace=False,
        )


@pytest.fixture
def cufrt_audit(request: pytest.FixtureRequest) -> Audit:
    """The audit of the test's body. The test fails on its findings."""
    from cufrt.runtime.scope import Audit

    return request.node.stash.setdefault(_AUDIT_KEY, Audit())  # type: ignore[no-any-return]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    marker = item.get_closest_marker("cufrt_audit")
    if not (marker or _AUDIT_KEY in item.stash or _is_enabled(item.config, "cufrt_audit")):
        return (yield)
    from cufrt.runtime.scope import Audit

    # Only the body is audited: what fixtures allocate, they free after it.
    with item.stash.get(_AUDIT_KEY, None) or Audit() as audit:
        yield
    _fail_on_findings(audit.report, marker.kwargs.get("allow", ()) if marker else ())
    return None


def _resolve_test_paths(
    request: pytest.FixtureRequest, inputs: Sequence[str | Path]
) -> list[str | Path]:
    """Replaces each of `inputs` that names a file in the test's directory with that file's path."""
    directory = request.path.parent
    return [
        directory / argument if os.path.isfile(directory / argument) else argument
        for argument in inputs
    ]


@pytest.fixture(scope="module")
def cufrt_library(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Callable[..., Path]:
    """Returns a function that builds a shared library and returns its path for ctypes or cffi.

    Sources are looked up in the test's directory. The function takes the options of `build`.
    """
    from cufrt.programs import build

    def build_library(*inputs: str | Path, **options: Any) -> Path:
        # A new path for each build, since the dynamic loader caches libraries by path.
        output = tmp_path_factory.mktemp("cufrt") / "library.so"
        return build([*_resolve_test_paths(request, inputs), "-shared"], output, **options)

    return build_library


@pytest.fixture
def cufrt_program(request: pytest.FixtureRequest) -> Callable[..., Run]:
    """Returns a function that builds and audits sources, with the options of `audit_program`.

    Sources are looked up in the test's directory. Unless `check` is false, the function fails the
    test on findings that `allow` does not match.
    """
    from cufrt.programs import audit_program

    def run_program(
        *inputs: str | Path, allow: str | Sequence[str] = (), check: bool = True, **options: Any
    ) -> Run:
        result = audit_program(_resolve_test_paths(request, inputs), **options)
        if check:
            _fail_on_findings(result.report, allow, result.stderr)
        return result

    return run_program
