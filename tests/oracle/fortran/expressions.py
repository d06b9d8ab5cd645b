"""Random expressions of every type over the variables of a scope."""

import string
from dataclasses import replace

from oracle.fortran.arithmetic import (
    Number,
    combine_numbers,
    convert_number,
    create_constant,
    limit_magnitude,
)
from oracle.fortran.datatypes import (
    INTEGER,
    LOGICAL,
    NUMERIC,
    Derived,
    Intrinsic,
    Type,
    Variable,
    add_offset,
    create_character_type,
    generate_intrinsic_type,
)
from oracle.fortran.scope import Scope
from oracle.fortran.sections import generate_section

_MAX_CHARACTER_CODE = ord("z")


def generate_expression(scope: Scope, type: Type, depth: int = 2) -> str:
    """Returns an expression of exactly `type`, within its `max_stored_magnitude`."""
    if isinstance(type, Derived):
        return _generate_derived_value(scope, type, depth)
    if type.category == "character":
        return _generate_string(scope, type.length, depth)
    if type.category == "logical":
        return f"logical({generate_condition(scope, depth)}, {type.kind})"
    return limit_magnitude(generate_number(scope, type, depth), type.max_stored_magnitude).text


def generate_argument(scope: Scope, type: Type, depth: int) -> str:
    """Returns an actual argument of `type`: often a variable, to test passing by reference."""
    matching = [each for each in scope.readable if each.type == type]
    if matching and scope.rng.draw_boolean(0.7):
        return choose_element(scope, scope.rng.choice(matching), depth).name
    return generate_expression(scope, type, depth)


def generate_subscript(scope: Scope, dimension: range, depth: int) -> str:
    if depth <= 0 or scope.rng.draw_boolean(0.3):
        return str(scope.rng.choice(dimension))
    return add_offset(
        f"modulo({generate_number(scope, INTEGER, depth - 1)}, {len(dimension)})", dimension[0]
    )


def choose_element(scope: Scope, variable: Variable, depth: int) -> Variable:
    return variable.select_element(
        [generate_subscript(scope, dimension, depth) for dimension in variable.bounds]
    )


def choose_scalar_subobject(scope: Scope, variable: Variable, depth: int = 1) -> Variable:
    """Returns an intrinsic scalar in `variable`: element, component, complex part or substring."""
    rng, scalar = scope.rng, choose_element(scope, variable, depth)
    type = scalar.type
    if isinstance(type, Derived):
        return choose_scalar_subobject(
            scope, scalar.select_component(rng.choice(type.components)), depth
        )
    if scalar.name.endswith(("%re", "%im")) or _is_substring(scalar) or not rng.draw_boolean(0.4):
        return scalar
    if type.category == "complex":
        return Variable(f"{scalar}%{rng.choice(['re', 'im'])}", Intrinsic("real", type.kind))
    if type.category == "character":
        first = rng.randint(1, type.length)
        last = rng.randint(first, type.length)
        return Variable(f"{scalar}({first}:{last})", create_character_type(last - first + 1))
    return scalar


def _is_substring(scalar: Variable) -> bool:
    return scalar.name.endswith(")") and ":" in scalar.name.rpartition("(")[2]


def generate_number_from(
    scope: Scope, variable: Variable, type: Intrinsic, depth: int = 1
) -> Number:
    """Returns a number of `type` that depends on a subobject of `variable`, of any type."""
    scalar = choose_scalar_subobject(scope, variable, depth)
    if scalar.type.category == "logical":
        return Number(
            f"merge({type.format_literal(3)}, {type.format_literal(-2)}, {scalar})", type, 3
        )
    if scalar.type.category == "character":
        return convert_number(
            Number(_generate_character_code(scope, scalar), INTEGER, _MAX_CHARACTER_CODE), type
        )
    return convert_number(Number(scalar.name, scalar.type, scalar.type.max_stored_magnitude), type)


def _generate_character_code(scope: Scope, scalar: Variable) -> str:
    if scalar.type.length == 1:
        return f"{scope.rng.choice(['ichar', 'iachar'])}({scalar})"
    if _is_substring(scalar) or scope.rng.draw_boolean(0.1):
        return f"len_trim({scalar})"
    position = scope.rng.randint(1, scalar.type.length)
    return f"ichar({scalar}({position}:{position}))"


def generate_number(scope: Scope, type: Intrinsic, depth: int = 2) -> Number:
    rng = scope.rng
    if depth <= 0 or rng.draw_boolean(0.15):
        if not scope.readable or rng.draw_boolean(0.15):
            return create_constant(rng.randint(-9, 9), type)
        return _generate_operand(scope, type, depth)
    if scope.functions and rng.draw_boolean(0.2):
        function = rng.choice(scope.functions)
        arguments = ", ".join(generate_argument(scope, each, depth - 1) for each in function.inputs)
        result = Number(
            f"{function.name}({arguments})",
            function.output_type,
            function.output_type.max_stored_magnitude,
        )
        return convert_number(result, type)
    first = generate_number(scope, type, depth - 1)
    second = _ensure_distinct(first, generate_number(scope, type, depth - 1), scope)
    if rng.draw_boolean(0.1):
        text = f"merge({first}, {second}, {generate_condition(scope, depth - 1)})"
        return Number(text, type, max(first.bound, second.bound))
    return combine_numbers(rng, first, second)


def _ensure_distinct(first: Number, second: Number, scope: Scope) -> Number:
    """Returns `second`, or a constant if it equals `first`: `x - x` would mask a wrong `x`."""
    return create_constant(scope.rng.randint(2, 9), first.type) if first == second else second


def _generate_operand(scope: Scope, type: Intrinsic, depth: int) -> Number:
    rng = scope.rng
    # Prefer variables of `type`: they need no conversion, which keeps expressions short.
    variable = rng.choose_weighted({each: 4 if each.type == type else 1 for each in scope.readable})
    array = choose_intrinsic_array(scope, variable)
    if array and array.type.category in ("integer", "real") and rng.draw_boolean(0.25):
        return convert_number(_generate_array_reduction(scope, array), type)
    return generate_number_from(
        scope, variable, type, max(depth, 1) if rng.draw_boolean(0.6) else 0
    )


def choose_intrinsic_array(scope: Scope, variable: Variable) -> Variable | None:
    """Returns `variable` or a random component if it is an intrinsic array, or else None."""
    if isinstance(variable.type, Derived):
        inner = scope.rng.choice(variable.type.components)
        return choose_intrinsic_array(
            scope, choose_element(scope, variable, 0).select_component(inner)
        )
    # On an array that is declared `device`, cudafor's host functions hide the intrinsics.
    return variable if variable.bounds and variable.space == "host" else None


def _generate_array_reduction(scope: Scope, array: Variable) -> Number:
    rng, type = scope.rng, array.type
    extent = rng.randint(1, min(array.shape[0], 4))
    row = generate_section(rng, array, (extent,))
    options = [
        Number(f"{rng.choice(['maxval', 'minval'])}({row})", type, type.max_stored_magnitude),
        Number(f"count({row} > 0)", INTEGER, extent),
        Number(f"{rng.choice(['maxloc', 'minloc'])}({row}, 1)", INTEGER, extent),
        Number(f"merge(1, 2, {rng.choice(['any', 'all'])}({row} > 0))", INTEGER, 2),
        Number(f"sum({row})", type, extent * type.max_stored_magnitude),
        Number(f"dot_product({row}, {row})", type, extent * type.max_stored_magnitude**2),
    ]
    return rng.choice(
        [option for option in options if option.bound <= option.type.max_exact_magnitude]
    )


def generate_condition(scope: Scope, depth: int = 1) -> str:
    rng = scope.rng
    if depth > 0 and rng.draw_boolean(0.25):
        operator = rng.choice([".and.", ".or.", ".eqv.", ".neqv.", ".and. .not."])
        left, right = generate_condition(scope, depth - 1), generate_condition(scope, depth - 1)
        return f"({left}) {operator} ({right})"
    scalar = (
        choose_scalar_subobject(scope, rng.choice(scope.readable), depth)
        if scope.readable
        else None
    )
    if scalar and scalar.type.category == "logical":
        return scalar.name if scalar.type == LOGICAL else f"logical({scalar})"
    if scalar and scalar.type.category == "character" and rng.draw_boolean(0.5):
        return f"{scalar} {rng.choice(['<', '>='])} '{rng.choice('hmr')}'"
    if rng.draw_boolean(0.5):
        value = generate_number(scope, INTEGER, depth)
        return rng.choice([f"mod({value}, 3) == 0", f"btest({value}, {rng.randint(0, 2)})"])
    type = generate_intrinsic_type(rng, NUMERIC)
    relation = rng.choice(["==", "/="] if type.category == "complex" else ["<", "<=", ">", ">="])
    left = generate_number(scope, type, depth)
    return f"{left} {relation} {_ensure_distinct(left, generate_number(scope, type, 0), scope)}"


def _generate_string(scope: Scope, length: int, depth: int) -> str:
    rng = scope.rng
    matching = [each for each in scope.readable if each.type == create_character_type(length)]
    if matching and rng.draw_boolean(0.4):
        return choose_element(scope, rng.choice(matching), depth).name
    if length == 1:
        codes = range(ord("a"), _MAX_CHARACTER_CODE + 1)
        return f"achar({generate_subscript(scope, codes, depth + 1)})"
    if depth > 0:
        head = rng.choice([1, length - 1])
        return f"{_generate_string(scope, head, 0)} // {_generate_string(scope, length - head, 0)}"
    return repr("".join(rng.choices(string.ascii_lowercase, k=length)))


def _generate_derived_value(scope: Scope, type: Derived, depth: int) -> str:
    matching = [each for each in scope.readable if each.type == type]
    if matching and scope.rng.draw_boolean(0.6):
        return choose_element(scope, scope.rng.choice(matching), depth).name
    # flang rejects an impure function's result as the value of an array component.
    scope = replace(scope, functions=())
    values = [generate_expression(scope, each.type, min(depth, 1)) for each in type.components]
    return f"{type.name}({', '.join(values)})"
