"""`atom` and `red`. Threads yield only before an access, so a plain C update is atomic."""

from emulator.translator.decoder import Decoder, convert_from_bits, convert_to_bits
from emulator.translator.instructions.memory import accept_ordering, format_host_pointer
from emulator.translator.types import BITS, FLOATS

UPDATES = {
    "add": "{old} + {0}",
    "min": "{old} < {0} ? {old} : {0}",
    "max": "{old} > {0} ? {old} : {0}",
    "and": "{old} & {0}",
    "or": "{old} | {0}",
    "xor": "{old} ^ {0}",
    "inc": "{old} >= {0} ? 0 : {old} + 1",
    "dec": "{old} == 0 || {old} > {0} ? {0} : {old} - 1",
    "exch": "{0}",
    "cas": "{old} == {0} ? {1} : {old}",
}


def _translate_atomic(decoder: Decoder) -> str:
    type_ = decoder.require_type(*BITS, "b128", "u32", "u64", "s32", "s64", *FLOATS)
    operation = (
        decoder.require_modifier("add") if type_.is_float else decoder.require_modifier(*UPDATES)
    )
    space = decoder.accept_modifier("global", "shared")
    accept_ordering(decoder)
    if type_.bits == 16:
        decoder.accept_modifier("noftz")
    # A GPU adds f32 in global memory without subnormals.
    flush = str(type_) == "f32" and space != "shared"

    source_count = 2 if operation == "cas" else 1
    if decoder.opcode == "atom":
        result, address_operand, *sources = decoder.require_operands(2 + source_count)
    else:
        result, address_operand, *sources = None, *decoder.require_operands(1 + source_count)
    values = [decoder.read_operand(source, type_, flush) for source in sources]
    new = UPDATES[operation].format(*values, old=convert_from_bits("old", type_, flush))
    pointer = format_host_pointer(decoder, "UPDATE", space, address_operand, type_.bytes)
    code = f"{type_.unsigned.c_type} *data = {pointer}, old = *data;"
    code += f" *data = {convert_to_bits(new, type_, flush)}; "
    return code + decoder.write_result(result, type_.copy_type, "old") if result else code


INSTRUCTIONS = {"atom": _translate_atomic, "red": _translate_atomic}
