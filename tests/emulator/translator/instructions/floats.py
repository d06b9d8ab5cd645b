"""Floating-point arithmetic. An `.approx` form is as accurate as the host can make it."""

from emulator.translator.decoder import Decoder
from emulator.translator.types import FLOATS, Type

ROUNDINGS = {"rn": None, "rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}

# Each table maps an opcode to its source count and C formula. `{f}` is the suffix of f32 functions.
_ROUNDED = {
    "add": (2, "{0} + {1}"),
    "sub": (2, "{0} - {1}"),
    "mul": (2, "{0} * {1}"),
    "fma": (3, "__builtin_fma{f}({0}, {1}, {2})"),
    "mad": (3, "__builtin_fma{f}({0}, {1}, {2})"),
    "div": (2, "{0} / {1}"),
    "rcp": (1, "1 / {0}"),
    "sqrt": (1, "__builtin_sqrt{f}({0})"),
}
_APPROXIMATE = {
    "div": (2, "{0} / {1}"),
    "rcp": (1, "1 / {0}"),
    "sqrt": (1, "__builtin_sqrt({0})"),
    "rsqrt": (1, "1 / __builtin_sqrt({0})"),
    "sin": (1, "__builtin_sin({0})"),
    "cos": (1, "__builtin_cos({0})"),
    "tanh": (1, "__builtin_tanh({0})"),
    "lg2": (1, "__builtin_log2({0})"),
    "ex2": (1, "__builtin_exp2({0})"),
}
_EXACT = {
    "neg": (1, "-{0}"),
    "abs": (1, "__builtin_fabs({0})"),
    "min": (2, "select_minimum({0}, {1})"),
    "max": (2, "select_maximum({0}, {1})"),
}


def apply_rounding_mode(rounding: str | None, statement: str) -> str:
    mode = ROUNDINGS.get(rounding)
    return f"fesetround({mode}); {statement} fesetround(FE_TONEAREST);" if mode else statement


def _translate_formula(decoder: Decoder, type_: Type, source_count: int, formula: str) -> str:
    flush = bool(decoder.accept_modifier("ftz"))
    result, *sources = decoder.require_operands(1 + source_count)
    values = [decoder.read_operand(source, type_, flush) for source in sources]
    value = formula.format(*values, f="f" if type_.c_type == "f32" else "")
    return decoder.write_result(result, type_, value, flush)


def _translate_approximate(decoder: Decoder) -> str:
    type_ = decoder.require_type(*FLOATS)
    decoder.require_modifier("approx", "full")
    source_count, formula = _APPROXIMATE[decoder.opcode]
    if type_.bits == 64 and "ftz" in decoder.unconsumed_modifiers:
        formula = f"keep_upper_word({formula.format('keep_upper_word({0})')})"
    return _translate_formula(decoder, type_, source_count, formula)


def _translate_rounded(decoder: Decoder) -> str:
    if decoder.opcode in _APPROXIMATE and {"approx", "full"} & set(decoder.unconsumed_modifiers):
        return _translate_approximate(decoder)
    type_ = decoder.require_type(*FLOATS)
    source_count, formula = _ROUNDED[decoder.opcode]
    if decoder.accept_modifier("sat"):
        formula = f"saturate({formula})"
    return apply_rounding_mode(
        decoder.accept_modifier(*ROUNDINGS),
        _translate_formula(decoder, type_, source_count, formula),
    )


def _translate_exact(decoder: Decoder) -> str:
    source_count, formula = _EXACT[decoder.opcode]
    if source_count == 2 and decoder.accept_modifier("NaN"):
        formula = "__builtin_isunordered({0}, {1}) ? {0} + {1} : " + formula
    return _translate_formula(decoder, decoder.require_type(*FLOATS), source_count, formula)


def _translate_copysign(decoder: Decoder) -> str:
    """Translates `copysign`, whose first source is the sign, unlike C's."""
    type_ = decoder.require_type("f32", "f64").copy_type
    result, sign, magnitude = decoder.read_operands(type_, type_)
    sign_bit = f"(1ull << {type_.bits - 1})"
    return decoder.write_result(
        result, type_, f"({sign} & {sign_bit}) | ({magnitude} & ~{sign_bit})"
    )


INSTRUCTIONS = {
    **dict.fromkeys(_APPROXIMATE, _translate_approximate),
    **dict.fromkeys(_ROUNDED, _translate_rounded),
    **dict.fromkeys(_EXACT, _translate_exact),
    "copysign": _translate_copysign,
}
