"""Atomic updates whose outcome does not depend on the order of the threads."""

from oracle.fortran.arithmetic import limit_magnitude
from oracle.fortran.datatypes import INTEGER, INTEGER_8, Intrinsic, Variable
from oracle.fortran.expressions import generate_number
from oracle.fortran.forms import mark_alternatives
from oracle.fortran.random_generator import RandomGenerator
from oracle.fortran.samples import SMALL_MAGNITUDE
from oracle.fortran.scope import Scope

_ALL_TYPES = (INTEGER, INTEGER_8, Intrinsic("real", 4), Intrinsic("real", 8))

# Maps each atomic function to its supported types and the expression that it stores.
_ATOMICS = {
    "atomicAdd": (_ALL_TYPES, "{old} + ({value})"),
    "atomicSub": (_ALL_TYPES, "{old} - ({value})"),
    "atomicMax": (_ALL_TYPES, "max({old}, {value})"),
    "atomicMin": (_ALL_TYPES, "min({old}, {value})"),
    "atomicAnd": ((INTEGER,), "iand({old}, {value})"),
    "atomicOr": ((INTEGER,), "ior({old}, {value})"),
    "atomicXor": ((INTEGER,), "ieor({old}, {value})"),
    "atomicInc": ((INTEGER,), "merge(0, {old} + 1, bge({old}, {value}))"),
    "atomicDec": ((INTEGER,), "merge({value}, {old} - 1, {old} == 0 .or. bgt({old}, {value}))"),
    "atomicExch": (_ALL_TYPES, "{value}"),
    "atomicCAS": ((INTEGER, INTEGER_8), "merge({value}, {old}, {old} == {expected})"),
}
# The result of these functions depends on thread order unless all threads pass the same value.
_ORDER_DEPENDENT_ATOMICS = ("atomicInc", "atomicDec", "atomicExch", "atomicCAS")


def choose_atomic(rng: RandomGenerator) -> tuple[str, Intrinsic]:
    """Returns the name of a random atomic function, and a type that it supports."""
    function = "atomicAdd" if rng.draw_boolean(0.25) else rng.choice(list(_ATOMICS))
    return function, rng.choice(_ATOMICS[function][0])


def generate_atomic_update(
    scope: Scope, function: str, target: Variable, max_update_count: int
) -> str:
    """Returns a statement that applies the atomic `function` to `target`.

    `target` must start within `SMALL_MAGNITUDE`, receive at most `max_update_count` updates, and
    have no other concurrent access.
    """
    rng, type = scope.rng, target.type
    if function in _ORDER_DEPENDENT_ATOMICS:
        value = type.format_literal(rng.randint(SMALL_MAGNITUDE + 1, 40))
    else:
        value = limit_magnitude(
            generate_number(scope, type, 1),
            (type.max_exact_magnitude - SMALL_MAGNITUDE) // max_update_count,
        ).text
    expected = type.format_literal(rng.randint(-2, 2))
    arguments = f"{expected}, {value}" if function == "atomicCAS" else value
    discarded = scope.procedure.declare_local("old", type)
    stored = _ATOMICS[function][1].format(old=target, value=value, expected=expected)
    return mark_alternatives(
        f"{discarded} = {function}({target}, {arguments})", f"{target} = {stored}"
    )
