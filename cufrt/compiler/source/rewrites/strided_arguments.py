"""Lets an assumed-shape device dummy take a section that has a stride in its first dimension.

cufrt's kernels honor every stride, but flang rejects such an argument if its extents are constants.
Only flang knows the dummy, so this rewrite follows flang's error. It multiplies a stride by a
function's result, which `flang/workarounds/hidden_strides.py` replaces with 1.
"""

from cufrt.compiler.source.statements import Span, Statement, is_name
from cufrt.compiler.source.view import Source

_FACTOR = "cufrt_hidden_one"


def _find_stride(statement: Statement, subscript: Span) -> tuple[int, int]:
    """Returns the number of colons in `subscript`, and the index after the last."""
    colons = [
        i for i in statement.walk_outside_brackets(*subscript) if statement.words[i] in (":", "::")
    ]
    return sum(len(statement.words[index]) for index in colons), max(colons, default=0) + 1


def _hide_first_stride(statement: Statement, opening: int) -> bool:
    """Rewrites the subscripts at `opening`, unless the first of them is a plain range."""
    subscripts = statement.split_arguments(opening)
    for number, (start, end) in enumerate(subscripts):
        colon_count, stride = _find_stride(statement, (start, end))
        if colon_count == 2:
            statement.replace_tokens(
                stride, end, f"({statement.get_text(stride, end)}) * {_FACTOR}()"
            )
        elif colon_count and number:
            statement.replace_tokens(end, end, f": {_FACTOR}()")
        if colon_count:
            return colon_count == 2 or number > 0
    return False


def hide_constant_strides(source: Source, statement: Statement) -> bool:
    """Rewrites the sections that are whole arguments in `statement`. Returns whether it has any."""
    is_changed = False
    for index in reversed(range(len(statement.words))):
        is_argument = statement.get_word(index - 1) in ("(", ",") or (
            statement.get_word(index - 1) == "=" and statement.get_word(index - 3) in ("(", ",")
        )
        end = statement.find_designator_end(index)
        if not (
            is_argument
            and is_name(statement.words[index])
            and statement.get_word(end) in (")", ",")
        ):
            continue
        openings = [
            i for i in statement.walk_outside_brackets(index, end) if statement.words[i] == "("
        ]
        if any(_hide_first_stride(statement, opening) for opening in openings):
            source.get_scope(statement).add_use(f"use cufrt_intrinsics, only: {_FACTOR}")
            is_changed = True
    return is_changed
