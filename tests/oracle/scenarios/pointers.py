"""A device pointer that is reassociated between launches, without synchronization."""

from dataclasses import replace

from oracle.device.arguments import pass_variable
from oracle.device.data import create_variable, fill_variable, print_values, print_variable
from oracle.device.launches import create_kernel
from oracle.device.updates import (
    generate_updating_body,
    launch_updating_kernel,
    update_by_kernel_loop,
)
from oracle.fortran.datatypes import (
    Type,
    Variable,
    create_default_bounds,
    generate_bounds,
    generate_shape,
)
from oracle.fortran.sections import generate_section
from oracle.fortran.units import Procedure, Scenario


def generate_pointers(scenario: Scenario) -> None:
    rng, host = scenario.rng, scenario.driver
    type, rank = scenario.generate_type(), rng.choose_weighted({1: 3, 2: 1})
    targets = []
    for _ in range(2):
        bounds = generate_bounds(rng, generate_shape(rng, rng.choice([rank, rank, rank + 1])))
        targets.append(create_variable(host, type, bounds, "device", is_target=True))
        fill_variable(host, targets[-1])
    location = rng.choice(["local", "module", "component"])
    pointer = _declare_pointer(host, type, rank, location)
    kernel = _create_pointer_kernel(pointer, scenario, is_module_variable=location == "module")

    for _ in rng.draw_range(2, 4):
        pointer = _associate_pointer(host, pointer, rng.choice(targets))
        use = rng.choose_weighted({"kernel": 6, "kernel loop": 3, "read": 1, "write": 1})
        if use == "kernel":
            launch_updating_kernel(host, kernel)
        elif use == "kernel loop":
            update_by_kernel_loop(host, pointer)
        elif use == "read":
            print_variable(host, pointer)
        else:
            fill_variable(host, pointer)
    print_values(host, f"bounds of {pointer}", f"lbound({pointer})", f"ubound({pointer})")
    if rng.draw_boolean(0.5):
        host.add_statements(f"nullify({pointer})")
    for target in targets:
        print_variable(host, target)


def _declare_pointer(host: Procedure, type: Type, rank: int, location: str) -> Variable:
    scenario, bounds, attributes = (
        host.scenario,
        create_default_bounds((1,) * rank),
        ("device", "pointer"),
    )
    if location == "local":
        return host.declare_local("view", type, bounds, attributes)
    if location == "module":
        return scenario.declare_module_variable("view", type, bounds, attributes)
    component = Variable(scenario.create_name("view"), type, bounds, attributes)
    return host.declare_local("holder", scenario.define_enclosing_type(component)).select_component(
        component
    )


def _create_pointer_kernel(
    pointer: Variable, scenario: Scenario, is_module_variable: bool
) -> Procedure:
    kernel = create_kernel(scenario)
    if is_module_variable and scenario.rng.draw_boolean(0.6):
        kernel_array = pointer
    elif scenario.rng.draw_boolean(0.6):
        kernel_array = pass_variable(kernel, pointer, "device", "pointer")
    else:
        kernel_array = Variable(scenario.create_name("array"), pointer.type, pointer.bounds)
        kernel.declare_dummy(kernel_array, pointer.name, [":"] * len(pointer.bounds))
    generate_updating_body(kernel, kernel_array)
    return kernel


def _associate_pointer(host: Procedure, pointer: Variable, target: Variable) -> Variable:
    """Associates `pointer` with `target` or a section; returns it with its new bounds."""
    rng, rank = host.rng, len(pointer.bounds)
    if len(target.bounds) == rank and rng.draw_boolean(0.4):
        host.add_statements(f"{pointer} => {target}")
        return replace(pointer, bounds=target.bounds)
    if "pointer" not in target.attributes and len(target.bounds) > rank and rng.draw_boolean(0.3):
        bounds = generate_bounds(rng, (target.size // 2, 2) if rank == 2 else (target.size,))
        limits = [f"{each[0]}:{each[-1]}" for each in bounds]
        host.add_statements(f"{pointer.select_element(limits)} => {target}")
        return replace(pointer, bounds=bounds)
    shape = tuple(rng.randint(1, extent) for extent in target.shape[:rank])
    bounds = generate_bounds(rng, shape)
    section = generate_section(rng, target, shape)
    if bounds == create_default_bounds(shape) and section.name != target.name:
        host.add_statements(f"{pointer} => {section}")
    else:
        host.add_statements(
            f"{pointer.select_element([f'{each.start}:' for each in bounds])} => {section}"
        )
    return replace(pointer, bounds=bounds)
