"""Allocatable arrays that change their bounds: by ALLOCATE, SOURCE, MOLD and assignment."""

from dataclasses import replace

from oracle.device.data import (
    create_variable,
    fill_variable,
    print_values,
    print_variable,
    synchronize_device,
)
from oracle.device.updates import update_on_device
from oracle.fortran.datatypes import Variable, generate_bounds, generate_shape
from oracle.fortran.sections import generate_common_shape, generate_section
from oracle.fortran.units import Procedure, Scenario


def generate_allocation(scenario: Scenario) -> None:
    rng, host = scenario.rng, scenario.driver
    type, rank = scenario.generate_type(), rng.choose_weighted({1: 5, 2: 3, 3: 1})
    spaces = ["host", "device", rng.choice(["device", "managed", "pinned"])]
    arrays = []
    for space in spaces:
        bounds = generate_bounds(rng, generate_shape(rng, rank))
        arrays.append(create_variable(host, type, bounds, space, storage="allocatable"))
        fill_variable(host, arrays[-1])

    steps = {
        _reallocate_with_bounds: 2,
        _reallocate_with_source: 3,
        _reallocate_with_scalar_source: 1,
        _reallocate_with_mold: 2,
        _reallocate_by_assignment: 4,
    }
    for _ in rng.draw_range(2, 4):
        target_index, source_index = rng.sample(range(len(arrays)), 2)
        if {spaces[target_index], spaces[source_index]} & {"managed", "pinned"}:
            synchronize_device(host)
        array = arrays[target_index] = rng.choose_weighted(steps)(
            host, arrays[target_index], arrays[source_index]
        )
        print_values(host, f"bounds of {array}", f"lbound({array})", f"ubound({array})")
        if array.space in ("device", "managed") and rng.draw_boolean(0.4):
            update_on_device(host, array)
    for array in arrays:
        print_variable(host, array)


# Each `_reallocate_*` function gives `array` new bounds and values, and returns the updated
# variable. `other` is the source or mold, where one is needed.


def _regenerate_bounds(host: Procedure, array: Variable) -> Variable:
    shape = generate_shape(host.rng, len(array.bounds))
    return replace(array, bounds=generate_bounds(host.rng, shape))


def _reallocate_with_bounds(host: Procedure, array: Variable, other: Variable) -> Variable:
    array = _regenerate_bounds(host, array)
    host.add_statements(f"deallocate({array})")
    print_values(host, f"{array} is allocated", f"allocated({array})")
    host.add_statements(f"allocate({array.name_with_bounds})")
    fill_variable(host, array)
    return array


def _reallocate_with_source(host: Procedure, array: Variable, other: Variable) -> Variable:
    host.add_statements(f"deallocate({array})", f"allocate({array}, source={other})")
    return replace(array, bounds=other.bounds)


def _reallocate_with_scalar_source(host: Procedure, array: Variable, other: Variable) -> Variable:
    array, scalar = _regenerate_bounds(host, array), host.declare_local("scalar", array.type)
    fill_variable(host, scalar)
    host.add_statements(
        f"deallocate({array})", f"allocate({array.name_with_bounds}, source={scalar})"
    )
    return array


def _reallocate_with_mold(host: Procedure, array: Variable, other: Variable) -> Variable:
    array = replace(array, bounds=other.bounds)
    host.add_statements(f"deallocate({array})", f"allocate({array}, mold={other})")
    fill_variable(host, array)
    return array


def _reallocate_by_assignment(host: Procedure, array: Variable, other: Variable) -> Variable:
    rng = host.rng
    shape = generate_common_shape(rng, other)
    if len(shape) == len(other.bounds) and rng.draw_boolean(0.4):
        other = generate_section(rng, other, shape)
    was_deallocated = rng.draw_boolean(0.3)
    if was_deallocated:
        host.add_statements(f"deallocate({array})")
    host.add_statements(f"{array} = {other}")
    keeps_bounds = array.shape == other.shape and not was_deallocated
    return array if keeps_bounds else replace(array, bounds=other.bounds)
