"""Input values: run-time values from the prelude, and constants for initializers."""

import string

from oracle.fortran.datatypes import Derived, Intrinsic, Type, Variable
from oracle.fortran.random_generator import RandomGenerator

SMALL_MAGNITUDE = 9
"""A magnitude that is within the limits of every numeric type."""


def generate_sample(
    rng: RandomGenerator, type: Type, key: str = "", magnitude: int | None = None
) -> str:
    """Returns a value assignable to `type` that varies with the integer expression `key`."""
    if isinstance(type, Derived):
        values = [_generate_component_sample(rng, each, key, magnitude) for each in type.components]
        return f"{type.name}({', '.join(values)})"
    offset = rng.randint(1, 999)
    key = f"{key} + {offset}" if key else str(offset)
    if type.category == "character":
        return f"word({key})"
    if type.category == "logical":
        return f"noise({key}, 9_8) > 0"
    magnitude = magnitude or rng.choice([SMALL_MAGNITUDE, 99, type.max_stored_magnitude])
    value = f"noise({key}, {magnitude}_8)"
    if type.category == "complex":
        return f"cmplx({value}, noise({key} + 500, {magnitude}_8), 8)"
    return value


def _generate_component_sample(
    rng: RandomGenerator, component: Variable, key: str, magnitude: int | None
) -> str:
    if component.bounds:
        positions = str(list(range(0, 100 * component.size, 100)))
        key = f"{key} + {positions}" if key else positions
    return generate_sample(rng, component.type, key, magnitude)


def generate_variable_sample(
    rng: RandomGenerator, variable: Variable, key: str = "", magnitude: int | None = None
) -> str:
    """Returns a value for all of `variable` that differs from element to element."""
    if not variable.bounds:
        return generate_sample(rng, variable.type, key, magnitude)
    value = generate_sample(rng, variable.type, f"{key} + nth" if key else "nth", magnitude)
    return _reshape_constructor(f"[({value}, nth = 1, {variable.size})]", variable)


def generate_constant(rng: RandomGenerator, variable: Variable) -> str:
    """Returns a constant expression for all of `variable`, which should be small."""
    if not variable.bounds or rng.draw_boolean(0.3):
        return _generate_scalar_constant(rng, variable.type)
    values = [_generate_scalar_constant(rng, variable.type) for _ in range(variable.size)]
    return _reshape_constructor(f"[{', '.join(values)}]", variable)


def _generate_scalar_constant(rng: RandomGenerator, type: Type) -> str:
    if isinstance(type, Derived):
        return f"{type.name}({', '.join(generate_constant(rng, each) for each in type.components)})"
    if type.category == "character":
        return repr("".join(rng.choices(string.ascii_lowercase, k=type.length)))
    if type.category == "logical":
        return rng.choice([".true.", ".true.", ".false."])
    if type.category == "complex":
        real = Intrinsic("real", type.kind)
        return f"({_generate_scalar_constant(rng, real)}, {_generate_scalar_constant(rng, real)})"
    return type.format_literal(rng.randint(-99, 99))


def _reshape_constructor(constructor: str, variable: Variable) -> str:
    if len(variable.bounds) == 1:
        return constructor
    return f"reshape({constructor}, {list(variable.shape)})"
