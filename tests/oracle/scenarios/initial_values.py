"""Device, managed and constant data with explicit or default initialization."""

from oracle.device.data import create_variable, print_variable
from oracle.device.updates import update_on_device
from oracle.fortran.datatypes import (
    Bounds,
    Derived,
    Variable,
    generate_bounds,
    generate_intrinsic_type,
)
from oracle.fortran.samples import generate_constant
from oracle.fortran.units import Scenario


def generate_initial_values(scenario: Scenario) -> None:
    rng, host = scenario.rng, scenario.driver
    for _ in rng.draw_range(2, 4):
        shape = tuple(rng.randint(2, 3) for _ in rng.draw_range(0, 2))
        declare = rng.choice([_declare_with_initializer, _declare_with_default_initialization])
        variable = declare(scenario, generate_bounds(rng, shape))
        if shape and variable.space != "constant" and rng.draw_boolean(0.4):
            update_on_device(host, variable)
        print_variable(host, variable)


def _declare_with_initializer(scenario: Scenario, bounds: Bounds) -> Variable:
    rng = scenario.rng
    # An initializer implies SAVE, which flang rejects for a procedure's device data.
    is_in_module = not scenario.is_in_main_program or rng.draw_boolean(0.3)
    space = rng.choice(["device", "managed", "constant"] if is_in_module else ["device", "managed"])
    variable = Variable(
        scenario.create_name("initialised"), scenario.generate_type(), bounds, (space,)
    )
    declarations = scenario.declarations if is_in_module else scenario.driver.declarations
    declarations.append(f"{variable.format_declaration()} = {generate_constant(rng, variable)}")
    return variable


def _declare_with_default_initialization(scenario: Scenario, bounds: Bounds) -> Variable:
    space = scenario.rng.choice(["device", "device", "managed"])
    return create_variable(scenario.driver, _define_type_with_defaults(scenario), bounds, space)


def _define_type_with_defaults(scenario: Scenario) -> Derived:
    rng, components, declarations = scenario.rng, [], []
    for _ in rng.draw_range(1, 3):
        if rng.draw_boolean(0.15):
            components.append(
                Variable(scenario.create_name("inner"), _define_type_with_defaults(scenario))
            )
            declarations.append(components[-1].format_declaration())
            continue
        bounds = generate_bounds(rng, (rng.randint(2, 3),)) if rng.draw_boolean(0.25) else ()
        component = Variable(scenario.create_name("part"), generate_intrinsic_type(rng), bounds)
        components.append(component)
        declarations.append(
            f"{component.format_declaration()} = {generate_constant(rng, component)}"
        )
    return scenario.define_type(components, declarations)
