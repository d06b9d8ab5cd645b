"""CONSTANT data that the host sets and then reads."""

from oracle.device.arguments import pass_variable
from oracle.device.data import create_variable, fill_variable, print_values, print_variable
from oracle.device.launches import create_kernel, launch_with_options
from oracle.device.updates import generate_update, update_by_kernel_loop
from oracle.fortran.datatypes import INTEGER, Variable, add_offset, generate_bounds, generate_shape
from oracle.fortran.scope import Scope
from oracle.fortran.units import Procedure, Scenario


def generate_constant_data(scenario: Scenario) -> None:
    """Generates host reads of CONSTANT data in expressions, control flow and launches."""
    rng, host = scenario.rng, scenario.driver
    bounds = generate_bounds(rng, generate_shape(rng, 1)) if rng.draw_boolean(0.5) else ()
    table = create_variable(host, scenario.generate_type(), bounds, "constant")
    fill_variable(host, table)
    print_variable(host, table)
    count = create_variable(host, INTEGER, (), "constant")
    array = create_variable(host, scenario.generate_type(), generate_bounds(rng, (12,)), "device")
    fill_variable(host, array)
    for _ in rng.draw_range(1, 2):
        host.add_statements(f"{count} = {host.format_maybe_opaque(rng.randint(1, 4))}")
        rng.choice([_read_in_expression, _read_in_control, _read_in_launch])(host, count, array)
    print_variable(host, array)


def _read_in_expression(host: Procedure, count: Variable, array: Variable) -> None:
    result = host.declare_local("result", INTEGER)
    host.add_statements(f"{result} = {count} * {host.rng.randint(2, 9)} + hidden(1)")
    print_values(host, result.name, result.name)


def _read_in_control(host: Procedure, count: Variable, array: Variable) -> None:
    if host.rng.draw_boolean(0.5):
        opening, closing = f"do {host.declare_local('round', INTEGER)} = 1, {count}", "end do"
    else:
        opening, closing = f"if ({count} > 2) then", "end if"
    host.add_statements(opening)
    update_by_kernel_loop(host, array)
    host.add_statements(closing)


def _read_in_launch(host: Procedure, count: Variable, array: Variable) -> None:
    kernel = create_kernel(host.scenario)
    dummy = pass_variable(kernel, array)
    thread_element = dummy.select_element([add_offset("threadIdx%x", dummy.bounds[0].start - 1)])
    kernel.add_statements(generate_update(Scope(kernel).with_readable(count), thread_element))
    launch_with_options(host, kernel, ["1", count.name])
