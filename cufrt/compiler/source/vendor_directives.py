"""Restores `!pgi$ ignore_tkr` and `!nvf$ ignore_tkr`, which the prescanner drops as comments.

They come back as `!dir$`. The other directives of these spellings are only hints to the optimiser.
"""

import re
from functools import cache
from pathlib import Path

from cufrt.compiler.source.prescanned import LINE_MARKER

_DIRECTIVE = re.compile(r"(?i)(?:\s*!|[c*])(?:pgi|nvf)\$[a-z]?\s+(ignore_tkr\b[^!]*)")
_CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif)")
_BLANK_OR_COMMENT = re.compile(r"\s*($|[!#])|[cC*]\s")


def _is_in_dropped_branch(lines: list[str], index: int, retained_lines: set[int]) -> bool:
    """True if the preprocessor branch at `index` has code, and none is in `retained_lines`."""
    has_code = False
    for step in (-1, 1):
        neighbor = index + step
        while 0 <= neighbor < len(lines) and not _CONDITIONAL.match(lines[neighbor]):
            if neighbor + 1 in retained_lines:
                return False
            has_code |= not (
                _BLANK_OR_COMMENT.match(lines[neighbor]) or _DIRECTIVE.match(lines[neighbor])
            )
            neighbor += step
    return has_code


def restore_vendor_directives(prescanned: str) -> str:
    @cache
    def read_raw_lines(file: str) -> list[str]:
        text = Path(file).read_text("utf-8-sig", "replace") if Path(file).is_file() else ""
        return text.splitlines() if "ignore_tkr" in text.lower() else []

    files = {marker[1] for marker in LINE_MARKER.finditer(prescanned) if marker[1]}
    if not any(_DIRECTIVE.match(line) for file in files for line in read_raw_lines(file)):
        return prescanned
    located_lines, file, number = [], "", 1
    for line in prescanned.split("\n"):
        if marker := LINE_MARKER.fullmatch(line):
            file, number = marker[1] or file, int(marker[2])
        else:
            located_lines += [(file, number, line)] if line.strip() else []
            number += 1
    return (
        "\n".join(_insert_directives(located_lines, {file: read_raw_lines(file) for file in files}))
        + "\n"
    )


def _insert_directives(
    located_lines: list[tuple[str, int, str]], raw: dict[str, list[str]]
) -> list[str]:
    """Each directive goes before the next line of its file that was kept, or after the last."""
    retained_lines = {
        file: {number for name, number, _ in located_lines if name == file} for file in raw
    }
    pending = {
        file: [
            (index + 1, f"!dir$ {found[1].strip()}")
            for index, line in enumerate(lines)
            if (found := _DIRECTIVE.match(line))
            and not _is_in_dropped_branch(lines, index, retained_lines[file])
        ]
        for file, lines in raw.items()
    }
    last = {file: max(numbers, default=0) for file, numbers in retained_lines.items()}
    output, previous, is_continued = [], dict.fromkeys(raw, 0), False

    def insert_between(file: str, after: int, before: float) -> None:
        for number, directive in pending[file]:
            if after < number < before:
                output.extend([f'#line "{file}" {number}', directive])

    for file, number, line in located_lines:
        if not is_continued:
            start = previous[file] if previous[file] <= number else 0  # it is included again
            insert_between(file, start, number)
            output.append(f'#line "{file}" {number}')
            previous[file], first = number, number
        output.append(line)
        is_continued = line.endswith("&")
        if number == last[file] and not is_continued:
            insert_between(file, first, float("inf"))
            previous[file] = 0
    return output
