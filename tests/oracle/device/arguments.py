"""Passes device arrays and host values to kernels and other procedures."""

from dataclasses import dataclass, replace

from oracle.device.data import choose_device_space, create_variable, fill_variable
from oracle.fortran.datatypes import (
    INTEGER,
    Type,
    Variable,
    format_explicit_bounds,
    generate_bounds,
)
from oracle.fortran.sections import generate_section
from oracle.fortran.units import Procedure

_PASSING_MODE_WEIGHTS = {
    "explicit shape": 2,
    "adjustable": 2,
    "assumed size": 2,
    "assumed shape": 3,
    "section": 3,
    "allocatable": 1.5,
    "pointer": 1.5,
    "module": 2,
}


@dataclass(frozen=True)
class ArrayArgument:
    """An array argument: the caller's variable and the callee's variable."""

    in_caller: Variable
    in_callee: Variable
    has_descriptor: bool = False


def pass_array(
    caller: Procedure,
    callee: Procedure,
    type: Type,
    shape: tuple[int, ...],
    magnitude: int | None = None,
) -> ArrayArgument:
    """Creates and fills a device array in `caller`, and passes it to `callee` with `shape`."""
    rng = caller.rng
    mode = "same procedure" if callee is caller else rng.choose_weighted(_PASSING_MODE_WEIGHTS)
    caller_array = _create_actual_array(caller, mode, type, shape)
    fill_variable(caller, caller_array, magnitude=magnitude)
    if mode in ("same procedure", "module"):
        return ArrayArgument(caller_array, caller_array, caller_array.is_deferred)

    name = callee.scenario.create_name("array")
    if mode in ("allocatable", "pointer"):
        inner = Variable(name, type, caller_array.bounds, (caller_array.space, mode))
        return ArrayArgument(
            caller_array, callee.declare_dummy(inner, caller_array.name), has_descriptor=True
        )

    # A kernel's dummy arguments are device data with or without the DEVICE attribute.
    attributes = ("device",) if callee.uses_cudafor or rng.draw_boolean(0.3) else ()
    if rng.draw_boolean(0.15):
        attributes += ("optional",)
    inner = Variable(name, type, generate_bounds(rng, shape), attributes, mode == "assumed size")
    actual = caller_array
    if mode == "section":
        # flang rejects a constant first stride other than 1, so the stride is opaque.
        actual = generate_section(
            rng, caller_array, shape, format_stride=caller.declare_opaque_integer
        )
    callee.declare_dummy(inner, actual.name, _format_dummy_dimensions(callee, mode, inner))
    return ArrayArgument(caller_array, inner, has_descriptor=mode in ("assumed shape", "section"))


def _create_actual_array(
    caller: Procedure, mode: str, type: Type, shape: tuple[int, ...]
) -> Variable:
    rng = caller.rng
    if mode == "section":
        shape = tuple(extent * rng.randint(1, 2) + rng.randint(0, 2) for extent in shape)
        if len(shape) < 3 and rng.draw_boolean(0.3):
            shape += (2,)
    return create_variable(
        caller,
        type,
        generate_bounds(rng, shape),
        "device" if mode == "pointer" else choose_device_space(caller),
        storage=mode if mode in ("allocatable", "pointer") else None,
        location="module" if mode == "module" else None,
    )


def _format_dummy_dimensions(callee: Procedure, mode: str, array: Variable) -> list[str]:
    if mode in ("assumed shape", "section"):
        return [":" if each.start == 1 else f"{each.start}:" for each in array.bounds]
    dimensions = format_explicit_bounds(array.bounds)
    last = array.bounds[-1]
    if mode == "assumed size":
        dimensions[-1] = "*" if last.start == 1 else f"{last.start}:*"
    elif mode == "adjustable":
        first = array.bounds[0]
        dimensions[0] = f"{first.start}:{pass_integer(callee, first[-1])}"
    return dimensions


def forward_array(callee: Procedure, array: Variable) -> Variable:
    """Passes `array` from device code to the device procedure `callee`; returns the dummy."""
    rng, name = callee.rng, callee.scenario.create_name("array")
    if array.is_deferred and rng.draw_boolean(0.5):
        return pass_variable(
            callee, array, *(word for word in array.attributes if word != "target")
        )
    mode = rng.choice(["explicit shape", "assumed size", "assumed shape", "section"])
    actual = array
    if mode == "section":
        shape = tuple(rng.randint(1, extent) for extent in array.shape)
        actual = generate_section(rng, array, shape, strides=(1,))
    elif mode == "assumed shape" and array.is_assumed_size:
        mode = "assumed size"
    bounds = generate_bounds(rng, actual.shape)
    inner = Variable(name, array.type, bounds, is_assumed_size=mode == "assumed size")
    return callee.declare_dummy(inner, actual.name, _format_dummy_dimensions(callee, mode, inner))


def pass_integer(callee: Procedure, value: int) -> Variable:
    return callee.declare_dummy(
        Variable(callee.scenario.create_name("n"), INTEGER, (), ("value",)), f"hidden({value})"
    )


def pass_variable(callee: Procedure, actual: Variable, *attributes: str) -> Variable:
    """Passes `actual` to `callee`, and returns a new dummy of the same type and bounds."""
    dummy = replace(actual, name=callee.scenario.create_name("given"), attributes=attributes)
    return callee.declare_dummy(dummy, actual.name)
