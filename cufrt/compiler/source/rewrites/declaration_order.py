"""Declares an integer dummy before the arrays whose bounds use it, as flang requires."""

from cufrt.compiler.source.declarations import Declaration
from cufrt.compiler.source.scopes import Scope
from cufrt.compiler.source.view import Source


def _is_hoistable(scope: Scope, declaration: Declaration) -> bool:
    """True if `declaration` has only scalar integer dummies, and uses no name that `scope`
    declares."""
    names = {entity.name for entity in declaration.entities}
    is_scalar = all("dimension" not in scope.symbols[name].attributes for name in names)
    needs = set(declaration.statement.words[1 : declaration.type_end]) & scope.symbols.keys()
    return (
        declaration.type_keyword == "integer"
        and is_scalar
        and names <= set(scope.dummies)
        and not needs
    )


def _rewrite_scope(scope: Scope) -> None:
    first_use: dict[str, Declaration] = {}
    for declaration in scope.declarations:
        statement = declaration.statement
        earlier = [first_use[e.name] for e in declaration.entities if e.name in first_use]
        if earlier and _is_hoistable(scope, declaration):
            min(earlier, key=scope.declarations.index).statement.add_before(statement.text)
            statement.replace_tokens(0, None, "")
            continue
        for index, word in enumerate(statement.words if declaration.type_keyword else ()):
            is_declared_here = any(entity.span[0] == index for entity in declaration.entities)
            if word in scope.dummies and not is_declared_here:
                first_use.setdefault(word, declaration)


def hoist_bound_declarations(source: Source) -> None:
    for scope in source.file_scope.walk_scopes():
        if scope.dummies:
            _rewrite_scope(scope)
