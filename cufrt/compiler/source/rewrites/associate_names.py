"""Expands the ASSOCIATE names of CUDA data, since flang treats such a name as host data.

The construct remains, and binds all that the selector evaluates on entry: its parent object and its
subscripts. A POINTER may be reassociated in the construct, so its name becomes a new pointer.
"""

import itertools
from dataclasses import dataclass, field, replace

from cufrt.compiler.source.designators import Part, read_designator
from cufrt.compiler.source.scopes import Scope
from cufrt.compiler.source.statements import Span, Statement
from cufrt.compiler.source.view import Source
from cufrt.errors import UnsupportedError

_HAS_KIND = ("integer", "real", "complex", "logical")


@dataclass
class _Range:
    """A section subscript. Each field is an expression whose value cannot change."""

    first: str
    last: str
    step: str

    def format_index(self, position: str) -> str:
        stride = "" if self.step == "1" else f" * {self.step}"
        return f"{self.first} + (({position}) - 1){stride}"

    def format_subscript(self, fields: list[str]) -> str:
        """Translates `fields`, a subscript of the associate name split at its colons."""
        if len(fields) == 1:
            return self.format_index(fields[0])
        first, last, step = [*fields, ""][:3]
        stride = self.step if not step else f"({step}) * {self.step}"
        lower = self.format_index(first) if first else self.first
        upper = self.format_index(last) if last else self.last
        return f"{lower}:{upper}" if stride == "1" else f"{lower}:{upper}:{stride}"


@dataclass
class _Selector:
    text: str
    """The selector without the subscripts of its last part."""
    subscripts: list[str | _Range] = field(default_factory=list)

    def format_designator(self, subscript_fields: list[list[str]] | None) -> str:
        if not self.subscripts:
            return self.text
        remaining = iter(subscript_fields or itertools.repeat(["", ""]))
        items = (
            s if isinstance(s, str) else s.format_subscript(next(remaining, [""]))
            for s in self.subscripts
        )
        return f"{self.text}({', '.join(items)})"


def _split_subscript(statement: Statement, span: Span) -> list[str]:
    """Returns the text of the subscript at `span`, split at its colons."""
    fields, start = [], span[0]
    for index in statement.walk_outside_brackets(*span):
        if statement.words[index] in (":", "::"):
            fields += [
                statement.get_text(start, index),
                *([""] if statement.words[index] == "::" else []),
            ]
            start = index + 1
    return [*fields, statement.get_text(start, span[1])]


class _Construct:
    def __init__(self, source: Source, scope: Scope, header: Statement) -> None:
        self.source, self.scope, self.header = source, scope, header
        self._associations: list[str] = []
        self._pointers: list[tuple[str, str]] = []

    def _bind_selector(self, selector: str) -> str:
        name = f"cufrt_held_{self.source.get_position(self.header)}_{len(self._associations)}"
        self._associations.append(f"{name} => {selector}")
        return name

    def _bind_value(self, expression: str) -> str:
        return expression if expression.isdigit() else self._bind_selector(f"({expression})")

    def _bind_subscript(self, array: str, axis: int, span: Span) -> str | _Range:
        fields = _split_subscript(self.header, span)
        if len(fields) == 1:
            return self._bind_value(fields[0])
        first, last, step = [*fields, ""][:3]
        return _Range(
            self._bind_value(first or f"lbound({array}, {axis})"),
            self._bind_value(last or f"ubound({array}, {axis})"),
            self._bind_value(step or "1"),
        )

    def _read_selector(self, parts: list[Part], first_cuda: int) -> _Selector:
        header, start = self.header, parts[0].name
        selector = _Selector(
            self._bind_selector(header.get_text(start, parts[first_cuda - 1].end))
            if first_cuda
            else ""
        )
        for part in parts[first_cuda:]:
            if any(isinstance(subscript, _Range) for subscript in selector.subscripts):
                raise UnsupportedError(
                    header.location,
                    f"unsupported ASSOCIATE selector `{header.get_text(start, parts[-1].end)}`: "
                    "it selects a component of a section of CUDA data; associate the section alone",
                )
            outer = selector.format_designator(None) + "%" if selector.text else ""
            array = header.get_text(start, part.name + 1)
            subscripts = [
                self._bind_subscript(array, axis, span)
                for axis, span in enumerate(part.subscripts, 1)
            ]
            selector = _Selector(outer + header.words[part.name], subscripts)
        return selector

    def _declare_pointer(self, name: str, parts: list[Part], text: str) -> bool:
        last = parts[-1].symbol
        if not last or "pointer" not in last.attributes or last.type_keyword not in _HAS_KIND:
            return False
        ranges = [
            span for span in parts[-1].subscripts if len(_split_subscript(self.header, span)) > 1
        ]
        rank = len(ranges) if parts[-1].subscripts else last.rank
        shape = f"({', '.join([':'] * rank)})" if rank else ""
        whole = self.header.get_text(parts[0].name, parts[-1].name + 1)
        pointer = f"cufrt_{name}_{self.source.get_position(self.header)}"
        declaration = f"{last.type_keyword}(kind({whole})), device, pointer :: {pointer}{shape}"
        self.scope.symbols[pointer] = replace(last, name=pointer, rank=rank)
        self._pointers.append((declaration, f"{pointer} => {text}"))
        self._replace_uses(name, _Selector(pointer))
        return True

    def _replace_uses(self, name: str, selector: _Selector) -> None:
        symbol = self.scope.symbols[name]
        for inner in self.scope.walk_scopes():
            if self.source.lookup_symbol(inner, name) is not symbol:
                continue
            for statement in inner.statements:
                for index in statement.find_references(name):
                    is_new_name = statement.get_word(index + 1) == "=>" and statement.get_word(
                        index - 1
                    ) in ("(", ",")
                    if (
                        not is_new_name
                        and not (index == 0 and statement.start)
                        and statement.get_word(0) != "end"
                    ):
                        _replace_reference(statement, index, selector)

    def _rewrite_header(self) -> None:
        header, end = self.header, self.scope.statements[-1]
        opening = header.words.index("(")
        header.replace_tokens(
            opening, None, f"({', '.join(self._associations or ['cufrt_nothing => 0'])})"
        )
        if self._pointers:
            for text in ["block", *(d for d, _ in self._pointers), *(a for _, a in self._pointers)]:
                header.add_before(text)
            end.add_after("end block")

    def rewrite_construct(self) -> None:
        header, is_changed = self.header, False
        for start, end in header.split_arguments(header.words.index("(")):
            parts = read_designator(self.source, header, (start + 2, end))
            cuda_parts = [
                n for n, part in enumerate(parts) if part.symbol and part.symbol.cuda_attribute
            ]
            name = header.words[start]
            if not cuda_parts:
                self._associations.append(header.get_text(start, end))
                continue
            is_changed = True
            if not self._declare_pointer(name, parts, header.get_text(start + 2, end)):
                self._replace_uses(name, self._read_selector(parts, cuda_parts[0]))
        if is_changed:
            self._rewrite_header()


def _replace_reference(statement: Statement, index: int, selector: _Selector) -> None:
    has_ranges = any(isinstance(subscript, _Range) for subscript in selector.subscripts)
    if statement.get_word(index + 1) == "(" and has_ranges:
        subscript_fields = [
            _split_subscript(statement, span) for span in statement.split_arguments(index + 1)
        ]
        statement.replace_tokens(
            index,
            statement.find_closing_bracket(index + 1) + 1,
            selector.format_designator(subscript_fields),
        )
    else:
        statement.replace_tokens(index, index + 1, selector.format_designator(None))


def rewrite_associate_names(source: Source) -> None:
    if source.may_contain("associate"):
        for scope in list(source.file_scope.walk_scopes()):
            if scope.kind == "associate" and scope.header and not scope.is_device_code:
                _Construct(source, scope, scope.header).rewrite_construct()
