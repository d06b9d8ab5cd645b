"""The descriptors in the LLVM IR of any flang. It relies only on the runtime's entry points and
on a descriptor's layout, which change far more rarely than flang's own IR."""

from collections.abc import Iterator
from pathlib import Path

from cufrt.compiler.flang import names
from cufrt.compiler.ir.llvm_addresses import Address, AddressFlow
from cufrt.compiler.ir.llvm_text import Function, Instruction, LlvmModule
from cufrt.compiler.ir.syntax import Location
from cufrt.compiler.placement.sites import Site
from cufrt.errors import BuildError
from cufrt.policy import Decision, DescriptorFacts
from cufrt.unit_table import Role

_AFTER_BASE_ADDRESS = ", i64, i32, i8, i8, i8, i8"
_VERSIONS = {f"i32 {version}" for version in names.DESCRIPTOR_VERSIONS}
_LAUNCH = f"{names.CUDA_RUNTIME}Launch"
_ALLOCATES = (*names.CUDA_ALLOCATES, names.ALLOCATABLE_ALLOCATE, names.POINTER_ALLOCATE)


def _is_storage(instruction: Instruction) -> bool:
    return instruction.opcode == "alloca" or instruction.callee in names.DESCRIPTOR_ALLOCATORS


def _has_descriptor_type(slot: Instruction) -> bool:
    return slot.operands[0].startswith(f"{{ ptr{_AFTER_BASE_ADDRESS}")


def _get_whole_storage(addresses: set[Address]) -> set[Instruction]:
    return {address.storage for address in addresses if not address.part}


class _Uses:
    """Classifies the storage of a module by how it is used."""

    def __init__(self, module: LlvmModule, path: Path) -> None:
        self._flow = AddressFlow(module, _is_storage)
        self.launched: set[Instruction] = set()
        self.freed: set[Instruction] = set()
        self.variables: set[Instruction] = set()
        self.versioned: set[Instruction] = set()
        """An optimiser may take a slot's type away, but not the version that is stored in it."""
        self.parameter_blocks: set[Instruction] = set()
        for function in module.functions.values():
            for instruction in function.instructions:
                self._record_uses(function, instruction, path)

    def _record_uses(self, function: Function, instruction: Instruction, path: Path) -> None:
        def get_operand_addresses(index: int) -> set[Address]:
            return self._flow.get_addresses(function, instruction.get_operand_value(index))

        callee = instruction.callee
        if callee in names.DESCRIPTOR_FREES:
            self.freed |= _get_whole_storage(get_operand_addresses(0))
        elif callee.startswith(_ALLOCATES):
            self.variables |= _get_whole_storage(get_operand_addresses(0))
        elif callee.startswith(_LAUNCH):
            # As for cudaLaunchKernel, the last but one is a list of the parameters' addresses.
            if not all(argument.startswith("ptr") for argument in instruction.operands[-2:]):
                raise BuildError(
                    f"{path}:{instruction.line}: {callee} does not take the arguments that cufrt "
                    "knows"
                )
            parameters = self._flow.get_addresses_stored_in(get_operand_addresses(-2))
            self.parameter_blocks |= {address.storage for address in parameters}
            self.launched |= _get_whole_storage(self._flow.get_addresses_stored_in(parameters))
        elif instruction.opcode == "store" and instruction.operands[0] in _VERSIONS:
            self.versioned |= {a.storage for a in get_operand_addresses(1) if a.part == ("16",)}

    def is_descriptor(self, storage: Instruction) -> bool:
        if storage.opcode != "alloca":
            return True
        is_typed = _has_descriptor_type(storage) and storage not in self.parameter_blocks
        return is_typed or (storage in self.versioned and storage.operands[0].endswith("x i8]"))


def _get_location(module: LlvmModule, storage: Instruction, path: Path) -> Location:
    """Returns the source location of `storage`, or its line in the IR if that is unknown."""
    if found := module.get_source_location(storage):
        return found
    if storage.callee and len(storage.operands) == 3:
        file, line = module.strings.get(storage.get_operand_value(1)), storage.get_operand_value(2)
        if file and line.isdecimal() and line != "0":
            return Location(file, int(line))
    return Location(str(path.absolute()), storage.line)


def _get_source_name(symbol: str) -> str:
    """Also removes the underscore that flang appends to an external procedure's symbol."""
    return names.get_source_name(symbol) if symbol.startswith("_Q") else symbol.removesuffix("_")


def _create_site(location: Location, symbol: str, storage: Instruction, uses: _Uses) -> Site:
    is_main, is_launched = symbol in (names.MAIN_PROGRAM, "main"), storage in uses.launched
    facts = DescriptorFacts(
        file=location.file,
        line=location.line,
        column=location.column,
        procedure="main" if is_main else _get_source_name(symbol),
        operation="",
        launched=is_launched,
    )
    placement, is_freed = (
        "stack" if storage.opcode == "alloca" else "managed",
        storage in uses.freed,
    )
    reason = "a launch receives it" if is_launched else "no launch receives it"
    if placement == "managed":
        reason += "; it is freed" if is_freed else "; it is never freed"
    decision = Decision("managed" if is_launched else placement, reason)
    role = Role.KEPT if is_main and storage in uses.variables else Role.OTHER
    return Site("descriptor", facts, decision, placement, role, freed_by_compiler=is_freed)


def find_emitted_descriptors(module: LlvmModule, path: Path) -> Iterator[Site]:
    try:
        uses = _Uses(module, path)
    except IndexError:
        raise BuildError(f"{path}: an instruction lacks an operand") from None
    for function in module.functions.values():
        for storage in filter(_is_storage, function.instructions):
            if uses.is_descriptor(storage):
                symbol = module.get_source_function(storage) or function.symbol
                yield _create_site(_get_location(module, storage, path), symbol, storage, uses)
