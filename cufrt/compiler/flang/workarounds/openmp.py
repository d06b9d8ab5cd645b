"""Workarounds for how flang 22 maps data for OpenMP, and distributes loops on a device.

The input is HLFIR with `omp` operations. The output has explicit device numbers, translated device
pointers, correct extents of sections, and calls that pass chunk sizes to the runtime.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import change_operands, get_operand, get_operands
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module

_EXTENT = 2
"""The index of the extent among the operands of `omp.map.bounds`."""


def _build_device_pointer(build: FirBuilder, construct: Operation, variable: Value) -> Value:
    """Returns the device address in `variable`: the host's if unmapped or under a false IF
    clause."""
    device, condition, *_ = construct.get_segments()
    number = build.convert(device[0], "i32")
    host = build.load(build.convert(variable, types.format_ref("i64")))
    mapped = build.call("cufrt_omp_get_device_pointer", [host, number], "i64").result
    return build.select(condition[0], mapped, host) if condition else mapped


def _translate_device_pointers(module: Module) -> None:
    """Translates the value of each C_PTR in USE_DEVICE_PTR. flang translates its address
    instead."""
    for construct in module.walk_operations("omp.target_data"):
        # The USE_DEVICE_PTR entries are the last operands, and the last arguments of the region.
        entries = reversed(construct.get_segments()[-1])
        for entry, argument in zip(entries, reversed(construct.entry.arguments), strict=False):
            assert entry.producer
            pointer_copy = FirBuilder.create_in_frame(module, construct).alloca(
                argument.parsed_type.target.text
            )
            argument.replace_with(pointer_copy)
            build = FirBuilder.create_at_start(module, construct)
            pointer = _build_device_pointer(build, construct, entry.producer.operands[0])
            build.store(pointer, build.convert(pointer_copy, types.format_ref("i64")))


def _pin_default_device(module: Module) -> None:
    """Reads the default device once for each data region, which would otherwise end on whichever
    device is the default at its end."""
    for construct in module.walk_operations("omp.target_data"):
        device, *others = construct.get_segments()
        if not device:
            number = FirBuilder.create_above(module, construct).call(
                "cufrt_omp_get_default_device", [], "i32"
            )
            sizes = [1, *map(len, others)]
            construct.set_operands([number.result, *construct.operands])
            construct.set_attribute("operandSegmentSizes", syntax.format_integer_array(sizes))


def _build_array_extents(build: FirBuilder, entry: Operation) -> list[Value]:
    """Returns no extents for an array of constant shape, whose sections flang maps correctly."""
    variable = get_operand(entry, "variable")
    if get_operands(entry, "data"):
        return build.read_extents(build.load(variable))
    declare = variable.match_producer("hlfir.declare")
    if declare and declare.results[0].parsed_type.is_box:
        return build.read_extents(declare.results[0])
    return []


def _restore_extents(module: Module) -> None:
    """In `a(:, j, k)`, flang takes the extent along `j` for 1, and so maps the wrong elements."""
    for entry in module.walk_operations("omp.map.info"):
        bounds = [value.match_producer("omp.map.bounds") for value in get_operands(entry, "bounds")]
        axes = [axis for axis in bounds if axis and len(axis.operands) > _EXTENT]
        is_wrong = any(
            fortran.get_constant_value(axis.operands[_EXTENT]) == 1 for axis in axes[:-1]
        )
        if not is_wrong or len(axes) != len(bounds):
            continue
        build, fixed_bounds = FirBuilder.create_above(module, entry), []
        for axis, extent in zip(axes, _build_array_extents(build, entry), strict=False):
            copy = build.insert_operation(axis.clone_with_operands(axis.operands))
            copy.set_operand(_EXTENT, extent)
            fixed_bounds.append(copy.result)
        if fixed_bounds:
            change_operands(entry, bounds=fixed_bounds)


def fix_mappings(module: Module) -> None:
    _pin_default_device(module)
    _translate_device_pointers(module)
    _restore_extents(module)


def forward_chunk_sizes(module: Module) -> None:
    """Passes the chunk size of each SCHEDULE clause to the core, since flang drops it on a
    device."""
    for loop in module.walk_operations("omp.wsloop"):
        for size in loop.get_segments()[-1]:
            # Nothing may stand between the two parts of DISTRIBUTE PARALLEL DO.
            start = loop.parent if loop.parent.name == "omp.distribute" else loop
            build = FirBuilder.create_above(module, start)
            build.call("cufrt_omp_set_chunk_size", [build.convert(size, "i64")])
