"""Reads what flang's prescanner prints as statements, and writes statements back as a source.

The prescanner has expanded macros and includes, dropped comments, and wrapped long lines in one
way for both source forms. Line markers say where each statement came from.
"""

import os
import re
from collections.abc import Iterable, Iterator

from cufrt.compiler.source.statements import Statement, tokenize_statement

LINE_MARKER = re.compile(r'#line (?:"(.*)" )?(\d+)')
_SENTINEL = re.compile(r"\s*(!(?:\$[a-z]*|@[a-z]+|[a-z]+\$))", re.IGNORECASE)
_CONDITIONAL_SENTINELS = ("!$", "!@cuf", "!@acc")


def _read_logical_lines(text: str) -> Iterator[tuple[str, int, str]]:
    file, number, lines = "", 1, iter(text.split("\n"))
    for line in lines:
        if marker := LINE_MARKER.fullmatch(line):
            file, number = os.path.normpath(marker[1]) if marker[1] else file, int(marker[2])
            continue
        first = number
        while line.endswith("&"):
            line = line[:-1] + next(lines, "").partition("&")[2]
            number += 1
        number += 1
        if line.strip():
            yield file, first, line


def split_statements(line: str) -> list[str]:
    if ";" not in line:
        return [line]
    ends = [token.start for token in tokenize_statement(line) if token.text == ";"]
    starts = [0, *(end + 1 for end in ends)]
    return [line[start:end] for start, end in zip(starts, [*ends, len(line)], strict=True)]


def read_statements(text: str) -> list[Statement]:
    statements = []
    for file, number, line in _read_logical_lines(text):
        found = _SENTINEL.match(line)
        sentinel, rest = (found[1].lower(), line[found.end() :]) if found else ("", line)
        # The prescanner prints a conditional line only where its condition holds.
        if sentinel and sentinel not in _CONDITIONAL_SENTINELS:
            statements.append(Statement(rest, file, number, sentinel))
        else:
            parts = filter(str.strip, split_statements(rest))
            statements += [Statement(part, file, number) for part in parts]
    return statements


def _walk_with_additions(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield from _walk_with_additions(statement.before)
        yield statement
        yield from _walk_with_additions(statement.after)


def _format_line(statement: Statement, fixed_form: bool) -> str:
    if statement.sentinel:
        return f"{statement.sentinel} {statement.text}"
    if fixed_form:
        return f"{statement.label:5} {statement.text}"
    return f"{statement.label} {statement.text}".lstrip()


def write_statements(statements: Iterable[Statement], fixed_form: bool) -> str:
    """Returns one line for each statement, however long, with its original file name and line."""
    lines = []
    for statement in _walk_with_additions(statements):
        if statement.text:
            lines += [
                f'#line {statement.line} "{statement.file}"',
                _format_line(statement, fixed_form),
            ]
    return "\n".join(lines) + "\n"
