"""Random statements and control flow over the variables of a scope."""

from dataclasses import replace

from oracle.fortran.arithmetic import Number, combine_numbers, generate_sum, limit_magnitude
from oracle.fortran.datatypes import INTEGER, NUMERIC, Derived, Variable, generate_intrinsic_type
from oracle.fortran.expressions import (
    choose_element,
    choose_intrinsic_array,
    choose_scalar_subobject,
    generate_argument,
    generate_condition,
    generate_expression,
    generate_number,
    generate_number_from,
)
from oracle.fortran.scope import Scope
from oracle.fortran.sections import generate_common_shape, generate_section


def generate_statements(scope: Scope, max_count: int, depth: int = 2) -> list[str]:
    """Returns up to `max_count` statements, with constructs nested up to `depth`.

    `scope` must have a writable variable.
    """
    weights = {
        _generate_assignment: 7,
        _generate_array_assignment: 2,
        _generate_logical_if: 1,
        _generate_unreachable_stop: 0.3,
    }
    if scope.subroutines:
        weights[_generate_call] = 3
    if depth > 0:
        weights |= {
            _generate_if: 2,
            _generate_do: 1.5,
            _generate_do_while: 0.8,
            _generate_select_case: 0.8,
            _generate_block: 0.7,
        }
    generators = [scope.rng.choose_weighted(weights) for _ in scope.rng.draw_range(1, max_count)]
    return [line for generate in generators for line in generate(scope, depth - 1)]


def generate_definition(scope: Scope, variable: Variable) -> list[str]:
    """Returns statements that initialize all of `variable` without reading it."""
    if variable.bounds and scope.rng.draw_boolean(0.6):
        counter = scope.procedure.declare_local("k", INTEGER)
        dimension = variable.bounds[0]
        rest = [":"] * (len(variable.bounds) - 1)
        value = generate_expression(scope.with_readable(counter), variable.type, 1)
        return [
            f"do {counter} = {dimension[0]}, {dimension[-1]}",
            f"{variable.select_element([counter.name, *rest])} = {value}",
            "end do",
        ]
    if isinstance(variable.type, Derived) and not variable.bounds and scope.rng.draw_boolean(0.6):
        components = [variable.select_component(each) for each in variable.type.components]
        return [line for each in components for line in generate_definition(scope, each)]
    return [f"{variable} = {generate_expression(scope, variable.type, 1)}"]


def accumulate_sources(scope: Scope, target: Variable, sources: list[Variable]) -> list[str]:
    """Returns statements that add a subobject of each of `sources` to the scalar `target`.

    A wrong value in a source then changes the program's output.
    """
    type, lines = target.type, []
    for start in range(0, len(sources), 3):
        total = Number(target.name, type, type.max_stored_magnitude)
        for source in sources[start : start + 3]:
            total = generate_sum(scope.rng, total, generate_number_from(scope, source, type))
        lines.append(f"{target} = {limit_magnitude(total, type.max_stored_magnitude)}")
    return lines


def _generate_assignment(scope: Scope, depth: int) -> list[str]:
    rng = scope.rng
    variable = rng.choice(scope.writable)
    target = (
        choose_element(scope, variable, 1)
        if rng.draw_boolean(0.3)
        else choose_scalar_subobject(scope, variable)
    )
    type = target.type
    if type.category in NUMERIC and rng.draw_boolean(0.2):
        other_type = generate_intrinsic_type(rng, NUMERIC)
        value = limit_magnitude(generate_number(scope, other_type), type.max_stored_magnitude)
        return [f"{target} = {value}"]
    if type.category in ("logical", "character") and rng.draw_boolean(0.5):
        type = generate_intrinsic_type(rng, (type.category,))
    return [f"{target} = {generate_expression(scope, type)}"]


def _generate_array_assignment(scope: Scope, depth: int) -> list[str]:
    rng = scope.rng
    arrays = [array for each in scope.writable if (array := choose_intrinsic_array(scope, each))]
    if not arrays:
        return _generate_assignment(scope, depth)
    array = rng.choice(arrays)
    type, shape = array.type, generate_common_shape(rng, array)
    target, source = generate_section(rng, array, shape), generate_section(rng, array, shape)
    if type.category not in NUMERIC:
        value = rng.choice([source.name, generate_expression(scope, type, 1)])
        return [f"{target} = {value}"]
    other = rng.choice(
        [Number(target.name, type, type.max_stored_magnitude), generate_number(scope, type, 1)]
    )
    value = combine_numbers(rng, Number(source.name, type, type.max_stored_magnitude), other)
    return [f"{target} = {limit_magnitude(value, type.max_stored_magnitude)}"]


def _generate_logical_if(scope: Scope, depth: int) -> list[str]:
    return [f"if ({generate_condition(scope)}) {_generate_assignment(scope, depth)[0]}"]


def _generate_unreachable_stop(scope: Scope, depth: int) -> list[str]:
    value = generate_number_from(scope, scope.rng.choice(scope.writable), INTEGER)
    stops = ["error stop", "error stop 'unreachable'"] + ([] if scope.is_pure else ["stop 3"])
    return [f"if ({value} > {value.bound}) {scope.rng.choice(stops)}"]


def _generate_call(scope: Scope, depth: int) -> list[str]:
    subroutine = scope.rng.choice(scope.subroutines)
    matching = [each for each in scope.writable if each.type == subroutine.output_type]
    if not matching:
        return _generate_assignment(scope, depth)
    target = choose_element(scope, scope.rng.choice(matching), 1)
    # An input that is passed by reference must not overlap the argument that is updated.
    inputs = [generate_argument(replace(scope, writable=()), type, 1) for type in subroutine.inputs]
    return [f"call {subroutine.name}({', '.join([target.name, *inputs])})"]


def _generate_if(scope: Scope, depth: int) -> list[str]:
    lines = [f"if ({generate_condition(scope)}) then", *generate_statements(scope, 2, depth)]
    if scope.rng.draw_boolean(0.2):
        lines += [
            f"else if ({generate_condition(scope)}) then",
            *generate_statements(scope, 1, depth),
        ]
    if scope.rng.draw_boolean(0.4):
        lines += ["else", *generate_statements(scope, 1, depth)]
    return [*lines, "end if"]


def _generate_loop_body(scope: Scope, depth: int) -> list[str]:
    body = generate_statements(scope, 2, depth)
    # flang rejects EXIT and CYCLE in a kernel loop, even in an inner loop.
    if not scope.is_in_kernel_loop and scope.rng.draw_boolean(0.5):
        jump = f"if ({generate_condition(scope)}) {scope.rng.choice(['exit', 'cycle'])}"
        return [jump, *body] if scope.rng.draw_boolean(0.6) else [*body, jump]
    return body


def _generate_do(scope: Scope, depth: int) -> list[str]:
    rng, counter = scope.rng, scope.procedure.declare_local("k", INTEGER)
    varying = limit_magnitude(generate_number(scope, INTEGER, 1), 4)
    control = rng.choice(
        [f"1, {rng.randint(2, 4)}", f"0, {varying}", f"{varying}, -2, -{rng.randint(1, 2)}"]
    )
    return [
        f"do {counter} = {control}",
        *_generate_loop_body(scope.with_readable(counter), depth),
        "end do",
    ]


def _generate_do_while(scope: Scope, depth: int) -> list[str]:
    counter = scope.procedure.declare_local("k", INTEGER)
    inner = scope.with_readable(counter)
    return [
        f"{counter} = 0",
        f"do while ({counter} < 1 .or. ({counter} < 4 .and. ({generate_condition(inner)})))",
        f"{counter} = {counter} + 1",
        *_generate_loop_body(inner, depth),
        "end do",
    ]


def _generate_select_case(scope: Scope, depth: int) -> list[str]:
    rng = scope.rng
    selector = limit_magnitude(
        generate_number(scope, generate_intrinsic_type(rng, ("integer",)), 1), 4
    )
    lines = [f"select case ({selector})"]
    for label in rng.sample(["(:-2)", "(-1, 3)", "(0)", "(1:2)", "default"], rng.randint(2, 3)):
        lines += [f"case {label}", *generate_statements(scope, 1, depth)]
    return [*lines, "end select"]


def _generate_block(scope: Scope, depth: int) -> list[str]:
    local = Variable(
        scope.procedure.scenario.create_name("inner"), generate_intrinsic_type(scope.rng)
    )
    return [
        "block",
        local.format_declaration(),
        *generate_definition(scope, local),
        *generate_statements(scope.with_readable(local), 2, depth),
        "end block",
    ]
