"""Reads single lines of a user's source file, for messages and reports."""

from collections.abc import Callable
from pathlib import Path

MAX_LINE_LENGTH = 300


def read_lines(file: str) -> list[str]:
    try:
        if Path(file).is_file():
            return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except (OSError, ValueError):
        pass
    return []


def read_source_line(
    file: str, line: int, get_lines: Callable[[str], list[str]] = read_lines
) -> str:
    """Returns the text of `line` in `file`, or an empty string if either no longer exists."""
    lines = get_lines(file)
    return lines[line - 1].strip()[:MAX_LINE_LENGTH] if 0 < line <= len(lines) else ""
