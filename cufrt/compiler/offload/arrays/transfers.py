"""Turns transfers with a vector subscript or a type conversion into calls of the core.

On the right side the input is the shift by zero that `source/rewrites/transfer_sources.py` wrote. A
vector subscript on the left is an `hlfir.region_assign`, which flang would run as a host loop.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, FirBuilder
from cufrt.compiler.flang.workarounds.device_expressions import ComponentAttributes, is_on_device
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.arrays import expressions
from cufrt.compiler.offload.arrays.device_values import DeviceTemporary, DeviceValue, DeviceVariable
from cufrt.compiler.offload.arrays.vector_subscripts import Section, describe_section, read_section


def _build_gather(module: Module, call_site: Operation, section: Section) -> DeviceTemporary:
    type_ = section.address.parsed_type
    element = type_.inner if type_.kind == "boxchar" and type_.inner else type_.element
    result = DeviceTemporary(module, call_site, element, len(section.loop.entry.arguments))
    arguments = describe_section(module, call_site, section)
    FirBuilder.create_above(module, call_site).call_with_site(
        "cufrt_gather", [result.address, *arguments]
    )
    return result


def _read_right_side(
    module: Module, call_site: Operation, value: Value, attributes_of: ComponentAttributes
) -> DeviceValue | None:
    """If `value` is the rewrite's shift, builds what it stands for above `call_site`."""
    shift = value.match_producer("hlfir.cshift")
    if (
        not shift
        or shift.operands[1].type != "i8"
        or fortran.get_constant_value(shift.operands[1]) != 0
    ):
        return None
    array = expressions.find_parenthesized(shift.operands[0])
    if array.parsed_type.kind != "expr":
        is_cuda_data = fortran.get_cuda_attribute(array) or is_on_device(array, attributes_of)
        return DeviceVariable(module, call_site, array) if is_cuda_data else None
    section = read_section(array.match_producer("hlfir.elemental"))
    if not section or not is_on_device(section.array, attributes_of):
        return None
    return _build_gather(module, call_site, section)


def _inline_region(build: FirBuilder, blocks: list[Block]) -> tuple[Operation, list[Operation]]:
    """Moves the operations of one side of an assignment above it, except the terminator.

    Returns the terminator, and the cleanup operations that it contains.
    """
    *setup, last = blocks[0]
    for operation in setup:
        build.insert_operation(operation.remove_from_parent())
    cleanup = [op for block in last.regions[-1] for op in block if op.name != "fir.end"]
    return last, cleanup


def _build_scatter(
    module: Module, assignment: Operation, section: Section, attributes_of: ComponentAttributes
) -> None:
    build, after = (
        FirBuilder.create_above(module, assignment),
        FirBuilder.create_below(module, assignment),
    )
    result, right_cleanup = _inline_region(build, assignment.regions[0])
    _, left_cleanup = _inline_region(build, assignment.regions[1])
    for operation in (*left_cleanup, *right_cleanup):
        after.insert_operation(operation.remove_from_parent())
    value = result.operands[0]
    if on_device := _read_right_side(module, assignment, value, attributes_of):
        source = build.convert(on_device.load_descriptor(build), ANY_DESCRIPTOR)
        on_device.free_storage(FirBuilder.create_below(module, assignment))
    else:
        source = expressions.describe_for_core(module, assignment, value)
    build.call_with_site("cufrt_scatter", [source, *describe_section(module, assignment, section)])
    expressions.erase_with_inputs(assignment)


def _has_device_operand(assignment: Operation, attributes_of: ComponentAttributes) -> bool:
    arrays = [
        fortran.get_view_base(selection)
        for selection in assignment.walk_operations("hlfir.designate")
    ]
    arrays += [result.operands[0] for result in assignment.walk_operations("hlfir.yield")]
    return any(is_on_device(array, attributes_of) for array in arrays)


def offload_transfers(module: Module, attributes_of: ComponentAttributes) -> None:
    for assignment in module.walk_operations("hlfir.region_assign"):
        left = assignment.regions[1][0].last
        is_intrinsic = not assignment.regions[2]
        if left and left.name == "hlfir.elemental_addr" and is_intrinsic:
            section = None if expressions.is_in_masked_construct(assignment) else read_section(left)
            if section and _has_device_operand(assignment, attributes_of):
                _build_scatter(module, assignment, section, attributes_of)
    for shift in module.walk_operations("hlfir.cshift"):
        if not expressions.is_in_masked_construct(shift) and (
            on_device := _read_right_side(module, shift, shift.result, attributes_of)
        ):
            on_device.replace_expression(shift, is_right_side=True)
