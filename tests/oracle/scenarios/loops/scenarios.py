"""Scenarios of one kernel loop, over DO loops or DO CONCURRENT."""

from collections.abc import Callable

from oracle.device.arguments import pass_array
from oracle.device.data import fill_variable, print_variable
from oracle.device.procedures import add_device_procedures, generate_array_call
from oracle.fortran.datatypes import (
    INTEGER,
    INTEGER_8,
    NUMERIC,
    Variable,
    generate_intrinsic_type,
    generate_shape,
)
from oracle.fortran.expressions import generate_number
from oracle.fortran.forms import mark_cuda_only
from oracle.fortran.samples import SMALL_MAGNITUDE
from oracle.fortran.scope import Scope
from oracle.fortran.statements import accumulate_sources, generate_statements
from oracle.fortran.units import Procedure, Scenario
from oracle.scenarios.loops import host_variables, reductions
from oracle.scenarios.loops.body import Loop
from oracle.scenarios.loops.nests import generate_directive, generate_nest

Feature = Callable[[Loop], None]

_LOOP_CARRIED_FEATURES: dict[Feature, float] = {
    host_variables.add_loop_carried_scalar: 2,
    host_variables.add_conditional_assignment: 3,
    host_variables.add_update_by_call: 2,
    host_variables.add_aliased_scalars: 2,
    reductions.add_recurrence: 3,
    reductions.add_host_scalar_atomic: 1.5,
}


def generate_parallel_loop(scenario: Scenario) -> None:
    """Generates a kernel loop whose iterations are independent."""
    _generate_scenario(
        scenario, [reductions.add_device_array_atomic] if scenario.rng.draw_boolean(0.2) else []
    )


def generate_reducing_loop(scenario: Scenario) -> None:
    _generate_scenario(scenario, [reductions.add_reduction for _ in scenario.rng.draw_range(1, 3)])


def generate_carrying_loop(scenario: Scenario) -> None:
    """Generates a kernel loop with a loop-carried dependence through a host variable."""
    features = [scenario.rng.choose_weighted(_LOOP_CARRIED_FEATURES)]
    if scenario.rng.draw_boolean(0.3):
        features.append(
            scenario.rng.choose_weighted(_LOOP_CARRIED_FEATURES | {reductions.add_reduction: 10})
        )
    _generate_scenario(scenario, features)


def generate_concurrent_loop(scenario: Scenario) -> None:
    _generate_scenario(scenario, [], is_concurrent=True)


def _generate_scenario(
    scenario: Scenario, features: list[Feature], is_concurrent: bool = False
) -> None:
    rng, driver, procedure = scenario.rng, scenario.driver, _choose_enclosing_procedure(scenario)
    nest = generate_nest(procedure, may_be_triangular=not is_concurrent)
    outputs = [pass_array(driver, procedure, generate_intrinsic_type(rng, NUMERIC), nest.shape)]
    if rng.draw_boolean(0.25):
        outputs.append(pass_array(driver, procedure, scenario.generate_type(), nest.shape))
    elements = [nest.select_iteration_element(output.in_callee) for output in outputs]
    scope = Scope(procedure, is_in_kernel_loop=True, is_pure=is_concurrent).with_readable(
        *nest.indices
    )

    loop = Loop(procedure, nest, scope.with_writable(*elements), elements[0])
    if rng.draw_boolean(0.4):
        _add_lookup_table(loop)
    for _ in rng.draw_range(0, 2):
        host_variables.add_read_only_scalar(loop)
    invariants = loop.scope.read_only[len(nest.levels) :]
    loop.scope = add_device_procedures(loop.scope)
    for _ in rng.draw_range(0, 2):
        host_variables.add_private_scalar(loop)
    if procedure is not driver and rng.draw_boolean(0.35):
        host_variables.add_optional_dummy(loop, may_update=bool(features))
    for feature in features:
        feature(loop)
    loop.statement_groups.append(generate_statements(loop.scope, 3))

    lines = (
        _generate_do_concurrent(loop, invariants) if is_concurrent else _generate_nested_loops(loop)
    )
    _add_launches(loop, lines)
    if procedure is not driver:
        driver.add_statements(procedure.format_call())
    for output in outputs:
        print_variable(driver, output.in_caller)


def _choose_enclosing_procedure(scenario: Scenario) -> Procedure:
    """Returns the procedure that will contain the loop: the driver or a new one."""
    location = scenario.rng.choose_weighted({"driver": 4, "module": 4, "internal": 2})
    if location == "driver":
        return scenario.driver
    if location == "module":
        return scenario.create_host_procedure("sweep")
    scenario.driver.internal_procedures.append(
        Procedure(scenario, scenario.create_name("sweep"), uses_cudafor=True)
    )
    return scenario.driver.internal_procedures[-1]


def _add_lookup_table(loop: Loop) -> None:
    """Adds a device array of which every iteration of `loop` may read any element."""
    rng, scenario = loop.rng, loop.procedure.scenario
    shape = generate_shape(rng, rng.randint(1, 2))
    table = pass_array(scenario.driver, loop.procedure, scenario.generate_type(), shape).in_callee
    loop.scope = loop.scope.with_readable(table)
    loop.observed.append(table)
    if not loop.scope.is_pure and rng.draw_boolean(0.3):
        loop.statement_groups.append([generate_array_call(loop.scope, table, loop.output)])


def _generate_body(loop: Loop) -> list[str]:
    loop.rng.shuffle(loop.statement_groups)
    middle = [line for group in loop.statement_groups for line in group]
    observed = [*loop.observed, loop.rng.choice(loop.nest.indices)]
    return [*loop.prologue, *middle, *accumulate_sources(loop.scope, loop.output, observed)]


def _generate_nested_loops(loop: Loop) -> list[str]:
    levels = loop.nest.levels
    collapse_count = (
        len(levels) if loop.rng.draw_boolean(0.75) else loop.rng.randint(1, len(levels))
    )
    return [
        mark_cuda_only(
            " ".join([generate_directive(loop.procedure, collapse_count), *loop.clauses])
        ),
        *(f"do {level.index} = {level.format_limits(', ')}" for level in levels),
        *_generate_body(loop),
        *["end do"] * len(levels),
    ]


def _generate_do_concurrent(loop: Loop, invariants: tuple[Variable, ...]) -> list[str]:
    """Returns `loop` as a DO CONCURRENT construct whose body uses copies of the indices."""
    controls, copies, widened = [], [], []
    for level in loop.nest.levels:
        index = loop.procedure.declare_local("concurrent", INTEGER)
        controls.append(f"{index} = {level.format_limits(':')}")
        copies.append(f"{level.index} = {index}")
        widened.append(Variable(f"int({index}, 8)", INTEGER_8))
    if loop.rng.draw_boolean(0.5):
        controls.append(_generate_mask(loop, widened, invariants))
    return [
        # flang crashes on a count above 1 here.
        mark_cuda_only(generate_directive(loop.procedure, 1)),
        f"do concurrent ({', '.join(controls)})",
        *copies,
        *_generate_body(loop),
        "end do",
    ]


def _generate_mask(loop: Loop, indices: list[Variable], invariants: tuple[Variable, ...]) -> str:
    terms = [f"{loop.rng.randint(1, 5)} * {index}" for index in indices]
    terms.append(
        generate_number(Scope(loop.procedure).with_readable(*invariants), INTEGER_8, 0).operand
    )
    return f"modulo({' + '.join(terms)}, {loop.rng.randint(2, 7)}_8) > 0"


def _add_launches(loop: Loop, lines: list[str]) -> None:
    """Adds one or more executions of the loop's `lines`, with the host code around each."""
    procedure, key = loop.procedure, ""
    if loop.rng.draw_boolean(0.4):
        key = procedure.declare_local("round", INTEGER).name
        procedure.add_statements(f"do {key} = 1, {loop.rng.randint(2, 3)}")
    for variable in loop.reset_before_launch:
        fill_variable(procedure, variable, key, SMALL_MAGNITUDE)
    procedure.add_statements(*lines)
    for variable in loop.modified_after_launch:
        fill_variable(procedure, variable, key)
    for variable in loop.printed_after_launch:
        print_variable(procedure, variable)
    if key:
        procedure.add_statements("end do")
