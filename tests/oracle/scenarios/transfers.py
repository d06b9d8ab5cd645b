"""Assignments between host, device, managed and pinned arrays."""

from oracle.device.data import (
    create_variable,
    fill_variable,
    print_values,
    print_variable,
    synchronize_device,
)
from oracle.fortran.arithmetic import Number, combine_numbers, create_constant, limit_magnitude
from oracle.fortran.datatypes import (
    NUMERIC,
    Intrinsic,
    Type,
    Variable,
    generate_bounds,
    generate_intrinsic_type,
    generate_shape,
)
from oracle.fortran.samples import SMALL_MAGNITUDE, generate_constant
from oracle.fortran.sections import generate_common_shape, generate_section
from oracle.fortran.units import Procedure, Scenario

_HALF_PRECISION = Intrinsic("real", 2)
# flang allows integer(16) in device memory only as a component.
_INTEGER_16 = Intrinsic("integer", 16)
# Host-only types: stock flang miscompiles arrays of a type with an 80-bit component.
_WIDE_TYPES = (_INTEGER_16, Intrinsic("real", 10), Intrinsic("complex", 10))


def generate_transfers(scenario: Scenario) -> None:
    """Generates assignments between arrays of one type."""
    rng = scenario.rng
    if rng.draw_boolean(0.08):
        type = scenario.define_enclosing_type(Variable(scenario.create_name("wide"), _INTEGER_16))
        _generate_scenario(scenario, [type] * 3, magnitude=99)
    elif rng.draw_boolean(0.05):
        _generate_scenario(scenario, [_HALF_PRECISION] * 3, magnitude=99)
    else:
        type = (
            scenario.generate_derived_type()
            if rng.draw_boolean(0.25)
            else generate_intrinsic_type(rng)
        )
        _generate_scenario(scenario, [type] * rng.randint(3, 4))


def generate_conversions(scenario: Scenario) -> None:
    """Generates assignments between arrays that differ in type, kind or length."""
    rng = scenario.rng
    categories = rng.choose_weighted({NUMERIC: 5, ("character",): 3, ("logical",): 1})
    host_type, *others = (generate_intrinsic_type(rng, categories) for _ in range(3))
    if categories == NUMERIC and rng.draw_boolean(0.25):
        host_type = rng.choice(_WIDE_TYPES)
    _generate_scenario(scenario, [host_type, *others], magnitude=99)


def _generate_scenario(scenario: Scenario, types: list[Type], magnitude: int | None = None) -> None:
    """Generates assignments among one array for each of `types`.

    The first array is in host memory, and the second in device memory.
    """
    rng, host = scenario.rng, scenario.driver
    others = {"device": 4, "managed": 2, "pinned": 1.5, "host": 1}
    spaces = ["host", "device", *(rng.choose_weighted(others) for _ in types[2:])]
    default_shape = generate_shape(rng, rng.choose_weighted({1: 4, 2: 4, 3: 2}))
    storage = rng.choice(["fixed", "allocatable"]) if len(set(types)) > 1 else None
    arrays = []
    for type, space in zip(types, spaces, strict=True):
        shape = default_shape if rng.draw_boolean(0.7) else generate_shape(rng, rng.randint(1, 3))
        arrays.append(create_variable(host, type, generate_bounds(rng, shape), space, storage))
        fill_variable(host, arrays[-1], magnitude=magnitude)

    steps = {
        _assign_whole_array: 2,
        _assign_sections: 5,
        _broadcast_scalar: 2,
        _assign_elements: 2,
        _assign_expression: 2,
    }
    for _ in rng.draw_range(3, 7):
        target = rng.choice(arrays)
        source = rng.choose_weighted({each: 1 if each is target else 4 for each in arrays})
        step = rng.choose_weighted(steps)
        if _is_device_data_conversion(target, source):
            if _is_supported_array_conversion(target, source):
                step = _assign_whole_array
            else:
                source = arrays[0]
        # A copy within the device need not have finished when the assignment returns.
        if {target.space, source.space} & {"managed", "pinned"}:
            synchronize_device(host)
        step(host, target, source)
    for array in arrays:
        print_variable(host, array)


def _is_device_data_conversion(target: Variable, source: Variable) -> bool:
    has_different_type = target.type != source.type and source.type.category != "character"
    return has_different_type and source.space in ("device", "managed")


def _is_supported_array_conversion(target: Variable, source: Variable) -> bool:
    """Returns whether flang converts the type of the device array `source` in an assignment. flang
    supports this for only some whole arrays, and for no section or element.
    """
    if target.shape != source.shape or not target.name.isidentifier():
        return False
    if target.is_deferred:
        return source.is_deferred
    is_simple = not source.is_deferred and source.type.category != "complex"
    return target.space == "host" and is_simple


def _generate_conforming_sections(
    host: Procedure, target: Variable, source: Variable
) -> tuple[Variable, Variable]:
    rng = host.rng
    shape = generate_common_shape(rng, target, source)
    if rng.draw_boolean(0.04):
        shape = (0, *shape[1:])
    return (
        generate_section(rng, target, shape, format_stride=host.format_maybe_opaque),
        generate_section(rng, source, shape, format_stride=host.format_maybe_opaque),
    )


def _assign_whole_array(host: Procedure, target: Variable, source: Variable) -> None:
    if target.shape == source.shape and target is not source:
        host.add_statements(f"{target} = {source}")
    else:
        _assign_sections(host, target, source)


def _assign_sections(host: Procedure, target: Variable, source: Variable) -> None:
    target, source = _generate_conforming_sections(host, target, source)
    host.add_statements(f"{target} = {source}")


def _broadcast_scalar(host: Procedure, target: Variable, source: Variable) -> None:
    rng = host.rng
    if rng.draw_boolean(0.3):
        value = generate_constant(rng, Variable("", source.type))
    elif rng.draw_boolean(0.3) and target is not source:
        value = generate_section(rng, source, ())
    else:
        value = host.declare_local("scalar", source.type)
        fill_variable(host, value, magnitude=99)
    if rng.draw_boolean(0.7):
        target = generate_section(rng, target, generate_common_shape(rng, target))
    host.add_statements(f"{target} = {value}")


def _assign_elements(host: Procedure, target: Variable, source: Variable) -> None:
    rng = host.rng
    target_element, source_element = (
        generate_section(rng, target, ()),
        generate_section(rng, source, ()),
    )
    if rng.draw_boolean(0.5):
        host.add_statements(f"{target_element} = {source_element}")
        return
    scalar = host.declare_local("scalar", target.type)
    host.add_statements(f"{scalar} = {source_element}", f"{target_element} = {scalar}")
    print_values(host, scalar.name, scalar.name)


def _assign_expression(host: Procedure, target: Variable, source: Variable) -> None:
    """Assigns an expression. The host evaluates it, so only one side may be device data."""
    rng, type = host.rng, source.type
    is_usable = type.category in NUMERIC and type not in (_HALF_PRECISION, *_WIDE_TYPES)
    if not is_usable or (source.space in ("device", "managed") and target.space != "host"):
        _assign_sections(host, target, source)
        return
    target, source = _generate_conforming_sections(host, target, source)
    operand = Number(source.name, type, type.max_stored_magnitude)
    value = combine_numbers(rng, operand, create_constant(rng.randint(2, SMALL_MAGNITUDE), type))
    host.add_statements(f"{target} = {limit_magnitude(value, 99)}")
