"""Translates one instruction into one line of C.

Each file here has a table `INSTRUCTIONS`, from an opcode to a function that takes a `Decoder` and
returns C. To add an instruction, add it to one of them."""

from dataclasses import replace

from emulator.ptx.syntax import Group, Instruction, Name, PtxError
from emulator.translator.decoder import Decoder
from emulator.translator.instructions import (
    atomics,
    bits,
    collectives,
    comparisons,
    control,
    conversions,
    floats,
    integers,
    memory,
)
from emulator.translator.symbols import Register, Scope
from emulator.translator.types import FLOATS, U32

_FAMILIES = (atomics, bits, comparisons, control, conversions, collectives, integers, memory)
_INSTRUCTIONS = {
    opcode: translate for family in _FAMILIES for opcode, translate in family.INSTRUCTIONS.items()
}
_PACKED_TYPES = ("f16x2", "bf16x2", "s16x2", "u16x2")


def _translate_scalar(instruction: Instruction, scope: Scope) -> str:
    translate = _INSTRUCTIONS.get(instruction.opcode)
    # Floats share opcodes such as `add` with integers.
    if set(instruction.modifiers) & set(FLOATS):
        translate = floats.INSTRUCTIONS.get(instruction.opcode, translate)
    if translate is None:
        raise PtxError("unsupported instruction")
    decoder = Decoder(instruction, scope)
    code = translate(decoder)
    if decoder.unconsumed_modifiers:
        raise PtxError(f"unsupported modifier .{decoder.unconsumed_modifiers[0]}")
    return code


def _translate_packed(instruction: Instruction, outer: Scope) -> str:
    """Translates a packed instruction, such as `add.f16x2`, as one scalar instruction per half."""
    decoder, scope = Decoder(instruction, outer), outer.new_child()
    result, *sources = instruction.operands
    modifiers = [modifier.removesuffix("x2") for modifier in instruction.modifiers]
    code = "u16 halves[2];"
    for half in (0, 1):
        scope["half of result"] = Register(f"halves[{half}]")
        operands = [result.items[half] if isinstance(result, Group) else Name("half of result")]
        for number, source in enumerate(sources):
            scope[f"half of {number}"] = Register(
                f"(u16)({decoder.read_bits(source)} >> {16 * half})"
            )
            operands.append(Name(f"half of {number}"))
        if instruction.opcode == "cvt":  # takes two scalar floats, upper half first
            operands[1:] = [sources[1 - half]]
        scalar = replace(instruction, modifiers=modifiers, operands=operands)
        code += f" {{ {_translate_scalar(scalar, scope)} }}"
    if isinstance(result, Group):
        return code
    return code + decoder.write_result(result, U32, "(u32)halves[1] << 16 | halves[0]")


def translate_instruction(instruction: Instruction, scope: Scope) -> str:
    is_packed = set(instruction.modifiers) & set(_PACKED_TYPES)
    try:
        if is_packed and instruction.opcode not in atomics.INSTRUCTIONS:
            code = f"{{ {_translate_packed(instruction, scope)} }}"
        else:
            code = f"{{ {_translate_scalar(instruction, scope)} }}"
        if instruction.guard:
            code = f"if ({Decoder(instruction, scope).read_bits(instruction.guard)}) {code}"
    except PtxError as error:
        raise PtxError(f"PTX line {instruction.line}: `{instruction}`: {error}") from None
    return f"{code} /* {instruction.line}: {instruction} */"
