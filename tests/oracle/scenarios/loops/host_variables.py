"""Adds uses of host variables, other than reductions, to a kernel loop."""

from oracle.device.arguments import pass_variable
from oracle.device.data import fill_variable, print_values
from oracle.device.procedures import generate_device_subroutine
from oracle.device.updates import generate_update
from oracle.fortran.datatypes import NUMERIC, Variable, generate_bounds, generate_intrinsic_type
from oracle.fortran.expressions import generate_argument, generate_condition, generate_expression
from oracle.fortran.scope import Scope
from oracle.fortran.statements import accumulate_sources, generate_definition
from oracle.scenarios.loops.body import Loop
from oracle.scenarios.loops.designators import create_aliased_scalars, create_host_scalar


def _create_filled_scalar(loop: Loop) -> Variable:
    variable = create_host_scalar(loop.procedure, loop.procedure.scenario.generate_type())
    fill_variable(loop.procedure, variable)
    return variable


def add_read_only_scalar(loop: Loop) -> None:
    procedure, driver = loop.procedure, loop.procedure.scenario.driver
    if procedure is not driver and loop.rng.draw_boolean(0.25):
        actual = driver.declare_local("actual", procedure.scenario.generate_type())
        fill_variable(driver, actual)
        variable = pass_variable(procedure, actual, loop.rng.choice(["intent(in)", "value"]))
    else:
        variable = _create_filled_scalar(loop)
        loop.modified_after_launch.append(variable)
    loop.scope = loop.scope.with_readable(variable)
    loop.observed.append(variable)


def add_private_scalar(loop: Loop) -> None:
    """Adds a host scalar that every iteration of `loop` writes before reading."""
    rng, scenario = loop.rng, loop.procedure.scenario
    type = scenario.generate_type()
    if rng.draw_boolean(0.15):
        # flang lets a kernel loop use a host array only as a component.
        bounds = generate_bounds(rng, (rng.randint(2, 5),))
        type = scenario.define_type(
            [Variable(scenario.create_name("row"), generate_intrinsic_type(rng), bounds)]
        )
    variable = create_host_scalar(loop.procedure, type)
    # After DO CONCURRENT its value is undefined.
    if not loop.scope.is_pure and rng.draw_boolean(0.4):
        fill_variable(loop.procedure, variable)
        loop.printed_after_launch.append(variable)
    loop.prologue += generate_definition(loop.scope, variable)
    loop.scope = loop.scope.with_writable(variable)
    loop.observed.append(variable)


def add_loop_carried_scalar(loop: Loop) -> None:
    """Adds a host scalar that any statement of `loop` may read or write."""
    variable = _create_filled_scalar(loop)
    loop.statement_groups.append([generate_update(loop.scope, variable)])
    loop.scope = loop.scope.with_writable(variable)
    loop.printed_after_launch.append(variable)


def add_conditional_assignment(loop: Loop) -> None:
    rng, variable = loop.rng, _create_filled_scalar(loop)
    test = (
        loop.nest.generate_single_iteration_condition(rng)
        if rng.draw_boolean(0.3)
        else generate_condition(loop.scope)
    )
    # An empty scope yields a constant, which models setting a flag.
    source = loop.scope if rng.draw_boolean(0.7) else Scope(loop.procedure)
    loop.statement_groups.append(
        [f"if ({test}) {variable} = {generate_expression(source, variable.type, 1)}"]
    )
    loop.printed_after_launch.append(variable)
    if rng.draw_boolean(0.5):
        loop.observed.append(variable)


def add_update_by_call(loop: Loop) -> None:
    variable = _create_filled_scalar(loop)
    subroutine = generate_device_subroutine(loop.scope, variable.type)
    inputs = [generate_argument(loop.scope, type, 1) for type in subroutine.inputs]
    loop.statement_groups.append([f"call {subroutine.name}({', '.join([variable.name, *inputs])})"])
    loop.printed_after_launch.append(variable)


def add_aliased_scalars(loop: Loop) -> None:
    """Adds a write and a read of one scalar through two aliases, which hides the dependence."""
    names = list(create_aliased_scalars(loop.procedure, generate_intrinsic_type(loop.rng, NUMERIC)))
    loop.rng.shuffle(names)
    written, read = names
    fill_variable(loop.procedure, read)
    loop.statement_groups.append(
        [f"{written} = {generate_expression(loop.scope.with_readable(read), written.type)}"]
    )
    loop.observed.append(read)
    loop.printed_after_launch.append(read)


def add_optional_dummy(loop: Loop, may_update: bool) -> None:
    """Adds an OPTIONAL dummy that `loop` reads if present, or updates if `may_update`."""
    rng, procedure, driver = loop.rng, loop.procedure, loop.procedure.scenario.driver
    dummy = Variable(
        procedure.scenario.create_name("maybe"), generate_intrinsic_type(rng), (), ("optional",)
    )
    if rng.draw_boolean(0.5):
        actual = driver.declare_local("actual", dummy.type)
        fill_variable(driver, actual)
        procedure.declare_dummy(dummy, actual.name)
        loop.printed_after_launch.append(dummy)
    else:
        procedure.declare_dummy(dummy)
        print_values(procedure, dummy.name, f"present({dummy})")
    if may_update and rng.draw_boolean(0.5):
        statement = generate_update(loop.scope, dummy)
    else:
        (statement,) = accumulate_sources(loop.scope, loop.output, [dummy])
    loop.statement_groups.append([f"if (present({dummy})) {statement}"])
