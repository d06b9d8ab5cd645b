"""A points-to analysis of selected storage in a module of LLVM IR."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cufrt.compiler.ir.llvm_text import CALLS, JOINS, Function, Instruction, LlvmModule

_RESULT = "the function's result"


class Address(NamedTuple):
    storage: Instruction
    part: tuple[str, ...] = ()
    """The indices that select a part of `storage`; empty for its start."""


_SOME_PART = ("?",)


def _select_part(address: Address, selection: Instruction) -> Address:
    indices = tuple(selection.get_operand_value(n) for n in range(2, len(selection.operands)))
    if all(index == "0" for index in indices):
        return address
    # One step is as deep as flang goes to reach a stored address, and a loop could go on for ever.
    return Address(address.storage, _SOME_PART if address.part else indices)


class AddressFlow:
    """The addresses that each value may hold on any path, including across calls in the module."""

    def __init__(self, module: LlvmModule, is_storage: Callable[[Instruction], bool]) -> None:
        self._module, self._is_storage = module, is_storage
        self._values: dict[tuple[Function, str], set[Address]] = defaultdict(set)
        self._memory: dict[Instruction, dict[tuple[str, ...], set[Address]]] = defaultdict(dict)
        self._has_grown = True
        while self._has_grown:
            self._has_grown = False
            for function in module.functions.values():
                for instruction in function.instructions:
                    self._propagate_instruction(function, instruction)

    def get_addresses(self, function: Function, value: str) -> set[Address]:
        return self._values.get((function, value), set())

    def get_addresses_stored_in(self, addresses: Iterable[Address]) -> set[Address]:
        """Returns the addresses stored in any part of the storage that `addresses` point into."""
        parts = (self._memory[address.storage].values() for address in addresses)
        return {address for contents in parts for stored in contents for address in stored}

    def _merge_addresses(self, known: set[Address], additions: Iterable[Address]) -> None:
        before = len(known)
        known.update(additions)
        self._has_grown |= len(known) > before

    def _get_stored_addresses(self, address: Address) -> set[Address]:
        return self._memory[address.storage].setdefault(address.part, set())

    def _propagate_instruction(self, function: Function, instruction: Instruction) -> None:
        def get_operand_addresses(index: int) -> set[Address]:
            return self.get_addresses(function, instruction.get_operand_value(index))

        opcode, result = instruction.opcode, instruction.result
        found: list[Address] = []
        if self._is_storage(instruction):
            found = [Address(instruction)]
        elif opcode in JOINS:
            found = [
                a
                for name in instruction.list_local_names()
                for a in self.get_addresses(function, name)
            ]
        elif opcode == "getelementptr":
            found = [_select_part(address, instruction) for address in get_operand_addresses(1)]
        elif opcode == "load":
            found = [
                stored
                for address in get_operand_addresses(1)
                for stored in self._get_stored_addresses(address)
            ]
        elif opcode == "store":
            for address in get_operand_addresses(1) if get_operand_addresses(0) else ():
                self._merge_addresses(self._get_stored_addresses(address), get_operand_addresses(0))
        elif opcode == "ret":
            result, found = _RESULT, list(get_operand_addresses(0))
        elif opcode in CALLS and (callee := self._module.functions.get(instruction.callee)):
            for index, parameter in enumerate(callee.parameters[: len(instruction.operands)]):
                self._merge_addresses(self._values[callee, parameter], get_operand_addresses(index))
            found = list(self.get_addresses(callee, _RESULT))
        if found and result:
            self._merge_addresses(self._values[function, result], found)
