"""Adds operations at one point of a module. It knows MLIR's own dialects, and none of flang's."""

from collections.abc import Sequence
from typing import Self

from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.ir.module import Module

INTEGER_COMPARISONS = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
REAL_COMPARISONS = ("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge",
                    "ult", "ule", "une", "uno", "true")  # fmt: skip


def get_predicate(compare: Operation) -> str:
    """The predicate of an `arith.cmpi` or `arith.cmpf`, such as `sgt`."""
    names = INTEGER_COMPARISONS if compare.name == "arith.cmpi" else REAL_COMPARISONS
    return names[compare.get_integers("predicate")[0]]


class Builder:
    """Inserts operations into `block`, in front of `before`, all with one source `location`."""

    def __init__(
        self, module: Module, block: Block, before: Operation | None, location: str
    ) -> None:
        self.module, self.block, self.before, self.location = module, block, before, location

    @classmethod
    def create_above(cls, module: Module, operation: Operation, location: str = "") -> Self:
        return cls(module, operation.block, operation, location or operation.location_text)

    @classmethod
    def create_below(cls, module: Module, operation: Operation, location: str = "") -> Self:
        return cls(module, operation.block, operation.next, location or operation.location_text)

    @classmethod
    def create_at_start(cls, module: Module, owner: Operation) -> Self:
        return cls(module, owner.entry, owner.entry.first, owner.location.text)

    @classmethod
    def create_in_new_body(
        cls, module: Module, owner: Operation, arguments: Sequence[str] = ()
    ) -> Self:
        """Replaces the body of the function or global `owner` with an empty one, and builds
        there."""
        owner.clear_body()
        entry = owner.add_region()
        for type_ in arguments:
            entry.add_argument(type_)
        return cls(module, entry, None, owner.location_text)

    def enter_block(self, block: Block, terminator: str) -> Self:
        """Ends the new `block` with `terminator`, and returns a builder in front of that."""
        end = block.insert_operation(Operation.create_operation(terminator, location=self.location))
        return type(self)(self.module, block, end, self.location)

    def insert_operation(self, operation: Operation) -> Operation:
        return self.block.insert_operation(operation, self.before)

    def add_operation(
        self,
        name: str,
        operands: Sequence[Value] = (),
        results: Sequence[str] = (),
        **properties: str,
    ) -> Operation:
        return self.insert_operation(
            Operation.create_operation(name, operands, results, properties, self.location)
        )

    def add_value(
        self, name: str, operands: Sequence[Value], type_: str, **properties: str
    ) -> Value:
        return self.add_operation(name, operands, [type_], **properties).result

    def constant(self, number: int | str, type_: str = "i32") -> Value:
        return self.add_value(
            "arith.constant", (), type_, value=syntax.format_typed_number(number, type_)
        )

    def index(self, number: int) -> Value:
        return self.constant(number, "index")

    def arith(self, name: str, left: Value, right: Value) -> Value:
        return self.add_value(f"arith.{name}", [left, right], left.type)

    def divide_up(self, count: Value, unit: Value) -> Value:
        """Divides non-negative values, rounding up. flang cannot lower `arith.ceildivsi`."""
        almost_unit = self.arith("subi", unit, self.constant(1, unit.type))
        return self.arith("divsi", self.arith("addi", count, almost_unit), unit)

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        is_real = left.parsed_type.kind == "real"
        number = (REAL_COMPARISONS if is_real else INTEGER_COMPARISONS).index(predicate)
        name = "arith.cmpf" if is_real else "arith.cmpi"
        return self.add_value(
            name, [left, right], "i1", predicate=syntax.format_typed_number(number, "i64")
        )

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.add_value("arith.select", [condition, if_true, if_false], if_true.type)

    def branch(self, target: Block) -> None:
        self.add_operation("cf.br").set_successors(target)

    def inline_region(self, blocks: Sequence[Block], terminators: Sequence[str]) -> None:
        """Inserts `blocks`, which have no arguments and may branch among themselves."""
        if len(blocks) == 1:
            for operation in blocks[0]:
                if operation.name not in terminators:
                    self.insert_operation(operation.remove_from_parent())
            return
        # Canonicalisation inlines this once the loops around it have become branches.
        self.add_operation("scf.execute_region").add_region(blocks)
        for block in blocks:
            if block.last and block.last.name in terminators:
                Builder.create_above(self.module, block.last).add_operation("scf.yield")
                block.last.erase_from_parent()
