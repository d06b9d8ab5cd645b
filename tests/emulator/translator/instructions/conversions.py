"""`cvt`, between any two of the integer and float types."""

from emulator.translator.decoder import Decoder
from emulator.translator.instructions.floats import ROUNDINGS, apply_rounding_mode
from emulator.translator.types import FLOATS, INTEGERS, Type

_TYPES = ("u8", "s8", *INTEGERS, *FLOATS)
_INTEGER_ROUNDINGS = {
    "rni": "__builtin_nearbyint",
    "rzi": "__builtin_trunc",
    "rmi": "__builtin_floor",
    "rpi": "__builtin_ceil",
}


def _convert_float_to_integer(decoder: Decoder, value: str, to: Type, from_: Type) -> str:
    decoder.accept_modifier("sat")  # the conversion always saturates
    rounded = f"{_INTEGER_ROUNDINGS[decoder.require_modifier(*_INTEGER_ROUNDINGS)]}({value})"
    for_nan = f"(s128)1 << {to.bits - 1}" if 64 in (to.bits, from_.bits) else "0"
    return f"convert_integral_float({rounded}, {to.limits}, {for_nan})"


def _translate_cvt(decoder: Decoder) -> str:
    to, from_ = decoder.require_type(*_TYPES), decoder.require_type(*_TYPES)
    result, source = decoder.require_operands(2)
    # Only the f32 side is flushed.
    flush = "f32" in (str(to), str(from_)) and bool(decoder.accept_modifier("ftz"))
    value = decoder.read_operand(source, from_, flush and from_.bits == 32)
    if not to.is_float:
        if from_.is_float:
            value = _convert_float_to_integer(decoder, value, to, from_)
        elif decoder.accept_modifier("sat"):
            value = f"clamp({value}, {to.limits})"
        return decoder.write_result(result, to, value)
    if to == from_ and (rounding := decoder.accept_modifier(*_INTEGER_ROUNDINGS)):
        value = f"{_INTEGER_ROUNDINGS[rounding]}({value})"
    if decoder.accept_modifier("sat"):
        value = f"saturate({value})"
    statement = decoder.write_result(result, to, value, flush and to.bits == 32)
    return apply_rounding_mode(decoder.accept_modifier(*ROUNDINGS), statement)


INSTRUCTIONS = {"cvt": _translate_cvt}
