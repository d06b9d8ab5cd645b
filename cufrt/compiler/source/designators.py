"""Parses a designator such as `grids(i)%level(:, k)` into its parts."""

from dataclasses import dataclass

from cufrt.compiler.source.scopes import Scope, Symbol
from cufrt.compiler.source.statements import Span, Statement, is_name
from cufrt.compiler.source.view import Source


@dataclass
class Part:
    name: int
    """The token index of the part's name."""
    end: int
    subscripts: list[Span]
    symbol: Symbol | None


def _find_guarded_type(source: Source, select: Scope, user: Statement) -> str:
    """Returns the type in the guard of the branch of `select` that contains `user`."""
    position = source.get_position(user)
    guards = [
        s
        for s in select.statements
        if s.get_word(0) in ("type", "class") and source.get_position(s) <= position
    ]
    return guards[-1].get_word(3) if guards and guards[-1].get_word(1) == "is" else ""


def _resolve_name(source: Source, statement: Statement, name: str) -> Symbol | None:
    """Returns the symbol of `name`. An associate name has the type of its selector."""
    scope = source.get_scope(statement)
    for construct in scope.walk_outwards():
        header = construct.header
        if construct.kind not in ("associate", "select") or not header:
            if name in construct.symbols:
                break
            continue
        for start, end in header.split_arguments(header.words.index("(")):
            is_renamed = header.get_word(start + 1) == "=>"
            if header.words[start] != name or not (is_renamed or end == start + 1):
                continue
            if guarded := _find_guarded_type(source, construct, statement):
                return Symbol(name, construct, type_name=guarded)
            parts = read_designator(source, header, (start + 2 if is_renamed else start, end))
            selected = parts[-1].symbol if parts else None
            return Symbol(name, selected.scope, type_name=selected.type_name) if selected else None
    return source.lookup_symbol(scope, name)


def read_designator(source: Source, statement: Statement, span: Span) -> list[Part]:
    """Returns the parts of the designator at `span`; empty for any other expression."""
    parts: list[Part] = []
    index, end = span
    while is_name(statement.get_word(index)):
        name, outer = statement.words[index], parts[-1].symbol if parts else None
        symbol = (
            (outer and source.find_component(outer, name))
            if parts
            else _resolve_name(source, statement, name)
        )
        has_list = index + 1 < end and statement.get_word(index + 1) == "("
        after = statement.find_closing_bracket(index + 1) + 1 if has_list else index + 1
        parts.append(
            Part(index, after, statement.split_arguments(index + 1) if has_list else [], symbol)
        )
        if after == end:
            return parts
        if statement.get_word(after) != "%":
            break
        index = after + 1
    return []


def get_cuda_attribute(source: Source, statement: Statement, span: Span) -> str | None:
    """Returns the CUDA attribute of the designator at `span`; None for any other expression."""
    symbols = [part.symbol for part in read_designator(source, statement, span) if part.symbol]
    return next(filter(None, (symbol.cuda_attribute for symbol in reversed(symbols))), None)
