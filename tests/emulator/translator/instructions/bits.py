"""Logic, shifts, bit fields and moves."""

from emulator.ptx.syntax import Group
from emulator.translator.decoder import Decoder
from emulator.translator.types import BITS, INTEGERS, U32, Type

OPERATORS = {"and": "&", "or": "|", "xor": "^"}
# The byte selectors of each `prmt` mode, indexed by the low two bits of the last operand.
_PERMUTATIONS = {
    "f4e": "0x3210, 0x4321, 0x5432, 0x6543",
    "b4e": "0x5670, 0x6701, 0x7012, 0x0123",
    "rc8": "0x0000, 0x1111, 0x2222, 0x3333",
    "ecl": "0x3210, 0x3211, 0x3222, 0x3333",
    "ecr": "0x0000, 0x1110, 0x2210, 0x3210",
    "rc16": "0x1010, 0x3232, 0x1010, 0x3232",
}


def _translate_logic(decoder: Decoder) -> str:
    type_ = decoder.require_type("pred", *BITS)
    result, a, b = decoder.read_operands(type_, type_)
    return decoder.write_result(result, type_, f"{a} {OPERATORS[decoder.opcode]} {b}")


def _translate_not(decoder: Decoder) -> str:
    type_ = decoder.require_type("pred", *BITS)
    result, a = decoder.read_operands(type_)
    return decoder.write_result(result, type_, f"!{a}" if type_.kind == "pred" else f"~{a}")


def _translate_shl(decoder: Decoder) -> str:
    type_ = decoder.require_type(*BITS)
    result, a, count = decoder.read_operands(type_, U32)
    return decoder.write_result(result, type_, f"shift_left({a}, {count})")


def _translate_shr(decoder: Decoder) -> str:
    type_ = decoder.require_type(*BITS, *INTEGERS)
    result, a, count = decoder.read_operands(type_, U32)
    return decoder.write_result(result, type_, f"shift_right({a}, {count})")


def _translate_shf(decoder: Decoder) -> str:
    decoder.require_modifier("b32")
    result, low, high, count = decoder.read_operands(U32, U32, U32)
    wraps = decoder.require_modifier("wrap", "clamp") == "wrap"
    count = f"({count} & 31)" if wraps else f"({count} > 32 ? 32 : {count})"
    shift = f"<< {count} >> 32" if decoder.require_modifier("l", "r") == "l" else f">> {count}"
    return decoder.write_result(result, U32, f"((u64){high} << 32 | {low}) {shift}")


def _translate_popc(decoder: Decoder) -> str:
    result, a = decoder.read_operands(decoder.require_type("b32", "b64"))
    return decoder.write_result(result, U32, f"__builtin_popcountll({a})")


def _translate_clz(decoder: Decoder) -> str:
    type_ = decoder.require_type("b32", "b64")
    result, a = decoder.read_operands(type_)
    return decoder.write_result(result, U32, f"count_leading_zeros({a}, {type_.bits})")


def _translate_brev(decoder: Decoder) -> str:
    type_ = decoder.require_type("b32", "b64")
    result, a = decoder.read_operands(type_)
    return decoder.write_result(result, type_, f"reverse_bits({a}, {type_.bits})")


def _translate_bfind(decoder: Decoder) -> str:
    type_ = decoder.require_type("u32", "u64", "s32", "s64")
    result, a = decoder.read_operands(type_)
    as_shift = int(bool(decoder.accept_modifier("shiftamt")))
    return decoder.write_result(result, U32, f"find_bit({a}, {type_.bits}, {as_shift})")


def _translate_bfe(decoder: Decoder) -> str:
    type_ = decoder.require_type("u32", "u64", "s32", "s64")
    result, a, start, length = decoder.read_operands(type_, U32, U32)
    field = f"extract_field({a}, {start}, {length}, {int(type_.is_signed)})"
    return decoder.write_result(result, type_, field)


def _translate_bfi(decoder: Decoder) -> str:
    type_ = decoder.require_type("b32", "b64")
    result, field, base, start, length = decoder.read_operands(type_, type_, U32, U32)
    return decoder.write_result(result, type_, f"insert_field({field}, {base}, {start}, {length})")


def _translate_prmt(decoder: Decoder) -> str:
    decoder.require_modifier("b32")
    result, low, high, selectors = decoder.read_operands(U32, U32, U32)
    if mode := decoder.accept_modifier(*_PERMUTATIONS):
        selectors = f"(u32[]){{{_PERMUTATIONS[mode]}}}[{selectors} & 3]"
    return decoder.write_result(result, U32, f"permute_bytes({low}, {high}, {selectors})")


def _translate_mov(decoder: Decoder) -> str:
    """Translates `mov`. A vector operand packs or unpacks, least significant element first."""
    type_ = decoder.require_type("pred", *BITS, "b128", *INTEGERS, "f32", "f64").copy_type
    result, source = decoder.require_operands(2)
    if isinstance(result, Group):
        part, packed = (
            Type("b", type_.bits // len(result.items)),
            decoder.read_operand(source, type_),
        )
        return " ".join(
            decoder.write_result(item, part, f"{packed} >> {index * part.bits}")
            for index, item in enumerate(result.items)
        )
    if isinstance(source, Group):
        part = Type("b", type_.bits // len(source.items))
        parts = [
            f"({type_.c_type}){decoder.read_operand(item, part)} << {index * part.bits}"
            for index, item in enumerate(source.items)
        ]
        return decoder.write_result(result, type_, " | ".join(parts))
    return decoder.write_result(result, type_, decoder.read_operand(source, type_))


INSTRUCTIONS = {
    **dict.fromkeys(OPERATORS, _translate_logic),
    "not": _translate_not,
    "shl": _translate_shl,
    "shr": _translate_shr,
    "shf": _translate_shf,
    "popc": _translate_popc,
    "clz": _translate_clz,
    "brev": _translate_brev,
    "bfind": _translate_bfind,
    "bfe": _translate_bfe,
    "bfi": _translate_bfi,
    "prmt": _translate_prmt,
    "mov": _translate_mov,
}
