"""Instructions that compute predicates, or select by a predicate."""

from emulator.translator.decoder import Decoder, split_results
from emulator.translator.instructions.bits import OPERATORS
from emulator.translator.types import BITS, FLOATS, INTEGERS, PREDICATE

_ORDERED = {
    "eq": "{a} == {b}",
    "lt": "{a} < {b}",
    "le": "{a} <= {b}",
    "gt": "{a} > {b}",
    "ge": "{a} >= {b}",
}
_INTEGER_COMPARISONS = {
    **_ORDERED,
    "ne": "{a} != {b}",
    "lo": _ORDERED["lt"],
    "ls": _ORDERED["le"],
    "hi": _ORDERED["gt"],
    "hs": _ORDERED["ge"],
}
# The unordered comparisons, which end in `u`, are true if an operand is NaN.
_FLOAT_COMPARISONS = {
    **_ORDERED,
    "ne": "__builtin_islessgreater({a}, {b})",
    "equ": "!__builtin_islessgreater({a}, {b})",
    "neu": "{a} != {b}",
    "ltu": "!({a} >= {b})",
    "leu": "!({a} > {b})",
    "gtu": "!({a} <= {b})",
    "geu": "!({a} < {b})",
    "num": "!__builtin_isunordered({a}, {b})",
    "nan": "__builtin_isunordered({a}, {b})",
}
# PTX counts zero as normal.
_CLASSES = {
    "finite": "__builtin_isfinite({a})",
    "infinite": "__builtin_isinf({a})",
    "number": "!__builtin_isnan({a})",
    "notanumber": "__builtin_isnan({a})",
    "normal": "__builtin_isnormal({a}) || {a} == 0",
    "subnormal": "__builtin_isfinite({a}) && !__builtin_isnormal({a}) && {a} != 0",
}


def _translate_setp(decoder: Decoder) -> str:
    """Translates `setp`.

    An optional second result receives the complement of the comparison. Both results may be
    combined with a predicate operand.
    """
    type_ = decoder.require_type(*BITS, *INTEGERS, *FLOATS)
    comparisons = _FLOAT_COMPARISONS if type_.is_float else _INTEGER_COMPARISONS
    formula = comparisons[decoder.require_modifier(*comparisons)]
    flush = type_.is_float and bool(decoder.accept_modifier("ftz"))
    combination = decoder.accept_modifier(*OPERATORS)
    results, a, b, *predicate = decoder.require_operands(4 if combination else 3)
    comparison = formula.format(
        a=decoder.read_operand(a, type_, flush), b=decoder.read_operand(b, type_, flush)
    )
    code, combined = f"bool comparison = {comparison}; ", ""
    if combination:
        code += f"bool predicate = {decoder.read_operand(predicate[0], PREDICATE)}; "
        combined = f" {OPERATORS[combination]} predicate"
    result, complement = split_results(results)
    code += decoder.write_result(result, PREDICATE, f"comparison{combined}")
    return code + decoder.write_result(complement, PREDICATE, f"(!comparison){combined}")


def _translate_testp(decoder: Decoder) -> str:
    result, a = decoder.read_operands(decoder.require_type("f32", "f64"))
    return decoder.write_result(
        result, PREDICATE, _CLASSES[decoder.require_modifier(*_CLASSES)].format(a=a)
    )


def _translate_selp(decoder: Decoder) -> str:
    type_ = decoder.require_type(*BITS, *INTEGERS, "f32", "f64").copy_type
    result, a, b, condition = decoder.read_operands(type_, type_, PREDICATE)
    return decoder.write_result(result, type_, f"{condition} ? {a} : {b}")


INSTRUCTIONS = {"setp": _translate_setp, "testp": _translate_testp, "selp": _translate_selp}
