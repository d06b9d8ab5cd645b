"""Gets a transfer past flang if its right side has a vector subscript, or needs a type conversion.

flang makes an invalid transfer of those, but takes the result of an intrinsic for host data. So the
right side becomes a shift by zero, which `offload/arrays/transfers.py` replaces with a core call.
"""

from cufrt.compiler.source.designators import get_cuda_attribute, read_designator
from cufrt.compiler.source.loops import filter_host_code
from cufrt.compiler.source.statements import Span, Statement, is_name
from cufrt.compiler.source.view import Source


def _is_triplet(statement: Statement, span: Span) -> bool:
    return any(statement.find_word(word, *span) is not None for word in (":", "::"))


def _is_known_array(source: Source, statement: Statement, span: Span) -> bool:
    """True if an operand of the expression is an array variable or an array constructor."""
    for index in statement.walk_outside_brackets(*span):
        word = statement.words[index]
        if word == "[" or statement.has_words(index, "(", "/"):
            return True
        if word == "(" and not is_name(statement.get_word(index - 1)):
            if _is_known_array(
                source, statement, (index + 1, statement.find_closing_bracket(index))
            ):
                return True
        elif is_name(word) and statement.get_word(index - 1) != "%":
            parts = read_designator(
                source, statement, (index, statement.find_designator_end(index))
            )
            for part in parts:
                is_section = any(
                    _is_triplet(statement, subscript)
                    or _is_known_array(source, statement, subscript)
                    for subscript in part.subscripts
                )
                if part.symbol and part.symbol.rank and (is_section or not part.subscripts):
                    return True
    return False


def _has_vector_subscript(source: Source, statement: Statement, span: Span) -> bool:
    return any(
        not _is_triplet(statement, subscript) and _is_known_array(source, statement, subscript)
        for part in read_designator(source, statement, span)
        if part.symbol and part.symbol.rank
        for subscript in part.subscripts
    )


def _find_sides(statement: Statement) -> tuple[Span, Span] | None:
    """Returns the two sides of an assignment whose right side is a designator."""
    if statement.sentinel or "=" not in statement.text:
        return None
    equals, end = statement.find_designator_end(statement.action), len(statement.words)
    if statement.get_word(equals) != "=" or statement.find_designator_end(equals + 1) != end:
        return None
    return (statement.action, equals), (equals + 1, end)


def _find_assignments(source: Source) -> list[tuple[Statement, Span, Span]]:
    sides = {s: found for s in source.statements if (found := _find_sides(s))}
    return [(statement, *sides[statement]) for statement in filter_host_code(source, list(sides))]


def _wrap_right_side(source: Source, statement: Statement, start: int) -> None:
    source.get_scope(statement).add_use("use cufrt_intrinsics, only: cufrt_cshift => cshift")
    statement.replace_tokens(start, None, f"cufrt_cshift(({statement.get_text(start)}), 0_1)")


def wrap_gathered_sections(source: Source) -> None:
    for statement, _, right in _find_assignments(source):
        is_subscripted = "(" in statement.words[right[0] :]
        if (
            is_subscripted
            and get_cuda_attribute(source, statement, right) == "device"
            and _has_vector_subscript(source, statement, right)
        ):
            _wrap_right_side(source, statement, right[0])


def _may_convert(source: Source, statement: Statement, left: Span, right: Span) -> bool:
    """True if the two sides are numbers or logicals whose declarations spell different types."""
    symbols = [
        parts[-1].symbol if (parts := read_designator(source, statement, side)) else None
        for side in (left, right)
    ]
    if any(symbol and symbol.type_keyword in ("character", "type", "class") for symbol in symbols):
        return False
    spellings = {symbol.type_words if symbol else () for symbol in symbols}
    return len(spellings) > 1 or () in spellings


def wrap_converted_arrays(source: Source) -> bool:
    """For a file in which flang has rejected a transfer. Returns whether anything changed."""
    is_changed = False
    for statement, left, right in _find_assignments(source):
        destination, origin = (get_cuda_attribute(source, statement, s) for s in (left, right))
        # flang itself converts a whole device array for the host.
        is_download = origin == "device" and statement.words[-1] == ")"
        is_rejected = (origin and destination == "device") or is_download
        if (
            is_rejected
            and _is_known_array(source, statement, right)
            and _may_convert(source, statement, left, right)
        ):
            _wrap_right_side(source, statement, right[0])
            is_changed = True
    return is_changed
