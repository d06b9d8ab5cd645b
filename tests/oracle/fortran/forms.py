"""Marked text, which represents both the CUDA form and the plain form of a program.

A marker `{cuda|plain}` encloses each part in which the two forms differ.
"""

import re
from typing import Literal

Form = Literal["cuda", "plain"]

_INNERMOST_MARKER = re.compile(r"\{(?P<cuda>[^{|}]*)\|(?P<plain>[^{|}]*)\}")
_CONSTRUCT_START = re.compile(
    r"(module|program|do|block|associate|select case|type ::)(\s|$)"
    r"|if .* then$"
    r"|(?!end ).*\b(subroutine|function) \w+\("
)
_CONSTRUCT_SEPARATOR = re.compile(r"(else|case|contains)\b")
_CONSTRUCT_END = re.compile(r"end\b")


def mark_alternatives(cuda: str, plain: str) -> str:
    """Returns a marker with the text of each form. Markers may nest and span lines."""
    return "{" + cuda + "|" + plain + "}"


def mark_cuda_only(text: str) -> str:
    return mark_alternatives(text, "")


def mark_plain_only(text: str) -> str:
    return mark_alternatives("", text)


def render_form(marked: str, form: Form) -> str:
    """Returns the given `form` of the `marked` text, indented and without blank lines."""
    replacement_count = 1
    while replacement_count:
        marked, replacement_count = _INNERMOST_MARKER.subn(lambda marker: marker[form], marked)
    return _indent_lines([line.strip() for line in marked.splitlines() if line.strip()])


def _indent_lines(lines: list[str]) -> str:
    text, depth = "", 0
    for line in lines:
        if _CONSTRUCT_END.match(line) or _CONSTRUCT_SEPARATOR.match(line):
            depth -= 1
        text += "  " * depth + line + "\n"
        if _CONSTRUCT_START.match(line) or _CONSTRUCT_SEPARATOR.match(line):
            depth += 1
    return text
