"""The scopes of a source, and what each declares.

This is only as much of Fortran's semantics as the rewrites need. In doubt a name stays unresolved,
since flang still checks everything afterwards.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cufrt.compiler.source.declarations import Declaration, Use, read_declaration, read_use
from cufrt.compiler.source.statements import Statement, is_name

PROCEDURES = ("subroutine", "function", "procedure")
_PROGRAM_UNITS = ("program", "module", "submodule", "blockdata", *PROCEDURES)
_CONSTRUCTS = ("block", "associate", "select")
_ENDINGS = {f"end{kind}" for kind in ("", "interface", "type", *_PROGRAM_UNITS, *_CONSTRUCTS)}
_CUDA_DATA = {"device", "managed", "constant", "unified"}


@dataclass(eq=False)
class Symbol:
    name: str
    scope: Scope
    attributes: set[str] = field(default_factory=set)
    """Such as `device`, `dimension` and `intent(in)`."""
    type_keyword: str = ""
    type_name: str = ""
    """The name of the symbol's derived type."""
    type_words: tuple[str, ...] = ()
    """The tokens of its declared type, such as `real`, `(`, `8` and `)`."""
    rank: int = 0
    definition: Scope | None = None
    """The scope that defines a type, a procedure or a generic."""

    @property
    def cuda_attribute(self) -> str | None:
        return next(iter(self.attributes & _CUDA_DATA), None)


@dataclass(eq=False)
class Scope:
    kind: str
    name: str = ""
    parent: Scope | None = None
    header: Statement | None = None
    """None for a file, and for a main program that has no PROGRAM statement."""
    statements: list[Statement] = field(default_factory=list)
    """The scope's own statements, without its header and without those of nested scopes."""
    children: list[Scope] = field(default_factory=list)
    symbols: dict[str, Symbol] = field(default_factory=dict)
    declarations: list[Declaration] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    dummies: list[str] = field(default_factory=list)
    ancestor: str = ""
    """The type that this one extends, or the module file of a submodule's parent."""
    prefixes: set[str] = field(default_factory=set)
    """A procedure's CUDA attributes, such as `global`."""
    is_private: bool = False
    first: Statement | None = None

    def get_or_add_symbol(self, name: str) -> Symbol:
        return self.symbols.setdefault(name, Symbol(name, self))

    def walk_outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def walk_scopes(self) -> Iterator[Scope]:
        yield self
        for child in self.children:
            yield from child.walk_scopes()

    @property
    def program_unit(self) -> Scope:
        """The innermost scope that can hold a USE statement, BLOCK aside."""
        return next(scope for scope in self.walk_outwards() if scope.kind not in _CONSTRUCTS)

    @property
    def is_device_code(self) -> bool:
        return any(scope.prefixes - {"host"} for scope in self.walk_outwards())

    def add_use(self, text: str) -> None:
        unit = self.program_unit
        if unit.header:
            added, add = unit.header.after, unit.header.add_after
        else:
            assert unit.first
            added, add = unit.first.before, unit.first.add_before
        if not any(statement.text == text for statement in added):
            add(text)
            added.insert(0, added.pop())  # USE statements come before all others


def _read_procedure_header(statement: Statement) -> Scope | None:
    for index in statement.walk_outside_brackets():
        word = statement.words[index]
        if word in ("::", ",", "call"):
            break
        if word in ("subroutine", "function") and is_name(statement.get_word(index + 1)):
            has_list = statement.get_word(index + 2) == "("
            dummies = statement.split_arguments(index + 2) if has_list else []
            prefix = statement.find_word("attributes", 0, index)
            prefixes = statement.split_arguments(prefix + 1) if prefix is not None else []
            return Scope(
                word,
                statement.words[index + 1],
                dummies=[statement.words[start] for start, _ in dummies],
                prefixes={statement.words[start] for start, _ in prefixes},
            )
    return None


def _read_type_definition(statement: Statement) -> Scope:
    colons, extends = statement.find_word("::"), statement.find_word("extends")
    name = statement.get_word(1 if colons is None else colons + 1)
    return Scope("type", name, ancestor="" if extends is None else statement.get_word(extends + 2))


def _read_opened_scope(statement: Statement, current: Scope) -> Scope | None:
    words = statement.words[statement.start :] or [""]
    first, second = words[0], statement.get_word(statement.start + 1)
    if first == "module" and second == "procedure":
        return None if current.kind == "interface" else Scope("procedure", statement.get_word(2))
    if first in ("module", "program") and len(words) == 2:
        return Scope(first, second)
    if first == "submodule":
        ancestors = [word for word in words[1:-1] if is_name(word)]
        return Scope(first, words[-1], ancestor="-".join(ancestors))
    if first == "blockdata" or (first, second) == ("block", "data"):
        return Scope("blockdata")
    if "interface" in (first, second) and first in ("interface", "abstract"):
        return Scope("interface", second if words == ["interface", second] else "")
    if first == "type" and second != "(" and not statement.has_words(1, "is", "("):
        return _read_type_definition(statement)
    if first in ("selectcase", "selecttype", "selectrank"):
        return Scope("select")
    return Scope(first) if first in _CONSTRUCTS else _read_procedure_header(statement)


def _is_ending(statement: Statement) -> bool:
    first, second = statement.get_word(0), statement.get_word(1)
    return (first + second if first == "end" else first) in _ENDINGS


def _record_declarations(scope: Scope, statement: Statement) -> None:
    if use := read_use(statement):
        scope.uses.append(use)
    elif statement.words == ["private"]:
        scope.is_private = True
    elif declaration := read_declaration(statement):
        scope.declarations.append(declaration)
        for entity in declaration.entities:
            symbol = scope.get_or_add_symbol(entity.name)
            symbol.attributes |= declaration.attributes.keys()
            if entity.has_shape:
                symbol.attributes.add("dimension")
                symbol.rank = len(statement.split_arguments(entity.span[0] + 1))
            elif "dimension" in declaration.attributes:
                symbol.rank = len(
                    statement.split_arguments(declaration.attributes["dimension"][0] + 1)
                )
            symbol.type_keyword = declaration.type_keyword or symbol.type_keyword
            symbol.type_name = declaration.type_name or symbol.type_name
            if declaration.type_keyword:
                symbol.type_words = tuple(statement.words[: declaration.type_end])


def _enter_scope(scope: Scope, parent: Scope, header: Statement | None) -> Scope:
    scope.parent, scope.header = parent, header
    parent.children.append(scope)
    if scope.name and scope.kind in ("type", "interface", *PROCEDURES):
        owner = parent.parent if parent.kind == "interface" and parent.parent else parent
        symbol = owner.get_or_add_symbol(scope.name)
        # A generic may share its name with a type, and then it is the type that matters.
        if not symbol.definition or scope.kind == "type":
            symbol.definition = scope
    for dummy in scope.dummies:
        scope.get_or_add_symbol(dummy)
    if header and scope.kind in ("associate", "select") and "(" in header.words:
        for start, _ in header.split_arguments(header.words.index("(")):
            if header.get_word(start + 1) == "=>":
                scope.get_or_add_symbol(header.words[start])
    return scope


def read_scopes(statements: Iterable[Statement]) -> tuple[Scope, dict[Statement, Scope]]:
    """Returns the file's scope, and each statement's. A header belongs to the enclosing scope."""
    current = file = Scope("file")
    owners = {}
    for statement in statements:
        is_plain = bool(statement.sentinel) or statement.is_assignment
        ends = not is_plain and _is_ending(statement)
        opened = None if is_plain or ends else _read_opened_scope(statement, current)
        starts_unit = opened is not None and opened.kind in _PROGRAM_UNITS
        if current is file and not starts_unit and statement.sentinel in ("", "!$cuf"):
            current = _enter_scope(Scope("program", first=statement), file, None)
        owners[statement] = current
        current.statements.append(statement)
        if opened:
            current = _enter_scope(opened, current, statement)
        elif ends:
            current = current.parent or file
        elif not is_plain:
            _record_declarations(current, statement)
    return file, owners
