"""A module: its symbols, and the signatures of its functions."""

from collections.abc import Iterable, Iterator, Sequence

from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Included, Operation, read_module

FUNCTIONS = ("func.func", "llvm.func")


class Module:
    def __init__(self, text: str) -> None:
        self.root = read_module(text)
        self.symbols = {operation.symbol: operation for operation in self.root.entry}
        self.strings: dict[str, str] = {}
        """The symbol of each string constant that a builder has added."""

    def __iter__(self) -> Iterator[Operation]:
        return iter(self.root.entry)

    def format_text(self) -> str:
        return self.root.format_text() + "\n"

    def format_subset(self, operations: Iterable[Operation]) -> str:
        """Returns the text of a module with this one's attributes and only `operations`."""
        copy = self.create_empty_copy()
        copy.root.entry.insert_operation(
            Included("\n".join(op.format_text("  ") for op in operations))
        )
        return copy.format_text()

    def create_empty_copy(self) -> Module:
        """Returns a module with the same target and options, and no operations."""
        copy = Module('"builtin.module"() ({\n}) : () -> ()')
        copy.root.edit_details().attributes = dict(self.root.details.attributes)
        copy.root.location_text = self.root.location_text
        return copy

    def list_functions(self) -> list[Operation]:
        """Returns the functions that have a body."""
        return [op for op in self if op.name in FUNCTIONS and op.has_body]

    def walk_operations(self, *names: str) -> list[Operation]:
        """Returns the operations with `names` in all functions."""
        return [
            found
            for function in self.list_functions()
            for found in function.walk_operations(*names)
        ]

    def find_calls_to(self, *callees: str) -> list[Operation]:
        return [
            call
            for function in self.list_functions()
            if function.may_contain(*callees)
            for call in function.walk_operations("fir.call", "llvm.call")
            if call.callee in callees
        ]

    def add_operation(self, operation: Operation) -> Operation:
        self.symbols[operation.symbol] = self.root.entry.insert_operation(operation)
        return operation

    def add_symbol(self, name: str, symbol: str, **properties: str) -> Operation:
        """Adds a function or a global without a body. `name` is the name of the operation."""
        operation = Operation.create_operation(
            name, properties={"sym_name": syntax.quote_string(symbol), **properties}
        )
        operation.make_declaration()
        return self.add_operation(operation)

    def remove_operation(self, operation: Operation) -> None:
        if self.symbols.get(operation.symbol) is operation:
            del self.symbols[operation.symbol]
        operation.remove_from_parent()

    def include_prelude(self, text: str) -> None:
        """Adds the prelude `text`. Its definitions replace this module's declarations of them."""
        for symbol in syntax.find_defined_symbols(text) & self.symbols.keys():
            self.remove_operation(self.symbols[symbol])
        self.root.entry.insert_operation(Included(text))


def get_signature(function: Operation) -> tuple[list[str], list[str]]:
    """The types of a `func.func`'s arguments and results."""
    return syntax.parse_function_type(function.get_attribute("function_type") or "")


def get_argument_attributes(function: Operation) -> list[dict[str, str]]:
    listed = syntax.split_list((function.get_attribute("arg_attrs") or "[]")[1:-1])
    return [syntax.parse_dictionary(entry) for entry in listed] or [
        {} for _ in get_signature(function)[0]
    ]


def set_argument_attributes(function: Operation, attributes: Sequence[dict[str, str]]) -> None:
    listed = syntax.format_attribute_list([syntax.format_dictionary(entry) for entry in attributes])
    function.set_attribute("arg_attrs", listed if any(attributes) else None)


def set_signature(
    function: Operation, inputs: Iterable[str], attributes: Sequence[dict[str, str]]
) -> None:
    function.set_attribute(
        "function_type", syntax.format_function_type(list(inputs), get_signature(function)[1])
    )
    set_argument_attributes(function, attributes)
