"""Finds flang and the tools beside it, and runs them."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from cufrt._core import lib
from cufrt.compiler.flang.diagnostics import ToolError, escape_control_characters
from cufrt.environment import get_option
from cufrt.errors import CufrtError

TESTED_MAJOR = 22
INSTALL_HINT = (
    f"install it with `apt-get install flang-{TESTED_MAJOR}` (Debian, Ubuntu, or "
    "apt.llvm.org), or set CUFRT_FLANG to its path"
)
PRINT_GENERIC = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope")
_UNVERIFIED = ("--verify-each=false", "--mlir-print-assume-verified")


def run_tool(
    command: Sequence[str | Path],
    text: str | None = None,
    *,
    cwd: Path | None = None,
    warn: Callable[[str], None] | None = None,
) -> str:
    """Returns standard output. `warn` is called with the tool's warnings, if there are any."""
    try:
        process = subprocess.run(
            command,
            input=text or "",
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            cwd=cwd,
            env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
        )
    except OSError as error:
        raise CufrtError(f"cannot run {command[0]}: {error.strerror}") from None
    if process.returncode:
        raise ToolError(Path(command[0]).name, process.returncode, process.stderr)
    if warn and process.stderr:
        warn(process.stderr)
    return process.stdout


def show_warnings(text: str) -> None:
    sys.stderr.write(escape_control_characters(text))


@dataclass(frozen=True)
class Toolchain:
    """The tools of one flang, which is located on first use, since some commands need none."""

    requested_flang: str | None = None
    """The name or path of flang that the user specified."""

    @cached_property
    def flang(self) -> Path:
        """The path of flang. The tested version is preferred among several."""
        names = (
            [self.requested_flang]
            if self.requested_flang
            else [f"flang-{TESTED_MAJOR}", "flang", "flang-new"]
        )
        paths = [Path(found).resolve() for found in map(shutil.which, names) if found]
        if not paths:
            missing = f"CUFRT_FLANG names {self.requested_flang}, which does not exist"
            raise CufrtError(
                f"{missing if self.requested_flang else 'no flang found'}. cufrt needs flang "
                f"{TESTED_MAJOR}: {INSTALL_HINT}"
            )
        return next((path for path in paths if _is_tested(_read_version(path))), paths[0])

    @property
    def version(self) -> str:
        return _read_version(self.flang)

    @property
    def is_tested(self) -> bool:
        return _is_tested(self.version)

    def __str__(self) -> str:
        """Identifies this exact build, for caches: a bisection rebuilds one version at one path."""
        tools = [path for path in (self.flang, self.flang.with_name("fir-opt")) if path.exists()]
        file_signatures = [(path.stat().st_size, path.stat().st_mtime_ns) for path in tools]
        return f"{self.flang} {self.version} {file_signatures}"

    def find_tool(self, name: str) -> Path:
        path = self.flang.with_name(name)
        if not path.exists():
            package = "flang" if name in ("fir-opt", "bbc", "tco") else "llvm"
            major = self.version.partition(".")[0]
            raise CufrtError(
                f"{name} is not beside {self.flang}: build it there, or install it with "
                f"`apt-get install {package}-{major}`"
            )
        return path

    @property
    def intrinsic_modules(self) -> Path:
        return self.flang.parent.parent / "include" / "flang"

    @property
    def runtime_library(self) -> Path | None:
        return next(self.flang.parent.parent.glob("lib*/clang/*/lib/*/libflang_rt.runtime.a"), None)

    def check_syntax(self, source: Path, *options: str) -> None:
        """Runs semantic analysis on `source`, and writes its module files in the same directory."""
        run_tool([self.flang, "-fc1", "-fsyntax-only", *options, source.name], cwd=source.parent)

    def run_fir_opt(self, text: str, passes: Sequence[str]) -> str:
        """Runs passes over IR, and returns it in the generic form."""
        command: list[str | Path] = [self.find_tool("fir-opt"), *passes, *PRINT_GENERIC]
        if passes:
            # Each tool verifies what it reads. Doing so after every pass as well takes a third
            # of the time, and serves only to explain a failure.
            with suppress(ToolError):
                return run_tool([*command, *_UNVERIFIED], text)
        return run_tool(command, text)

    def translate_to_llvm_ir(self, text: str, *options: str) -> str:
        """Translates the LLVM dialect. `flang -x mlir` would inline every call, and lose its
        line."""
        passes = ["--code-gen-llvm", "--disable-external-name-interop", "--disable-target-rewrite"]
        return run_tool([self.find_tool("tco"), *passes, *options, "-", "-o", "-"], text)

    def compile_ir(self, source: Path, options: Sequence[str], output: Path) -> None:
        """Compiles FIR (`.fir`) or LLVM IR (`.ll`) to the format that the suffix of `output`
        names."""
        language = {".fir": "fir", ".ll": "ir"}[source.suffix]
        action = {".o": "-emit-obj", ".s": "-S", ".ll": "-emit-llvm"}[output.suffix]
        run_tool([self.flang, "-fc1", action, *options, "-x", language, source, "-o", output])


def _is_tested(version: str) -> bool:
    return version.startswith(f"{TESTED_MAJOR}.")


@cache
def _read_version(flang: Path) -> str:
    """Reads the version from flang's header where there is one, since starting flang is slow."""
    header = flang.parent.parent / "include" / "flang" / "Version.inc"
    text = header.read_text() if header.exists() else run_tool([flang, "--version"])
    found = re.search(r"\d+\.\d+\.\d+", text)
    return found[0] if found else "unknown"


@cache
def find_toolchain() -> Toolchain:
    return Toolchain(get_option(lib.OPTION_FLANG))
