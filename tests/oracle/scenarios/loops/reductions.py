"""Adds reductions, atomics, and recurrences that resemble reductions to a kernel loop."""

from oracle.device.atomics import choose_atomic, generate_atomic_update
from oracle.device.data import create_variable
from oracle.device.procedures import create_device_procedure
from oracle.fortran.arithmetic import Number, limit_magnitude
from oracle.fortran.datatypes import Intrinsic, Variable, generate_bounds, generate_intrinsic_type
from oracle.fortran.expressions import choose_element, generate_condition, generate_number
from oracle.fortran.samples import SMALL_MAGNITUDE
from oracle.scenarios.loops.body import Loop
from oracle.scenarios.loops.designators import create_host_scalar

_OPERATORS = {
    "integer": ("+", "+", "*", "max", "min", "iand", "ior", "ieor"),
    "real": ("+", "+", "*", "max", "min"),
    "complex": ("+", "*"),
    "logical": (".and.", ".or.", ".eqv.", ".neqv."),
}
# These operators saturate: after many terms, the result no longer depends on them.
_SATURATING = ("iand", "ior", ".and.", ".or.")
_MAX_TERMS_PER_ITERATION = 2


def add_reduction(loop: Loop) -> None:
    rng = loop.rng
    type = _choose_accumulator_type(loop, tuple(_OPERATORS))
    operator = rng.choice(_OPERATORS[type.category])
    if rng.draw_boolean(0.1):
        total = loop.procedure.declare_local("total", type, (), ("device",))
    else:
        total = create_host_scalar(loop.procedure, type)
    lines = [_generate_reduction_statement(loop, total, operator)]
    if rng.draw_boolean(0.15):
        lines.append(_generate_reduction_statement(loop, total, operator))
    loop.add_accumulation(total, lines)
    # flang cannot lower a clause that names a part of a variable.
    if total.name.isidentifier() and rng.draw_boolean(0.35):
        loop.clauses.append(f"reduce({operator}:{total})")


def _choose_accumulator_type(loop: Loop, categories: tuple[str, ...]) -> Intrinsic:
    """Returns a type of `categories` in which a sum over all iterations of `loop` is exact."""
    while True:
        type = generate_intrinsic_type(loop.rng, categories)
        if type.category == "logical" or _compute_max_term(loop, type) >= 2:
            return type


def _compute_max_term(loop: Loop, type: Intrinsic) -> int:
    return (type.max_exact_magnitude - SMALL_MAGNITUDE) // (
        _MAX_TERMS_PER_ITERATION * loop.nest.max_trip_count
    )


def _generate_addend(loop: Loop, type: Intrinsic) -> Number:
    return limit_magnitude(generate_number(loop.scope, type, 1), _compute_max_term(loop, type))


def _generate_term(loop: Loop, type: Intrinsic, operator: str) -> str:
    if type.category == "logical":
        return f"({generate_condition(loop.scope)})"
    if operator == "*":
        unit = (
            f"cmplx(0, 1, {type.kind})" if type.category == "complex" else type.format_literal(-1)
        )
        unit_factor = (
            f"merge({unit}, {type.format_literal(1)}, {generate_condition(loop.scope, 0)})"
        )
        condition = loop.nest.generate_single_iteration_condition(loop.rng)
        return f"merge({type.format_literal(3)}, {unit_factor}, {condition})"
    if operator == "+":
        return _generate_addend(loop, type).operand
    return limit_magnitude(generate_number(loop.scope, type, 1), type.max_stored_magnitude).operand


def _generate_reduction_statement(loop: Loop, total: Variable, operator: str) -> str:
    rng = loop.rng
    term = _generate_term(loop, total.type, operator)
    if operator in ("max", "min") and rng.draw_boolean(0.2):
        return f"if ({term} {'>' if operator == 'max' else '<'} {total}) {total} = {term}"
    first, second = (total, term) if rng.draw_boolean(0.7) else (term, total)
    if operator == "+" and rng.draw_boolean(0.1):
        statement = f"call {_create_adding_subroutine(loop, total.type)}({total}, {term})"
    elif operator == "+" and rng.draw_boolean(0.15):
        statement = f"{total} = {total} - {term}"
    elif operator.isalpha():
        statement = f"{total} = {operator}({first}, {second})"
    else:
        statement = f"{total} = {first} {operator} {second}"
    if operator in _SATURATING and rng.draw_boolean(0.6):
        return f"if ({loop.nest.generate_single_iteration_condition(rng)}) {statement}"
    return (
        f"if ({generate_condition(loop.scope)}) {statement}"
        if rng.draw_boolean(0.25)
        else statement
    )


def _create_adding_subroutine(loop: Loop, type: Intrinsic) -> str:
    subroutine = create_device_procedure(loop.procedure.scenario, "add")
    subroutine.declare_dummy(Variable("total", type, (), loop.rng.choice([(), ("intent(inout)",)])))
    subroutine.declare_dummy(Variable("term", type, (), loop.rng.choice([(), ("value",)])))
    subroutine.add_statements("total = total + term")
    return subroutine.name


def add_recurrence(loop: Loop) -> None:
    """Adds updates to `loop` that resemble a reduction but depend on iteration order."""
    rng = loop.rng
    type = _choose_accumulator_type(loop, ("integer", "real"))
    value, term = create_host_scalar(loop.procedure, type), _generate_addend(loop, type).operand
    addition = f"{value} = {value} + {term}"
    small = limit_magnitude(generate_number(loop.scope, type, 1), SMALL_MAGNITUDE).operand
    condition = generate_condition(loop.scope, 0)
    sign = f"merge({type.format_literal(-2)}, {type.format_literal(0)}, {condition})"
    partial_sum = limit_magnitude(Number(value.name, type, type.max_exact_magnitude), 99)
    options = [
        [f"{value} = {term} - {value}"],
        [addition, f"{value} = {rng.choice(['min', 'max'])}({value}, {small})"],
        [addition, f"{value} = {value} + {value} * {sign}"],
        [addition, f"if ({generate_condition(loop.scope)}) {value} = 0"],
        [f"if ({value} < {rng.randint(0, 50)}) {addition}"],
        [addition, f"{loop.output} = {partial_sum}"],
    ]
    if type.category == "integer":
        # Each step truncates.
        options.append([f"{value} = {value} + mod({small}, {type.format_literal(3)}) * 0.5"])
    loop.add_accumulation(value, rng.choice(options))


def add_host_scalar_atomic(loop: Loop) -> None:
    function, type = choose_atomic(loop.rng)
    target = create_host_scalar(loop.procedure, type)
    loop.add_accumulation(
        target, [generate_atomic_update(loop.scope, function, target, loop.nest.max_trip_count)]
    )


def add_device_array_atomic(loop: Loop) -> None:
    function, type = choose_atomic(loop.rng)
    bounds = generate_bounds(loop.rng, (loop.rng.randint(1, 6),))
    bins = create_variable(loop.procedure, type, bounds, "device")
    target = choose_element(loop.scope, bins, 1)
    loop.add_accumulation(
        bins, [generate_atomic_update(loop.scope, function, target, loop.nest.max_trip_count)]
    )
