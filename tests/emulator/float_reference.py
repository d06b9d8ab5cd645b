"""Reference results for PTX's floating-point instructions, from exact fractions and NumPy.

`CASES` maps PTX code to its source types, its result type and a reference function.
"""

import math
import operator
from fractions import Fraction

import numpy as np

CASES = {}
# Maps each format to its significand bit count and its maximum exponent.
FORMATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}
_ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}


def _add_case(code, sources, result, function):
    if ";" not in code:
        code += " {d}, " + ", ".join(f"{{{name}}}" for name in "abc"[: len(sources)]) + ";"
    CASES[code] = (sources, result, function)


def _round_fraction(exact, kind, rounding):
    digits, max_exponent = FORMATS[kind]
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, 1 - max_exponent) - digits + 1)
    result = _ROUNDINGS[rounding](exact / step) * step
    max_finite = (2**digits - 1) * 2 ** (max_exponent - digits + 1)
    sign = 1 if exact > 0 else -1
    if abs(result) <= max_finite:
        return math.copysign(result, sign)
    overflows = rounding in ("rn", "rp" if exact > 0 else "rm")
    return sign * (math.inf if overflows else float(max_finite))


def _make_exact_operation(function, kind, rounding):
    """Returns `function`, computed exactly and then rounded to the format `kind`.

    The returned function yields None to skip a sample, as for a zero result, whose sign a
    `Fraction` does not represent.
    """

    def compute(*values):
        if not all(map(math.isfinite, values)) or (function is operator.truediv and not values[1]):
            return None if len(values) == 3 else float(function(*map(np.float64, values)))
        exact = function(*map(Fraction, values))
        return _round_fraction(exact, kind, rounding) if exact else None

    return compute


def _flush_subnormal(value):
    return math.copysign(0, value) if abs(value) < 2.0**-126 else value


def _convert_to_integer(value, rounding, to, from_):
    bits = int(to[1:])
    min_value = -(2 ** (bits - 1)) if to[0] == "s" else 0
    if math.isnan(value):
        return 2 ** (bits - 1) if "64" in to + from_ else 0
    integral = value if math.isinf(value) else _ROUNDINGS[rounding](value)
    return max(min_value, min(integral, min_value + 2**bits - 1))


def _add_rounded_operations(kind, rounding):
    operations = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
    if kind in ("f32", "f64"):
        operations["div"] = operator.truediv
    for name, function in operations.items():
        _add_case(
            f"{name}.{rounding}.{kind}",
            [kind] * 2,
            kind,
            _make_exact_operation(function, kind, rounding),
        )
    fused = _make_exact_operation(lambda a, b, c: a * b + c, kind, rounding)
    _add_case(f"fma.{rounding}.{kind}", [kind] * 3, kind, fused)


def _add_conversions(kind, rounding):
    convert = _make_exact_operation(operator.pos, kind, rounding)
    for integer in ("s16", "s32", "u32", "s64", "u64"):
        _add_case(f"cvt.{rounding}.{kind}.{integer}", [integer], kind, convert)
        _add_case(
            f"cvt.{rounding}i.{integer}.{kind}",
            [kind],
            integer,
            lambda a, integer=integer: _convert_to_integer(a, rounding, integer, kind),
        )
    narrow = "f32" if kind == "f64" else "f16"
    _add_case(
        f"cvt.{rounding}.{narrow}.{kind}",
        [kind],
        narrow,
        _make_exact_operation(operator.pos, narrow, rounding),
    )
    integral = {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}[rounding]
    _add_case(f"cvt.{rounding}i.{kind}.{kind}", [kind], kind, integral)


def _add_predicate(test, sources, function):
    operands = ", ".join(["{a}", "{b}"][: len(sources)])
    _add_case(f"{test} %p1, {operands}; selp.u32 {{d}}, 1, 0, %p1;", sources, "u32", function)


def _add_comparison(name, kind):
    compare = getattr(operator, name)
    _add_predicate(
        f"setp.{name}.{kind}", [kind] * 2, lambda a, b: not _has_nan(a, b) and compare(a, b)
    )
    _add_predicate(f"setp.{name}u.{kind}", [kind] * 2, lambda a, b: _has_nan(a, b) or compare(a, b))


def _has_nan(*values):
    return any(map(math.isnan, values))


def _make_extremum(select):
    def compute(*values):
        numbers = [value for value in values if not math.isnan(value)]
        return select(numbers, key=lambda x: (x, math.copysign(1, x)), default=math.nan)

    return compute


def _add_other_operations(kind, numpy_type):
    min_normal = float(np.finfo(numpy_type).tiny)
    _add_case(f"sqrt.rn.{kind}", [kind], kind, lambda a: np.sqrt(numpy_type(a)))
    _add_case(f"rcp.rn.{kind}", [kind], kind, lambda a: 1 / numpy_type(a))
    _add_case(f"add.{kind}", [kind] * 2, kind, lambda a, b: numpy_type(a) + numpy_type(b))
    _add_case(f"neg.{kind}", [kind], kind, operator.neg)
    _add_case(f"abs.{kind}", [kind], kind, abs)
    _add_case(f"min.{kind}", [kind] * 2, kind, _make_extremum(min))
    _add_case(f"max.{kind}", [kind] * 2, kind, _make_extremum(max))
    _add_case(f"copysign.{kind}", [kind] * 2, kind, lambda a, b: math.copysign(b, a))
    _add_predicate(f"setp.nan.{kind}", [kind] * 2, _has_nan)
    _add_predicate(f"testp.finite.{kind}", [kind], math.isfinite)
    _add_predicate(f"testp.subnormal.{kind}", [kind], lambda a: 0 < abs(a) < min_normal)
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        _add_comparison(name, kind)


for _kind, _numpy_type in (("f32", np.float32), ("f64", np.float64)):
    _add_other_operations(_kind, _numpy_type)
    for _rounding in _ROUNDINGS:
        _add_rounded_operations(_kind, _rounding)
        _add_conversions(_kind, _rounding)
_add_rounded_operations("f16", "rn")
_add_rounded_operations("bf16", "rn")
_add_case("cvt.rz.bf16.f32", ["f32"], "bf16", _make_exact_operation(operator.pos, "bf16", "rz"))
_add_case("cvt.f64.f32", ["f32"], "f64", float)
_add_case("cvt.f32.f16", ["f16"], "f32", float)
_add_case("cvt.sat.f32.f32", ["f32"], "f32", lambda a: min(a, 1.0) if a > 0 else 0.0)
_add_case(
    "max.NaN.f32",
    ["f32"] * 2,
    "f32",
    lambda a, b: a + b if _has_nan(a, b) else _make_extremum(max)(a, b),
)
_add_case(
    "mul.ftz.f32",
    ["f32"] * 2,
    "f32",
    lambda a, b: _flush_subnormal(np.float32(_flush_subnormal(a) * _flush_subnormal(b))),
)
for _name, _function in {"sin": np.sin, "cos": np.cos, "ex2": np.exp2, "lg2": np.log2}.items():
    _add_case(f"{_name}.approx.f32", ["f32"], "f32", lambda a, f=_function: np.float32(f(a)))
_add_case("rsqrt.approx.f64", ["f64"], "f64", lambda a: 1 / np.sqrt(a))
