"""Operations, regions and uses. Types and attributes stay text, and the body of a top-level
operation stays unread, until something asks for them."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.syntax import Location
from cufrt.compiler.ir.types import Type, parse_type
from cufrt.errors import BuildError

MAX_NESTING_DEPTH = 250
MAX_MODULE_BYTES = 2 << 30

_OPERATION = re.compile(r' *(?:(%[^ :]+)(?::(\d+))? = )?"([^"]+)"\(([^)]*)\)')
_SYMBOL_NAME = re.compile(r'\bsym_name = ("(?:[^"\\]|\\.)*")')
_CALLEE = re.compile(r'\bcallee = (@"[^"]*"|@[\w$.]+)')
_value_numbers = itertools.count()


class Value:
    __slots__ = ("index", "name", "owner", "users")
    owner: Operation | Block
    index: int

    def __init__(self, name: str = "") -> None:
        self.name = name or f"%new{next(_value_numbers)}"
        self.users: list[Operation] = []

    @property
    def type(self) -> str:
        owner = self.owner
        return (owner.types if isinstance(owner, Block) else owner.result_types)[self.index]

    @property
    def parsed_type(self) -> Type:
        return parse_type(self.type)

    @property
    def producer(self) -> Operation | None:
        return self.owner if isinstance(self.owner, Operation) else None

    def match_producer(self, *names: str) -> Operation | None:
        """Returns the operation that defines this value if it has one of `names`; otherwise
        None."""
        owner = self.owner
        return owner if isinstance(owner, Operation) and owner.name in names else None

    def replace_with(self, other: Value, users: Iterable[Operation] | None = None) -> None:
        for user in list(self.users if users is None else users):
            for index, operand in enumerate(user.operands):
                if operand is self:
                    user.set_operand(index, other)


class Block:
    """A basic block. Its operations form a doubly linked list, so that edits take constant time."""

    __slots__ = ("arguments", "first", "label", "labels", "last", "parent", "types")

    def __init__(self, parent: Operation, label: str = "^entry") -> None:
        self.parent, self.label = parent, label
        self.labels: dict[str, Block] = {}
        self.arguments: list[Value] = []
        self.types: list[str] = []
        self.first: Operation | None = None
        self.last: Operation | None = None

    def add_argument(self, type_: str, value: Value | None = None) -> Value:
        value = value or Value()
        value.owner, value.index = self, len(self.arguments)
        self.arguments.append(value)
        self.types.append(type_)
        return value

    def __iter__(self) -> Iterator[Operation]:
        """Iterates over a snapshot of the operations, so the caller may edit the block."""
        operations, operation = [], self.first
        while operation:
            operations.append(operation)
            operation = operation.next
        return iter(operations)

    def insert_operation(self, operation: Operation, before: Operation | None = None) -> Operation:
        operation.block, operation.next = self, before
        operation.previous = before.previous if before else self.last
        if operation.previous:
            operation.previous.next = operation
        else:
            self.first = operation
        if before:
            before.previous = operation
        else:
            self.last = operation
        return operation


@lru_cache(maxsize=4096)
def _split_details(text: str) -> tuple[str, dict[str, str], dict[str, str], list[str]]:
    """Parses the text after the operands. It is cached, since most operations share theirs."""
    at = syntax.find_group_end(text, 0) if text.startswith("[") else 0
    successors, properties, attributes = text[:at], {}, {}
    if text.startswith(" <{", at):
        end = syntax.find_group_end(text, at + 1)
        properties, at = syntax.parse_dictionary(text[at + 2 : end - 1]), end
    if text.startswith(" {", at):
        end = syntax.find_group_end(text, at + 1)
        attributes, at = syntax.parse_dictionary(text[at + 1 : end]), end
    result_types = syntax.parse_function_type(text[at + len(" : ") :])[1]
    return successors, properties, attributes, result_types


class Details:
    """The part of an operation's text that is split only on demand."""

    __slots__ = ("attributes", "properties", "result_types", "successors")

    def __init__(self, text: str) -> None:
        self.successors, properties, attributes, result_types = _split_details(text)
        self.properties, self.attributes = properties.copy(), attributes.copy()
        self.result_types = result_types.copy()


class Operation:
    __slots__ = (
        "_body", "_details", "_edited", "_head", "_regions", "_tail",
        "block", "location_text", "name", "next", "operands", "previous", "results",
    )  # fmt: skip
    block: Block
    next: Operation | None
    previous: Operation | None

    def __init__(self, name: str, operands: Sequence[Value], head: str) -> None:
        self.name, self.operands = name, list(operands)
        self.results: list[Value] = []
        self._head, self._tail, self.location_text = head, "", ""
        self._body: str | None = None
        self._regions: list[list[Block]] = []
        self._details: Details | None = None
        self._edited = False
        for operand in operands:
            operand.users.append(self)

    @classmethod
    def create_operation(
        cls,
        name: str,
        operands: Sequence[Value] = (),
        result_types: Sequence[str] = (),
        properties: dict[str, str] | None = None,
        location: str = "",
    ) -> Operation:
        operation = cls(name, operands, " : () -> ()")
        operation.location_text = location
        details = operation.edit_details()
        details.properties, details.result_types = dict(properties or {}), list(result_types)
        group = f"%new{next(_value_numbers)}"
        has_many_results = len(result_types) > 1
        for index in range(len(result_types)):
            operation._add_result(Value(f"{group}#{index}" if has_many_results else group))
        return operation

    def _add_result(self, value: Value) -> None:
        value.owner, value.index = self, len(self.results)
        self.results.append(value)

    def _set_tail(self, text: str) -> None:
        text = text.rstrip()
        start = text.rfind(" loc(")
        self._tail, self.location_text = (
            (text, "") if start < 0 else (text[:start], text[start + 1 :])
        )

    @property
    def details(self) -> Details:
        if self._details is None:
            self._details = Details(self._head + self._tail)
        return self._details

    def edit_details(self) -> Details:
        """Returns the details for modification, and marks the operation's text as out of date."""
        self._edited = True
        return self.details

    def get_attribute(self, name: str) -> str | None:
        """Returns the text of a property or attribute; empty for a unit attribute, None if
        absent."""
        if not self._edited and name not in self._head and name not in self._tail:
            return None
        return self.details.properties.get(name, self.details.attributes.get(name))

    def get_string(self, name: str) -> str:
        return syntax.unquote_string(self.get_attribute(name) or '""')

    def get_enum(self, name: str) -> str | None:
        text = self.get_attribute(name)
        return syntax.parse_enum_value(text) if text else None

    def has_attribute(self, name: str) -> bool:
        return self.get_attribute(name) is not None

    def get_integers(self, name: str) -> list[int]:
        return syntax.parse_integers(self.get_attribute(name) or "")

    def get_flags(self, name: str) -> frozenset[str]:
        return frozenset(syntax.parse_enum_flags(self.get_attribute(name) or ""))

    def get_type_attribute(self, name: str) -> Type:
        return parse_type(self.get_attribute(name) or "")

    def list_attribute_names(self) -> list[str]:
        return list(self.details.attributes)

    def find_referenced_symbols(self) -> frozenset[str]:
        """Returns the symbols that this operation, or any nested in it, references."""
        return frozenset(syntax.find_symbols(self.format_text()))

    def is_same_kind_as(self, other: Operation) -> bool:
        """True if `other` differs from this operation at most in its operands and its location."""
        details, other_details = self.details, other.details
        return (self.name, details.properties, details.attributes, details.result_types) == (
            other.name,
            other_details.properties,
            other_details.attributes,
            other_details.result_types,
        )

    @property
    def successors(self) -> list[Block]:
        labels = syntax.split_list(self.details.successors[1:-1])
        if not labels:
            return []
        return [self.parent._find_block_by_label(label, sibling=self.block) for label in labels]

    def _find_block_by_label(self, label: str, sibling: Block) -> Block:
        """Each block caches the labels of its region, so that a long function takes linear time."""
        found = sibling.labels.get(label)
        if found is None or found.label != label or found.parent is not self:
            region = next(region for region in self.regions if sibling in region)
            labels = {block.label: block for block in region}
            for block in region:
                block.labels = labels
            found = labels[label]
        return found

    def set_successors(self, *blocks: Block) -> None:
        self.edit_details().successors = f"[{', '.join(block.label for block in blocks)}]"

    def get_symbol_reference(self, name: str) -> str:
        return syntax.parse_symbol_name(self.get_attribute(name) or "")

    def set_attribute(self, name: str, text: str | None) -> None:
        """Sets an entry, or removes it if `text` is None. A new one is a property unless `name` has
        a dialect prefix."""
        details = self.edit_details()
        is_attribute = name in details.attributes or "." in name
        entries = details.attributes if is_attribute else details.properties
        if text is None:
            entries.pop(name, None)
        else:
            entries[name] = text

    @property
    def symbol(self) -> str:
        if self._edited:
            return self.get_string("sym_name")
        found = _SYMBOL_NAME.search(self._head) or _SYMBOL_NAME.search(self._tail)
        return syntax.unquote_string(found[1]) if found else ""

    @property
    def callee(self) -> str:
        if self._edited:
            return self.get_symbol_reference("callee")
        found = _CALLEE.search(self._tail or self._head)
        return syntax.parse_symbol_name(found[1]) if found else ""

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def result_types(self) -> list[str]:
        return self.details.result_types

    @property
    def location(self) -> Location:
        return syntax.parse_location(self.location_text)

    def get_segments(self) -> list[list[Value]]:
        """Returns the operands in the groups that `operandSegmentSizes` defines."""
        remaining = iter(self.operands)
        sizes = syntax.parse_integers(self.get_attribute("operandSegmentSizes") or "")
        return [list(itertools.islice(remaining, size)) for size in sizes]

    def set_operands(self, values: Sequence[Value]) -> None:
        self.edit_details()
        for operand in self.operands:
            operand.users.remove(self)
        self.operands = list(values)
        for operand in values:
            operand.users.append(self)

    def set_operand(self, index: int, value: Value) -> None:
        """If `value` has a different type than the old operand, the caller must mark the edit."""
        self.operands[index].users.remove(self)
        self.operands[index] = value
        value.users.append(self)

    @property
    def regions(self) -> list[list[Block]]:
        if self._body is not None:
            body, self._body = self._body, None
            _read_regions(self, body)
        return self._regions

    @property
    def has_body(self) -> bool:
        return bool(self._body) if self._body is not None else any(self._regions)

    @property
    def entry(self) -> Block:
        return self.regions[0][0]

    @property
    def parent(self) -> Operation:
        return self.block.parent

    def walk_ancestors(self) -> Iterator[Operation]:
        operation = self
        while hasattr(operation, "block"):
            operation = operation.parent
            yield operation

    def is_within(self, outer: Operation) -> bool:
        return any(ancestor is outer for ancestor in self.walk_ancestors())

    def add_region(self, blocks: Sequence[Block] | None = None) -> Block:
        """Appends a region of `blocks`, or of one new block, and returns its first block."""
        self.regions.append([Block(self)] if blocks is None else list(blocks))
        for block in self.regions[-1]:
            block.parent = self
        return self.regions[-1][0]

    def clear_body(self) -> None:
        self._body, self._regions = None, []

    def make_declaration(self) -> None:
        """Leaves a function or a global with one empty region."""
        self._body, self._regions = None, [[]]

    def walk_operations(self, *names: str) -> list[Operation]:
        """Returns the nested operations in program order: all, or only those with `names`."""
        if names and self._body is not None and not any(f'"{n}"' in self._body for n in names):
            return []
        found: list[Operation] = []
        self._collect_operations(found, frozenset(names))
        return found

    def _collect_operations(self, found: list[Operation], names: frozenset[str]) -> None:
        for region in self.regions:
            for block in region:
                operation = block.first
                while operation:
                    if not names or operation.name in names:
                        found.append(operation)
                    if operation._regions or operation._body:
                        operation._collect_operations(found, names)
                    operation = operation.next

    def may_contain(self, *words: str) -> bool:
        """False only if no operation, type or attribute in the body contains any of `words`."""
        return self._body is None or any(word in self._body for word in words)

    def has_more_operations_than(self, count: int, *names: str) -> bool:
        """True if the body has more than `count` operations with `names`. It does not parse the
        body."""
        if self._body is None:
            return len(self.walk_operations(*names)) > count
        return sum(self._body.count(f'"{name}"') for name in names) > count

    def break_reference_cycles(self) -> None:
        """Irreversibly empties this operation and all nested ones, which frees them at once.
        Python's garbage collector would take a quarter of the run time to find their cycles."""
        for region in self._regions:
            for block in region:
                for operation in block:
                    if operation._regions:
                        operation.break_reference_cycles()
                    operation.operands, operation.results = [], []
                    operation.next = operation.previous = None
                block.first = block.last = None
                block.arguments, block.labels = [], {}
        self._regions = []

    def remove_from_parent(self) -> Operation:
        if self.previous:
            self.previous.next = self.next
        else:
            self.block.first = self.next
        if self.next:
            self.next.previous = self.previous
        else:
            self.block.last = self.previous
        return self

    def erase_from_parent(self) -> None:
        self.remove_from_parent()
        for operation in [self, *(self.walk_operations() if self._regions else ())]:
            for operand in operation.operands:
                operand.users.remove(operation)
            operation.operands = []

    def replace_with(self, *values: Value) -> None:
        for old, new in zip(self.results, values, strict=True):
            old.replace_with(new)
        self.erase_from_parent()

    def clone_isolated(self) -> Operation:
        """Returns a detached copy. The operation must use no value that is defined outside it."""
        return next(
            iter(
                read_module(
                    '"builtin.module"() ({\n' + self.format_text("  ") + "\n}) : () -> ()"
                ).entry
            )
        ).remove_from_parent()

    def clone_with_operands(self, operands: Sequence[Value]) -> Operation:
        """Returns a detached copy with `operands`, and without regions."""
        details = self.details
        copy = Operation.create_operation(
            self.name, operands, details.result_types, details.properties, self.location_text
        )
        copy.details.attributes = dict(details.attributes)
        return copy

    def format_text(self, indent: str = "") -> str:
        lines: list[str] = []
        self._write_lines(lines, indent)
        return "\n".join(lines)

    def _write_lines(self, lines: list[str], indent: str) -> None:
        head, tail = self._head, self._tail
        if self._edited:
            details = self.details
            head, tail = details.successors, ""
            if details.properties:
                head += f" <{syntax.format_dictionary(details.properties)}>"
            if details.attributes:
                tail = f" {syntax.format_dictionary(details.attributes)}"
            inputs = [operand.type for operand in self.operands]
            tail += " : " + syntax.format_function_type(inputs, details.result_types)
        results = ""
        if self.results:
            group = self.results[0].name.partition("#")[0]
            results = f"{group}:{len(self.results)} = " if len(self.results) > 1 else f"{group} = "
        operands = ", ".join([operand.name for operand in self.operands])
        start = f'{indent}{results}"{self.name}"({operands}){head}'
        if self._body is None and not self._regions:
            lines.append(f"{start}{tail} {self.location_text}")
            return
        lines.append(start + " ({")
        if self._body:
            lines.append(self._body)
        for number, region in enumerate(self._regions):
            if number:
                lines.append(indent + "}, {")
            for block in region:
                pairs = zip(block.arguments, block.types, strict=True)
                arguments = ", ".join(f"{value.name}: {type_}" for value, type_ in pairs)
                lines.append(
                    f"{indent}{block.label}({arguments}):"
                    if arguments
                    else f"{indent}{block.label}:"
                )
                for operation in block:
                    operation._write_lines(lines, indent + "  ")
        lines.append(f"{indent}}}){tail} {self.location_text}")


class Included(Operation):
    """Top-level operations from a file in MLIR's custom form, which cufrt never reads."""

    __slots__ = ()

    def __init__(self, text: str) -> None:
        super().__init__("included", (), text)

    @property
    def symbol(self) -> str:
        return ""

    def _write_lines(self, lines: list[str], indent: str) -> None:
        lines.append(self._head)


class _Values(dict[str, Value]):
    """Values by name, created on first use: a use may be printed before the defining block."""

    def __missing__(self, name: str) -> Value:
        value = self[name] = Value(name)
        return value


def _read_operation(line: str, values: _Values) -> Operation:
    """Parses one operation. This runs for every line of IR, so it minimizes function calls."""
    found = _OPERATION.match(line)
    if not found:
        raise BuildError(f"cannot read this line of IR: {line.strip()[:200]}")
    group, count, name, operands = found.groups()
    operation = Operation(
        name, [*map(values.__getitem__, operands.split(", "))] if operands else (), ""
    )
    if count:
        for index in range(int(count)):
            operation._add_result(values[f"{group}#{index}"])
    elif group:
        result = values.get(group) or values.setdefault(group, Value(group))
        result.owner, result.index = operation, 0
        operation.results.append(result)
    start, location = found.end(), line.rfind(" loc(")
    if line.endswith(" ({"):
        operation._head = line[start : -len(" ({")]
        operation._regions.append([])
    elif location >= start:
        operation._tail, operation.location_text = line[start:location], line[location + 1 :]
    else:
        operation._tail = line[start:].rstrip()
    return operation


def _read_label(line: str, parent: Operation, values: _Values) -> Block:
    label = re.split("[(:]", line, maxsplit=1)[0]
    block = Block(parent, label)
    if line[len(label)] == "(":
        for argument in syntax.split_list(
            line[len(label) + 1 : syntax.find_group_end(line, len(label)) - 1]
        ):
            name, _, rest = argument.partition(": ")
            block.add_argument(rest.rpartition(" loc(")[0] or rest, values[name])
    return block


def _read_regions(top: Operation, body: str) -> None:
    values = _Values()
    top._regions = [[]]
    open_operations = [top]
    block: Block | None = None  # where the next operation goes; None at the start of a region
    for raw in body.split("\n") if body else ():
        line = raw.lstrip(" ")
        if line[0] not in "^}":
            if block is None:
                block = Block(open_operations[-1])
                block.parent._regions[-1].append(block)
            operation = block.insert_operation(_read_operation(line, values))
            if operation._regions:
                block = None
                open_operations.append(operation)
                if len(open_operations) > MAX_NESTING_DEPTH:
                    raise BuildError(f"constructs are nested more than {MAX_NESTING_DEPTH} deep")
        elif line[0] == "^":
            block = _read_label(line, open_operations[-1], values)
            block.parent._regions[-1].append(block)
        elif line == "}, {":
            block = None
            open_operations[-1]._regions.append([])
        else:
            closed = open_operations.pop()
            closed._set_tail(line[2:])
            block = closed.block


def read_module(text: str) -> Operation:
    """Reads what MLIR's tools print with `--mlir-print-op-generic --mlir-print-local-scope`."""
    if len(text) > MAX_MODULE_BYTES:
        raise BuildError(
            f"one file's IR is larger than {MAX_MODULE_BYTES >> 30} GiB: split the source"
        )

    def find_line_end(start: int) -> int:
        end = text.find("\n", start)
        return len(text) if end < 0 else end

    values = _Values()
    at = find_line_end(0)
    module = _read_operation(text[:at], values)
    module.clear_body()
    block = module.add_region()
    while not text.startswith("})", at + 1):
        start, at = at + 1, find_line_end(at + 1)
        if text.startswith("^", start):
            continue
        operation = block.insert_operation(_read_operation(text[start:at], values))
        if operation._regions:
            close = text.index("\n  })", at)
            operation._regions, operation._body = [], text[at + 1 : close]
            at = find_line_end(close + 1)
            operation._set_tail(text[close + len("\n  })") : at])
    module._set_tail(text[at + len("\n})") : find_line_end(at + 1)])
    return module
