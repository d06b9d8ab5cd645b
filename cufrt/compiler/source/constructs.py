"""Executable statements as a tree of constructs."""

from dataclasses import dataclass, field

from cufrt.compiler.source.loops import get_end_label, is_do, is_loop_end
from cufrt.compiler.source.statements import Statement

_ENDED_BY_NAME = ("if", "select", "block", "associate", "where", "forall", "critical")
_PART_STARTS = ("else", "elseif", "elsewhere", "case")


@dataclass(eq=False)
class Construct:
    """A single statement is a construct with no parts."""

    first: Statement
    last: Statement
    kind: str = ""
    parts: list[list[Construct]] = field(default_factory=list)
    """The blocks within it, such as an IF's branches."""


def _get_opened_kind(statement: Statement) -> str:
    if is_do(statement):
        return "do"
    first, start = statement.get_word(statement.start), statement.start
    if statement.sentinel or statement.is_assignment:
        return ""
    if first == "if":
        return (
            first
            if statement.words[statement.find_closing_bracket(start + 1) + 1 :] == ["then"]
            else ""
        )
    if first in ("where", "forall"):
        return (
            first if statement.find_closing_bracket(start + 1) == len(statement.words) - 1 else ""
        )
    return "select" if first.startswith("select") else first if first in _ENDED_BY_NAME else ""


def _is_construct_end(construct: Construct, statement: Statement) -> bool:
    if construct.kind == "do":
        return is_loop_end(construct.first, statement)
    is_end = (
        statement.has_words(0, "end", construct.kind)
        or statement.get_word(0) == f"end{construct.kind}"
    )
    return is_end and not statement.is_assignment


def _is_shared_end(outer: Construct, statement: Statement) -> bool:
    """True if `statement` also ends `outer`, since nested loops may name one label."""
    return (
        outer.kind == "do"
        and bool(get_end_label(outer.first))
        and is_loop_end(outer.first, statement)
    )


def read_constructs(statements: list[Statement]) -> list[Construct]:
    top: list[Construct] = []
    open_constructs: list[Construct] = []
    for statement in statements:
        if open_constructs and _is_construct_end(open_constructs[-1], statement):
            open_constructs.pop().last = statement
            while open_constructs and _is_shared_end(open_constructs[-1], statement):
                open_constructs.pop().last = statement
        elif (
            open_constructs
            and statement.get_word(0) in _PART_STARTS
            and not statement.is_assignment
        ):
            open_constructs[-1].parts.append([])
        else:
            construct = Construct(statement, statement, _get_opened_kind(statement))
            (open_constructs[-1].parts[-1] if open_constructs else top).append(construct)
            if construct.kind:
                construct.parts.append([])
                open_constructs.append(construct)
    return top
