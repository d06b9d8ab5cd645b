"""Decodes an instruction's modifiers, and translates its operands to C."""

from emulator.ptx.syntax import Group, Instruction, Name, Number, Operand, PtxError
from emulator.translator.symbols import Callee, CallParameter, MemorySymbol, Register, Scope
from emulator.translator.types import Type


class Decoder:
    """Decodes one instruction for its translation function.

    The function consumes each modifier that it implements. An unconsumed modifier is an error, so
    none is silently ignored.
    """

    def __init__(self, instruction: Instruction, scope: Scope) -> None:
        self.instruction = instruction
        self.opcode = instruction.opcode
        self.line = instruction.line
        self.scope = scope
        self.unconsumed_modifiers = list(instruction.modifiers)

    def accept_modifier(self, *choices: str) -> str | None:
        """Consumes and returns the first modifier that is in `choices`, or returns None."""
        for modifier in self.unconsumed_modifiers:
            if modifier in choices:
                self.unconsumed_modifiers.remove(modifier)
                return modifier
        return None

    def require_modifier(self, *choices: str) -> str:
        modifier = self.accept_modifier(*choices)
        if modifier is None:
            raise PtxError(f"expected one of .{', .'.join(choices)}")
        return modifier

    def require_type(self, *choices: str) -> Type:
        return Type.parse(self.require_modifier(*choices))

    def require_operands(self, count: int) -> list[Operand]:
        if (actual_count := len(self.instruction.operands)) != count:
            raise PtxError(f"operand count is {actual_count}, expected {count}")
        return self.instruction.operands

    def read_operands(self, *types: Type) -> list:
        """Returns the result operand, then the C expression of each source, read as `types`."""
        result, *sources = self.require_operands(1 + len(types))
        return [result, *map(self.read_operand, sources, types, strict=True)]

    def read_bits(self, operand: Operand) -> str:
        """Returns the C expression for the raw bits of a register, literal or symbol address."""
        if isinstance(operand, Number):
            return f"{operand.value % 2**64:#x}ull"
        if not isinstance(operand, Name):
            raise PtxError(f"expected a register, symbol or literal, got {operand}")
        match self.scope[operand.text]:
            case Register(value) | MemorySymbol(address=value) | Callee(address=value):
                pass
            case CallParameter(local_address=value) if value:
                pass
            case _:
                raise PtxError(f"`{operand.text}` has no value")
        if operand.is_negated:
            return f"(!{value})"
        return f"({value} + {operand.offset}ll)" if operand.offset else str(value)

    def read_operand(self, operand: Operand, type_: Type, flush: bool = False) -> str:
        if type_.is_float and isinstance(operand, Number) and operand.float_bits != type_.bits:
            raise PtxError(f"the literal {operand.value:#x} is not of type {type_}")
        return convert_from_bits(self.read_bits(operand), type_, flush)

    def write_result(self, operand: Operand, type_: Type, value: str, flush: bool = False) -> str:
        """Returns C that assigns `value` to the register `operand`, extended as a `type_`."""
        if operand == Name("_"):
            return ""
        register = self.scope[operand.text] if isinstance(operand, Name) else None
        if not isinstance(register, Register):
            raise PtxError(f"expected a register as the result, got {operand}")
        return f"{register.value} = {convert_to_bits(value, type_, flush)};"


def convert_from_bits(bits: str, type_: Type, flush: bool = False) -> str:
    if not type_.is_float:
        return f"(({type_.c_type}){bits})"
    return f"{type_}_from_bits({type_}_flush({bits}))" if flush else f"{type_}_from_bits({bits})"


def convert_to_bits(value: str, type_: Type, flush: bool = False) -> str:
    if not type_.is_float:
        return f"({type_.c_type})({value})"
    return f"{type_}_flush({type_}_to_bits({value}))" if flush else f"{type_}_to_bits({value})"


def list_items(operand: Operand) -> list[Operand]:
    return operand.items if isinstance(operand, Group) else [operand]


def split_results(operand: Operand) -> tuple[Operand, Operand]:
    """Splits the result pair `a|b`. An omitted `b` becomes the sink `_`, which discards values."""
    first, *rest = list_items(operand)
    return first, rest[0] if rest else Name("_")
