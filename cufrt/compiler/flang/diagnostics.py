"""Parses and filters the diagnostics of flang and its tools."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from cufrt.errors import BuildError
from cufrt.paths import format_display_path

_CRASH_DUMP = re.compile(r"(?m)^(PLEASE submit|Stack dump|LLVM ERROR: aborting| *#\d+ 0x)")
_LOCATED = re.compile(r'loc\("([^"]*)":(\d+):(\d+)\)')
_POSITION = re.compile(r"(?:error: )?(.+?):(\d+):\d+: (?:error: )?(.*)")
_MISSING_MODULE = re.compile(
    r"(?m)^(.*?:\d+):\d+: error: Cannot (?:read|parse) module file for module '(\w+)'"
)
_EXCERPT = re.compile(r"(?m)^(.+?):(\d+):\d+: (.*)\n  (.*)\n *\^.*$")
_WARNING = re.compile(r"(?m)^(.+?):(\d+):\d+: (?:warning|portability): (.*)\n(?:  .*(?:\n|$))*")
_STRIDE_ERROR = re.compile(
    r"(?m)^(.+?):(\d+):\d+: error: .* known to be discontiguous on its first"
)
_TRANSFER_ERRORS = ("Unsupported CUDA data transfer", "'cuf.data_transfer' op", "does not dominate")
_STRIDE_WARNING = "is not known to be contiguous on its first dimension"
_LOCATED_ERROR = re.compile(r":\d+:\d+: error: ")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MAX_MESSAGE_LENGTH = 300
STANDARD_INPUT = "<stdin>"


def escape_control_characters(text: str) -> str:
    """Escapes control characters, since source that diagnostics quote must not control the
    terminal."""
    return _CONTROL_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


class ToolError(BuildError):
    def __init__(self, tool: str, status: int, diagnostics: str) -> None:
        dump = _CRASH_DUMP.search(diagnostics)
        text = diagnostics[: dump.start()] if dump else diagnostics
        self.diagnostics = escape_control_characters(_LOCATED.sub(r"\1:\2:\3", text).strip())
        self.is_unexplained_crash = status < 0 and "error" not in self.diagnostics
        outcome = "crashed" if status < 0 else "failed"
        super().__init__(
            f"{tool} {outcome}" + (f":\n{self.diagnostics}" if self.diagnostics else "")
        )

    def parse_first_error(self, is_user_input: bool = False) -> tuple[str, int, str]:
        """Returns the file, line and message of the first error. Later ones concern generated IR.

        The line is 0 if the error has none, or if it refers to text that cufrt generated.
        """
        summary = " ".join(str(self).splitlines()[:2])
        first = next((line for line in self.diagnostics.splitlines() if "error" in line), summary)
        position = _POSITION.match(first)
        if not position:
            return "", 0, first[:_MAX_MESSAGE_LENGTH]
        is_generated = position[1] == STANDARD_INPUT or position[1].endswith(".device.fir")
        line = 0 if is_generated and not is_user_input else int(position[2])
        return "" if is_generated else position[1], line, position[3][:_MAX_MESSAGE_LENGTH]

    def find_rejected_strides(self) -> list[tuple[str, int]]:
        """Returns the file and line of each call that gives an assumed-shape device dummy a section
        with a constant stride in its first dimension."""
        found = _STRIDE_ERROR.findall(self.diagnostics)
        return [(os.path.normpath(file), int(line)) for file, line in found]

    def has_rejected_transfer(self) -> bool:
        """True if flang rejects an assignment of CUDA data, or makes invalid IR that may be one."""
        return any(text in self.diagnostics for text in _TRANSFER_ERRORS)

    def find_missing_module(self) -> tuple[str, str] | None:
        """Returns the source location and the module name of a USE statement that failed."""
        found = _MISSING_MODULE.search(self.diagnostics)
        return (found[1], found[2]) if found else None


def create_lowering_error(source: str, error: ToolError, is_user_input: bool = False) -> BuildError:
    file, line, message = error.parse_first_error(is_user_input)
    if line:
        return BuildError(f"{format_display_path(file or source)}:{line}: {message}")
    return BuildError(f"{format_display_path(source)}: cannot be lowered: {message}")


def restore_source_excerpts(diagnostics: str, read_line: Callable[[str, int], str]) -> str:
    """Replaces each excerpt of a rewritten line with the original line that `read_line` returns."""

    def restore_excerpt(found: re.Match[str]) -> str:
        original_line = read_line(found[1], int(found[2]))
        is_same = "".join(found[4].split()) in "".join(original_line.split())
        if is_same or not original_line:
            return found[0]
        return f"{found[0].splitlines()[0]}\n  {escape_control_characters(original_line)}"

    return _EXCERPT.sub(restore_excerpt, diagnostics)


def parse_provenance_files(dump: str) -> list[Path]:
    """Returns the files that `dump`, the output of `-fdebug-dump-provenance`, lists."""
    return list(
        dict.fromkeys(map(Path, re.findall(r"(?m)-> file (.+?)(?: replaces \[.*)?$", dump)))
    )


def remove_interface_warnings(diagnostics: str, is_harmless: Callable[[str, int], bool]) -> str:
    """Removes warnings about CUDA data and an implicit interface where
    `is_harmless(file, line)`."""

    def filter_warning(found: re.Match[str]) -> str:
        is_dropped = "via an explicit interface" in found[3] and is_harmless(
            os.path.normpath(found[1]), int(found[2])
        )
        return "" if is_dropped else found[0]

    return _WARNING.sub(filter_warning, diagnostics)


def remove_stride_warnings(diagnostics: str) -> str:
    """Drops the warnings that an argument may have a stride, since cufrt's kernels honor it."""
    return _WARNING.sub(lambda found: "" if _STRIDE_WARNING in found[3] else found[0], diagnostics)


def remove_warnings(diagnostics: str) -> str:
    """Removes the warnings, which would obscure the errors, unless -Werror leaves nothing else."""
    rest = _WARNING.sub("", diagnostics)
    return rest if _LOCATED_ERROR.search(rest) else diagnostics
