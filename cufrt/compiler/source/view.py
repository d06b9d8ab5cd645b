"""The one view of a source: its statements, its scopes, and what its names refer to."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from cufrt.compiler.source.prescanned import read_statements, write_statements
from cufrt.compiler.source.scopes import Scope, Symbol, read_scopes
from cufrt.compiler.source.statements import Statement

_MAX_LOOKUP_DEPTH = 100
"""Ends the search where modules or types refer to each other in a cycle."""

ModuleReader = Callable[[str], str | None]
"""Gives the Fortran text of a compiled module, if there is one of that name."""


class Source:
    def __init__(
        self, path: Path, prescanned: str, fixed_form: bool, read_module: ModuleReader
    ) -> None:
        self.path, self.fixed_form = path, fixed_form
        self.statements = read_statements(prescanned)
        self._lower_case = prescanned.lower().replace("&\n     &", "")
        self.has_restored_lines = False
        self.warnings: list[tuple[Statement, str]] = []
        self._read_module = read_module
        self._module_texts: dict[str, str] = {}
        self._module_scopes: dict[str, Scope] = {}

    def may_contain(self, *words: str) -> bool:
        """False only if no statement has any of `words`, so that a rewrite can skip the source."""
        return any(word in self._lower_case for word in words)

    def find_statements_with(self, *words: str) -> list[Statement]:
        if not self.may_contain(*words):
            return []
        candidates = (s for s in self.statements if any(word in s.text.lower() for word in words))
        return [statement for statement in candidates if not set(words).isdisjoint(statement.words)]

    @cached_property
    def _scopes(self) -> tuple[Scope, dict[Statement, Scope]]:
        return read_scopes(self.statements)

    @property
    def file_scope(self) -> Scope:
        return self._scopes[0]

    @cached_property
    def _positions(self) -> dict[Statement, int]:
        return {statement: position for position, statement in enumerate(self.statements)}

    def get_position(self, statement: Statement) -> int:
        return self._positions[statement]

    def get_scope(self, statement: Statement) -> Scope:
        return self._scopes[1][statement]

    @property
    def is_changed(self) -> bool:
        return self.has_restored_lines or any(statement.is_changed for statement in self.statements)

    def format_text(self) -> str:
        return write_statements(self.statements, self.fixed_form)

    def _walk_modules(self) -> Iterator[tuple[str, Scope]]:
        """Yields the modules and submodules, with the names of their module files."""
        for scope in self.file_scope.children:
            if scope.kind == "module":
                yield scope.name, scope
            elif scope.kind == "submodule":
                yield f"{scope.ancestor.partition('-')[0]}-{scope.name}", scope

    @property
    def defined_modules(self) -> set[str]:
        return {name for name, _ in self._walk_modules()}

    @property
    def needed_modules(self) -> dict[str, Statement]:
        """The modules of other files that this one uses, each with the first statement that
        does."""
        needed: dict[str, Statement] = {}
        for scope in reversed(list(self.file_scope.walk_scopes())):
            needed |= {use.module: use.statement for use in reversed(scope.uses)}
            if scope.kind == "submodule" and scope.header:
                needed[scope.ancestor] = scope.header
        defined = self.defined_modules
        return {name: statement for name, statement in needed.items() if name not in defined}

    def _find_module(self, name: str, symbol_name: str) -> Scope | None:
        """Returns the module `name`. A compiled module is parsed only if it contains
        `symbol_name`."""
        if not self._module_scopes:
            self._module_scopes = dict(self._walk_modules())
        if name not in self._module_scopes:
            if name not in self._module_texts:
                self._module_texts[name] = self._read_module(name) or ""
            if symbol_name not in self._module_texts[name]:
                return None
            file, _ = read_scopes(read_statements(self._module_texts[name]))
            self._module_scopes[name] = file.children[0]
        return self._module_scopes[name]

    def _find_exported(self, module_name: str, name: str, depth: int) -> Symbol | None:
        module = self._find_module(module_name, name)
        if not module or depth > _MAX_LOOKUP_DEPTH:
            return None
        attributes = module.symbols[name].attributes if name in module.symbols else set()
        if "private" in attributes or (module.is_private and "public" not in attributes):
            return None
        return self._find_in_scope(module, name, depth + 1)

    def _find_in_scope(self, scope: Scope, name: str, depth: int = 0) -> Symbol | None:
        local_symbol = scope.symbols.get(name)
        # PUBLIC and PRIVATE statements also list names that come from elsewhere.
        is_only_listed = (
            local_symbol
            and local_symbol.attributes
            and local_symbol.attributes <= {"public", "private"}
        )
        if local_symbol and (
            local_symbol.type_keyword or local_symbol.definition or not is_only_listed
        ):
            return local_symbol
        for use in scope.uses:
            remote = use.get_name_in_module(name)
            if remote and (found := self._find_exported(use.module, remote, depth)):
                return found
        parent = self._find_module(scope.ancestor, name) if scope.kind == "submodule" else None
        return self._find_in_scope(parent, name, depth) if parent and parent is not scope else None

    def lookup_symbol(self, scope: Scope, name: str) -> Symbol | None:
        return next(
            filter(None, (self._find_in_scope(outer, name) for outer in scope.walk_outwards())),
            None,
        )

    def find_component(self, parent: Symbol, name: str) -> Symbol | None:
        scope = (
            parent.scope.parent
            if parent.scope.kind == "type" and parent.scope.parent
            else parent.scope
        )
        type_name = parent.type_name
        for _ in range(_MAX_LOOKUP_DEPTH):
            found = self.lookup_symbol(scope, type_name) if type_name else None
            if not found or not found.definition:
                break
            if name in found.definition.symbols:
                return found.definition.symbols[name]
            scope, type_name = found.scope, found.definition.ancestor
        return None

    def find_declared_component(self, module: str, type_name: str, name: str) -> Symbol | None:
        """Finds `name` in a type of `module`, or else in this file's only type named
        `type_name`."""
        owner = self._find_module(module, type_name) if module else self.file_scope
        scopes = owner.walk_scopes() if owner else ()
        found = [scope for scope in scopes if (scope.kind, scope.name) == ("type", type_name)]
        return found[0].symbols.get(name) if len(found) == 1 else None

    def find_dummies(self, module: str, procedure: str) -> list[Symbol] | None:
        """Returns the dummies of a module procedure, or of an external one with one interface
        here."""
        if module:
            owner = self._find_module(module, procedure)
            candidates = [s for s in owner.walk_scopes() if s.name == procedure] if owner else []
        else:
            bodies = (scope for scope in self.file_scope.walk_scopes() if scope.name == procedure)
            candidates = [s for s in bodies if s.parent and s.parent.kind == "interface"]
        found = [scope for scope in candidates if scope.kind in ("subroutine", "function")]
        return [found[0].symbols[name] for name in found[0].dummies] if len(found) == 1 else None
