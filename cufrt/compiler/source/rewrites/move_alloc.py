"""Gets MOVE_ALLOC of CUDA arrays past flang's semantic analysis, as a call of another subroutine.

`offload/arrays/move_alloc.py` checks the two arguments, and has the core move the allocation.
"""

from cufrt.compiler.source.designators import get_cuda_attribute, read_designator
from cufrt.compiler.source.loops import filter_host_code
from cufrt.compiler.source.statements import Span, Statement
from cufrt.compiler.source.view import Source

_REPLACEMENT = "cufrt_move_allocation"


def _is_plain_managed(source: Source, statement: Statement, span: Span) -> bool:
    parts = read_designator(source, statement, span)
    symbol = parts[-1].symbol if parts else None
    return bool(symbol and symbol.cuda_attribute == "managed" and symbol.type_keyword != "class")


def _is_core_required(source: Source, statement: Statement, spans: list[Span]) -> bool:
    """True for device arrays, and for managed ones, whose device descriptor flang would leave
    stale."""
    return any(get_cuda_attribute(source, statement, span) == "device" for span in spans) or (
        sum(_is_plain_managed(source, statement, span) for span in spans) == 2
    )


def redirect_move_alloc(source: Source) -> None:
    for statement in filter_host_code(source, source.find_statements_with("move_alloc")):
        name_index, scope = statement.action + 1, source.get_scope(statement)
        found = source.lookup_symbol(scope, "move_alloc")
        if not statement.has_words(statement.action, "call", "move_alloc", "("):
            continue
        spans = [statement.skip_keyword(span) for span in statement.split_arguments(name_index + 1)]
        if (not found or "intrinsic" in found.attributes) and _is_core_required(
            source, statement, spans
        ):
            scope.add_use(f"use cufrt_intrinsics, only: {_REPLACEMENT}")
            statement.replace_tokens(name_index, name_index + 1, _REPLACEMENT)
