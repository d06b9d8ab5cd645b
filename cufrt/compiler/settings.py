"""The settings of one run of the compiler."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cufrt.compiler.flags import Flags
from cufrt.compiler.flang.diagnostics import escape_control_characters
from cufrt.compiler.flang.toolchain import Toolchain, find_toolchain
from cufrt.compiler.module_cache import get_cached_directory
from cufrt.errors import BuildError, CufrtError
from cufrt.paths import format_display_path
from cufrt.policy import ArrayLimits, Policy

SIM = "sim"


@dataclass
class Settings:
    flags: Flags
    policy: Policy
    work_directory: Path
    """A temporary directory."""
    target: str = SIM
    place_arrays: bool = False
    limits: ArrayLimits = field(default_factory=ArrayLimits)
    observe_all: bool = False
    """Probe even the stack descriptors that the optimiser would otherwise remove."""
    apply: bool = True
    """False under `check`, which records decisions and changes nothing."""
    toolchain: Toolchain = field(default_factory=find_toolchain)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"sim|sm_\d+[af]?", self.target.lower()):
            raise CufrtError(
                f"unknown target '{self.target}': use sim, or an architecture such as sm_90"
            )
        self.target = self.target.lower()

    @property
    def for_gpu(self) -> bool:
        return self.target != SIM

    def print_warning(self, file: str, line: int, message: str) -> None:
        if self.flags.warns and self.apply:
            sys.stderr.write(
                escape_control_characters(
                    f"{format_display_path(file)}:{line}: warning: {message}\n"
                )
            )

    @property
    def module_directory(self) -> Path:
        """The directory for module files. It is temporary unless a later command can use them."""
        flags = self.flags
        return Path(flags.module_directory or (self.work_directory if flags.links else Path.cwd()))

    def get_user_directories(self, source: Path) -> list[Path]:
        """Returns the search path for the user's module files and included files."""
        include_directories = [
            Path(flag[2:]) for flag in self.flags.preprocessor if flag.startswith("-I")
        ]
        return [self.module_directory, *include_directories, Path.cwd(), source.absolute().parent]

    @property
    def has_directives(self) -> bool:
        return "-fopenmp" in self.frontend_options or "-fopenacc" in self.frontend_options

    def _query_driver(self) -> str:
        """Returns the command that flang's driver would run. It is cached, since the query is
        slow."""
        flang, flags = self.toolchain.flang, self.flags
        command = [str(flang), "-###", "-c", "-fPIC", flags.optimization or "-O0"]
        command += [*flags.compile, "-x", "f95", "/dev/null"]

        def run_driver(directory: Path) -> None:
            process = subprocess.run(command, capture_output=True, text=True, errors="replace")
            lines = process.stderr.splitlines()
            errors = [line for line in lines if "error: " in line and "-fc1" not in line]
            if process.returncode or errors:
                raise BuildError("\n".join(errors or lines))
            (directory / "command").write_text(next(line for line in lines if '"-fc1"' in line))

        # The key has the host name: -march=native depends on it, and hosts may share a cache.
        inputs = f"{command} {flang.stat().st_mtime_ns} {os.uname().nodename}"
        return (get_cached_directory("driver", inputs, run_driver) / "command").read_text()

    @cached_property
    def frontend_options(self) -> list[str]:
        """The user's flags as flang's driver hands them to `flang -fc1`, without the -O level."""
        words = shlex.split(self._query_driver())
        options = words[2 : words.index("-o")]
        return [
            word for word in options if word != "-emit-obj" and not re.fullmatch(r"-O\w*", word)
        ]

    @property
    def code_options(self) -> list[str]:
        """The subset of `frontend_options` that selects the target machine."""
        options = self.frontend_options
        with_value = (
            "-triple",
            "-mrelocation-model",
            "-pic-level",
            "-target-cpu",
            "-target-feature",
        )
        pairs = (options[n : n + 2] for n, option in enumerate(options) if option in with_value)
        return [word for pair in pairs for word in pair]

    @property
    def optimization_level(self) -> str:
        chosen = self.flags.optimization or "-O0"
        return {"-Ofast": "-O3", "-O4": "-O3", "-Os": "-O2", "-Oz": "-O2", "-Og": "-O1"}.get(
            chosen, chosen
        )
