"""Reads USE statements, type declarations and attribute statements."""

from dataclasses import dataclass

from cufrt.compiler.source.statements import Span, Statement, is_name

_TYPES = {"integer", "real", "double", "doubleprecision", "doublecomplex", "complex", "logical",
          "character", "type", "class", "procedure"}  # fmt: skip
_ATTRIBUTE_STATEMENTS = {"attributes", "allocatable", "pointer", "target", "dimension", "intent",
                         "value", "optional", "external", "intrinsic", "public", "private",
                         "contiguous"}  # fmt: skip


@dataclass
class Use:
    statement: Statement
    module: str
    only: bool
    names: dict[str, str]
    """Maps each listed local name to the name in the module."""

    def get_name_in_module(self, name: str) -> str | None:
        if name in self.names:
            return self.names[name]
        return None if self.only or name in self.names.values() else name


@dataclass
class Entity:
    name: str
    span: Span
    has_shape: bool
    initial_value: int | None
    """The token index of the `=` before the initial value."""


@dataclass
class Declaration:
    statement: Statement
    type_keyword: str
    """Empty for an attribute statement."""
    type_name: str
    type_end: int
    attributes: dict[str, Span]
    entities: list[Entity]


def read_use(statement: Statement) -> Use | None:
    if statement.get_word(0) != "use":
        return None
    colons = statement.find_word("::")
    name = 1 if colons is None else colons + 1
    only = statement.has_words(name + 2, "only", ":")
    items = statement.split_list(name + (4 if only else 2))
    names = {statement.words[start]: statement.words[end - 1] for start, end in items}
    return Use(statement, statement.get_word(name), only, names)


def _read_attribute(statement: Statement, start: int, end: int) -> str:
    word = statement.words[start]
    if word == "intent":
        return "".join(statement.words[start:end])
    return statement.get_word(start + 2) if word == "attributes" else word


def _find_end_of_first_part(statement: Statement) -> int:
    index = 2 if statement.get_word(0) == "double" else 1
    if statement.get_word(index) == "*":
        index += 1
        return (
            statement.find_closing_bracket(index) + 1
            if statement.get_word(index) == "("
            else index + 1
        )
    return statement.find_closing_bracket(index) + 1 if statement.get_word(index) == "(" else index


def read_declaration(statement: Statement) -> Declaration | None:
    keyword = statement.get_word(0)
    is_type_guard = statement.get_word(1) in ("is", "default") and keyword in ("type", "class")
    if keyword not in _TYPES | _ATTRIBUTE_STATEMENTS or is_type_guard:
        return None
    first_end, colons = _find_end_of_first_part(statement), statement.find_word("::")
    spans = [] if colons is None else statement.split_list(first_end, colons)
    if keyword not in _TYPES:
        spans.append((0, first_end))
    entities = [
        Entity(
            statement.words[start],
            (start, end),
            statement.get_word(start + 1) == "(",
            statement.find_word("=", start, end),
        )
        for start, end in statement.split_list(first_end if colons is None else colons + 1)
        if is_name(statement.words[start])
    ]
    return Declaration(
        statement,
        keyword if keyword in _TYPES else "",
        statement.get_word(2) if keyword in ("type", "class") else "",
        first_end,
        {_read_attribute(statement, *span): span for span in spans},
        entities,
    )
