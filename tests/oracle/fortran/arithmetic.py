"""Numeric operations that track an upper bound on their results, to keep them exact.

All operations are elemental, so an operand may be an array.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from oracle.fortran.datatypes import INTEGER_8, Intrinsic
from oracle.fortran.random_generator import RandomGenerator


@dataclass(frozen=True)
class Number:
    """An expression with an integral value. No subexpression exceeds `bound` in magnitude."""

    text: str
    type: Intrinsic
    bound: int
    is_compound: bool = False

    def __str__(self) -> str:
        return self.text

    @property
    def operand(self) -> str:
        return f"({self.text})" if self.is_compound else self.text


def create_constant(value: int, type: Intrinsic) -> Number:
    return Number(type.format_literal(value), type, abs(value), is_compound=value < 0)


def limit_magnitude(number: Number, bound: int) -> Number:
    """Returns `number`, reduced with MOD if its magnitude can exceed `bound`."""
    type = number.type
    if number.bound <= bound:
        return number
    # An odd modulus keeps every bit of the number significant.
    modulus = bound + 1 if bound % 2 == 0 or bound == 1 else bound
    if type.category == "integer":
        return Number(f"mod({number}, {type.format_literal(modulus)})", type, bound)
    remainder = f"mod(int({number}, 8), {modulus}_8)"
    if type.category == "real":
        return Number(f"real({remainder}, {type.kind})", type, bound)
    imaginary = f"mod(int(aimag({number}), 8), {modulus}_8)"
    return Number(f"cmplx({remainder}, {imaginary}, {type.kind})", type, bound)


def convert_number(number: Number, type: Intrinsic) -> Number:
    if number.type == type:
        return number
    if number.bound > type.max_exact_magnitude and number.type.category != "integer":
        number = Number(f"int({number}, 8)", INTEGER_8, number.bound)
    number = (
        limit_magnitude(number, type.max_stored_magnitude)
        if number.bound > type.max_exact_magnitude
        else number
    )
    function = {"integer": "int", "real": "real", "complex": "cmplx"}[type.category]
    return Number(f"{function}({number}, kind={type.kind})", type, number.bound)


def _limit_addends(first: Number, second: Number) -> tuple[Number, Number]:
    """Limits `first` and `second` so that their sum is exact in their type."""
    half = first.type.max_exact_magnitude // 2
    return limit_magnitude(first, half), limit_magnitude(second, half)


def generate_sum(rng: RandomGenerator, first: Number, second: Number) -> Number:
    first, second = _limit_addends(first, second)
    text = f"{first.operand} {rng.choice('++-')} {second.operand}"
    return Number(text, first.type, first.bound + second.bound, is_compound=True)


def _generate_product(rng: RandomGenerator, first: Number, second: Number) -> Number:
    terms = 2 if first.type.category == "complex" else 1
    max_product = first.type.max_exact_magnitude // terms
    if first.bound * second.bound > max_product:
        first, second = (
            limit_magnitude(first, math.isqrt(max_product)),
            limit_magnitude(second, math.isqrt(max_product)),
        )
    bound = terms * first.bound * second.bound
    return Number(f"{first.operand} * {second.operand}", first.type, bound, is_compound=True)


def _generate_negation(rng: RandomGenerator, first: Number, second: Number) -> Number:
    return replace(first, text=f"-{first.operand}", is_compound=True)


def _generate_extremum(rng: RandomGenerator, first: Number, second: Number) -> Number:
    text = f"{rng.choice(['min', 'max'])}({first}, {second})"
    return Number(text, first.type, max(first.bound, second.bound))


def _generate_difference(rng: RandomGenerator, first: Number, second: Number) -> Number:
    first, second = _limit_addends(first, second)
    text = rng.choice([f"dim({first}, {second})", f"abs({first.operand} - {second.operand})"])
    return Number(text, first.type, first.bound + second.bound)


def _generate_power(rng: RandomGenerator, first: Number, second: Number) -> Number:
    type = first.type
    base = limit_magnitude(first, 5 if type.kind == 1 else 11)
    exponent = rng.choice(["2", "3", f"modulo(int({second}, 8), 4_8)"])
    if not exponent.isdigit():
        # Zero to the power of zero is not defined.
        base = Number(f"max(abs({base}), {type.format_literal(1)})", type, max(base.bound, 1))
        exponent = f"int({exponent}, {type.kind if type.category == 'integer' else 4})"
    elif type.category == "integer":
        exponent = type.format_literal(int(exponent))
    return Number(f"{base.operand}**{exponent}", type, base.bound**3, is_compound=True)


def _generate_division(rng: RandomGenerator, first: Number, second: Number) -> Number:
    type = first.type
    varying = f"({type.format_literal(2)} + abs({limit_magnitude(second, 6)}))"
    divisor = rng.choice([type.format_literal(rng.randint(2, 9)), varying])
    if rng.draw_boolean(0.5):
        return replace(first, text=f"{first.operand} / {divisor}", is_compound=True)
    return Number(f"{rng.choice(['mod', 'modulo'])}({first}, {divisor})", type, 9)


def _combine_bits(rng: RandomGenerator, first: Number, second: Number) -> Number:
    first, second = _limit_addends(first, second)
    text = f"{rng.choice(['iand', 'ior', 'ieor'])}({first}, {second})"
    return Number(text, first.type, 2 * max(first.bound, second.bound))


def _inspect_bits(rng: RandomGenerator, first: Number, second: Number) -> Number:
    type, shift = first.type, rng.randint(1, 3)
    count = f"int({rng.choice(['popcnt', 'leadz', 'trailz'])}({first}), {type.kind})"
    return rng.choice(
        [
            Number(count, type, 64),
            Number(f"shifta({first}, {shift})", type, first.bound),
            Number(f"ishft(abs({limit_magnitude(first, 15)}), {shift})", type, 120),
            Number(f"ibits({first}, {shift}, 4)", type, 15),
            Number(f"sign({first}, {second})", type, first.bound),
        ]
    )


def _generate_rounding(rng: RandomGenerator, first: Number, second: Number) -> Number:
    type = first.type
    first = limit_magnitude(first, type.max_stored_magnitude)
    quarter = f"{first.operand} / {type.format_literal(4)}"
    text = rng.choice(
        [
            f"{rng.choice(['aint', 'anint'])}({quarter})",
            f"real({rng.choice(['nint', 'floor', 'ceiling'])}({quarter}), {type.kind})",
            f"sqrt({first.operand} * {first.operand})",
            f"{rng.choice(['mod', 'modulo'])}({first}, {type.format_literal(rng.randint(2, 9))})",
        ]
    )
    return Number(text, type, max(first.bound, 9))


def _combine_complex_parts(rng: RandomGenerator, first: Number, second: Number) -> Number:
    mixed = f"cmplx(aimag({first}), real({second}), {first.type.kind})"
    text = rng.choice([f"conjg({first})", mixed])
    return Number(text, first.type, max(first.bound, second.bound))


Operation = Callable[[RandomGenerator, Number, Number], Number]

_NUMERIC_OPERATIONS: dict[Operation, float] = {
    generate_sum: 6,
    _generate_product: 3,
    _generate_negation: 0.5,
}
_ORDERED_OPERATIONS = _NUMERIC_OPERATIONS | {
    _generate_extremum: 1.5,
    _generate_difference: 1,
    _generate_power: 0.3,
}
_OPERATIONS = {
    "integer": _ORDERED_OPERATIONS
    | {_generate_division: 2, _combine_bits: 1.5, _inspect_bits: 1.5},
    "real": _ORDERED_OPERATIONS | {_generate_rounding: 2},
    "complex": _NUMERIC_OPERATIONS | {_combine_complex_parts: 2},
}


def combine_numbers(rng: RandomGenerator, first: Number, second: Number) -> Number:
    """Applies a random operation to two numbers of one type. Unary ones ignore `second`."""
    return rng.choose_weighted(_OPERATIONS[first.type.category])(rng, first, second)
