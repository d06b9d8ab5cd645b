"""Integer arithmetic."""

from emulator.translator.decoder import Decoder
from emulator.translator.types import INTEGERS, SIGNED, Type

_UNARY = {"neg": "-{a}", "abs": "{a} < 0 ? -{a} : {a}"}
_BINARY = {
    "min": "{a} < {b} ? {a} : {b}",
    "max": "{a} > {b} ? {a} : {b}",
    "div": "divide({a}, {b})",
    "rem": "compute_remainder({a}, {b})",
}


def _translate_unary(decoder: Decoder) -> str:
    type_ = decoder.require_type(*SIGNED)
    result, a = decoder.read_operands(type_)
    return decoder.write_result(result, type_, _UNARY[decoder.opcode].format(a=a))


def _translate_binary(decoder: Decoder) -> str:
    type_ = decoder.require_type(*INTEGERS)
    result, a, b = decoder.read_operands(type_, type_)
    value = _BINARY[decoder.opcode].format(a=a, b=b)
    if decoder.opcode in ("min", "max") and decoder.accept_modifier("relu"):
        value = f"clamp({value}, 0, INT64_MAX)"
    return decoder.write_result(result, type_, value)


def _format_sum(decoder: Decoder, type_: Type, a: str, sign: str, b: str) -> str:
    """Returns C that assigns `a + b` or `a - b` to the result register.

    `addc`, `subc` and `madc` read the carry flag, and `.cc` writes it.
    """
    result = decoder.instruction.operands[0]
    carry_in = f" {sign} carry" if decoder.opcode in ("addc", "subc", "madc") else ""
    if decoder.accept_modifier("cc"):
        unsigned = type_.unsigned.c_type
        return (
            f"u128 sum = (u128)({unsigned})({a}) {sign} ({unsigned}){b}{carry_in};"
            f" carry = sum >> {type_.bits} & 1; {decoder.write_result(result, type_, 'sum')}"
        )
    if str(type_) == "s32" and decoder.accept_modifier("sat"):
        return decoder.write_result(result, type_, f"clamp((s128)({a}) {sign} {b}, {type_.limits})")
    return decoder.write_result(result, type_, f"({a}) {sign} {b}{carry_in}")


def _translate_add_or_sub(decoder: Decoder) -> str:
    type_ = decoder.require_type(*INTEGERS)
    _, a, b = decoder.read_operands(type_, type_)
    return _format_sum(decoder, type_, a, "+" if decoder.opcode.startswith("add") else "-", b)


def _format_product(decoder: Decoder) -> tuple[Type, str]:
    """Returns the type and C expression of the `.lo`, `.hi` or `.wide` product of the sources."""
    type_ = decoder.require_type(*INTEGERS)
    a, b = (decoder.read_operand(operand, type_) for operand in decoder.instruction.operands[1:3])
    part = decoder.require_modifier("lo", "hi", "wide")
    if part == "lo":
        return type_, f"{a} * {b}"
    wide_product = f"({type_.doubled.c_type}){a} * {b}"
    return (
        (type_, f"{wide_product} >> {type_.bits}")
        if part == "hi"
        else (type_.doubled, wide_product)
    )


def _translate_mul(decoder: Decoder) -> str:
    result, _, _ = decoder.require_operands(3)
    return decoder.write_result(result, *_format_product(decoder))


def _translate_mad(decoder: Decoder) -> str:
    *_, addend = decoder.require_operands(4)
    type_, product = _format_product(decoder)
    return _format_sum(decoder, type_, product, "+", decoder.read_operand(addend, type_))


def _translate_mul24(decoder: Decoder) -> str:
    type_ = decoder.require_type("s32", "u32")
    result, a, b = decoder.read_operands(type_, type_)
    shift = 16 if decoder.require_modifier("lo", "hi") == "hi" else 0
    return decoder.write_result(result, type_, f"(s64)({a} << 8 >> 8) * ({b} << 8 >> 8) >> {shift}")


def _translate_sad(decoder: Decoder) -> str:
    type_ = decoder.require_type(*INTEGERS)
    result, a, b, addend = decoder.read_operands(type_, type_, type_)
    return decoder.write_result(result, type_, f"{addend} + ({a} < {b} ? {b} - {a} : {a} - {b})")


INSTRUCTIONS = {
    **dict.fromkeys(_UNARY, _translate_unary),
    **dict.fromkeys(_BINARY, _translate_binary),
    **dict.fromkeys(("add", "addc", "sub", "subc"), _translate_add_or_sub),
    "mul": _translate_mul,
    "mad": _translate_mad,
    "madc": _translate_mad,
    "mul24": _translate_mul24,
    "sad": _translate_sad,
}
