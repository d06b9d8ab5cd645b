"""Keeps the initial values of a main program's CUDA variables, which flang drops.

Each value moves to a host variable of the same type. `flang/workarounds/initial_values.py` copies
it across as the program starts.
"""

from cufrt.compiler.flang.workarounds.initial_values import SHADOW_VARIABLE_PREFIX
from cufrt.compiler.source.declarations import Declaration, Entity
from cufrt.compiler.source.scopes import Scope
from cufrt.compiler.source.statements import Statement
from cufrt.compiler.source.view import Source
from cufrt.errors import UnsupportedError

_CUDA_ATTRIBUTES = {"device", "managed", "unified", "pinned"}


def _find_names_in_data(statement: Statement, names: set[str]) -> list[int]:
    """Returns the token indices at which a DATA statement initializes `names`: outside the
    slashes."""
    slashes = [
        index for index in statement.walk_outside_brackets() if statement.words[index] == "/"
    ]
    return [
        index
        for index in statement.find_references(*names)
        if sum(slash < index for slash in slashes) % 2 == 0
    ]


def _declare_shadow_variable(program: Scope, declaration: Declaration, entity: Entity) -> None:
    statement, (start, end) = declaration.statement, entity.span
    is_array = "dimension" in program.symbols[entity.name].attributes
    shape = declaration.attributes.get("dimension")
    if is_array and not (entity.has_shape or shape):
        raise UnsupportedError(
            statement.location,
            f"`{entity.name}` has an initial value, so give its shape with its type",
        )
    parts = [
        statement.get_text(0, declaration.type_end),
        *([statement.get_text(*shape)] if shape else []),
    ]
    statement.add_after(
        f"{', '.join(parts)} :: {SHADOW_VARIABLE_PREFIX}{statement.get_text(start, end)}"
    )


def _rewrite_program(program: Scope) -> None:
    variables = {
        name
        for name, symbol in program.symbols.items()
        if symbol.attributes & _CUDA_ATTRIBUTES and not symbol.attributes & {"pointer", "parameter"}
    }
    in_data = set()
    for statement in program.statements if variables else ():
        if statement.get_word(0) == "data" and not statement.is_assignment:
            for index in _find_names_in_data(statement, variables):
                in_data.add(statement.words[index])
                statement.replace_tokens(
                    index, index + 1, SHADOW_VARIABLE_PREFIX + statement.words[index]
                )
    for declaration in program.declarations:
        for entity in declaration.entities if declaration.type_keyword else ():
            if entity.name in in_data or (entity.name in variables and entity.initial_value):
                _declare_shadow_variable(program, declaration, entity)
                in_data.discard(entity.name)
    if in_data:
        raise UnsupportedError(
            program.statements[0].location,
            f"`{min(in_data)}` has an initial value, so give it a type",
        )


def preserve_initial_values(source: Source) -> None:
    if source.may_contain(*_CUDA_ATTRIBUTES):
        for scope in source.file_scope.children:
            if scope.kind == "program":
                _rewrite_program(scope)
