"""Workarounds for host expressions of device data, which flang evaluates on a wrong copy or none.

The input is host HLFIR. In the output, each such expression reads a host copy that has the bounds
of the device data.
"""

from collections.abc import Callable

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, FirBuilder
from cufrt.compiler.flang.operands import get_operand, get_operands
from cufrt.compiler.flang.workarounds.transfers import build_descriptor, copy_bytes
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.ir.module import Module

ComponentAttributes = Callable[[str, str], set[str]]
"""Maps the names of a derived type and of a component to that component's attributes."""


def get_lower_bounds(build: FirBuilder, array: Value) -> list[Value]:
    """Returns the lower bounds of `array`; empty if they are all 1."""
    declare = array.match_producer("hlfir.declare")
    if declare and declare.result.parsed_type.is_box:
        array = declare.result
    if array.parsed_type.target.is_box and array.parsed_type.is_address:
        array = build.load(array)
    rank = array.parsed_type.rank if array.parsed_type.is_box else 0
    return [build.read_bounds(array, axis)[0] for axis in range(rank)]


def _is_one_based(designate: Operation) -> bool:
    """True if flang generated the subscripts of `designate`, in a loop over the whole copy."""
    owners = [subscript.owner for subscript in get_operands(designate, "subscripts")]
    return all(isinstance(o, Block) and o.parent.name == "hlfir.elemental" for o in owners)


def _is_using_lower_bounds(user: Operation, copy: Value) -> bool:
    declare = copy.match_producer("hlfir.declare")
    if not declare or any(
        shape.match_producer("fir.shape_shift") for shape in get_operands(declare, "shape")
    ):
        return False
    if user.name == "hlfir.designate":
        return not _is_one_based(user)
    return (
        user.name == "hlfir.assign"
        and user.has_attribute("realloc")
        and get_operand(user, "source") is copy
    )


def keep_lower_bounds(module: Module) -> None:
    """Gives flang's host copy of a device array the original lower bounds. flang starts the copy at
    1, but keeps the original subscripts."""
    for transfer in module.walk_operations("cuf.data_transfer"):
        copy = get_operand(transfer, "destination").match_producer("hlfir.declare")
        if not copy or not fortran.is_temporary(copy):
            continue
        uses = [use for use in fortran.find_final_uses(copy.result) if _is_using_lower_bounds(*use)]
        build = FirBuilder.create_below(module, transfer)
        if uses and (lower := get_lower_bounds(build, get_operand(transfer, "source"))):
            shape = get_operand(copy, "shape").producer
            assert shape
            shifted = build.declare(
                get_operand(copy, "memory"), shape.operands, lower, get_operands(copy, "lengths")
            )
            for user, known_as in uses:
                user.edit_details()
                known_as.replace_with(shifted, [user])


def is_on_device(array: Value, attributes_of: ComponentAttributes) -> bool:
    steps = (step.producer for step in fortran.walk_view_chain(array) if step.producer)
    components = (pair for step in steps for pair in fortran.get_selected_components(step))
    return fortran.get_cuda_attribute(array) == "device" or any(
        "device" in attributes_of(record.name, name) for record, name in components
    )


def _find_device_arrays_read(loop: Operation, attributes_of: ComponentAttributes) -> list[Value]:
    inside = set(loop.walk_operations())
    arrays = (fortran.get_view_base(element) for element in loop.walk_operations("hlfir.designate"))
    return [
        array
        for array in dict.fromkeys(arrays)
        if array.producer not in inside
        and array.parsed_type.rank
        and array.parsed_type.element.nbytes
        and (array.parsed_type.is_box or array.parsed_type.target.nbytes)
        and is_on_device(array, attributes_of)
    ]


def download_expression_arrays(module: Module, attributes_of: ComponentAttributes) -> None:
    """Downloads each device array in an intrinsic's argument or a conversion, which flang
    misses."""
    for loop in module.walk_operations("hlfir.elemental"):
        ends = [user for user in loop.result.users if user.name == "hlfir.destroy"]
        for array in _find_device_arrays_read(loop, attributes_of) if ends else ():
            build, frame = (
                FirBuilder.create_above(module, loop),
                FirBuilder.create_in_frame(module, loop),
            )
            original, type_ = build_descriptor(build, frame, array, []), array.parsed_type
            extents = build.read_extents(original)
            memory = build.allocmem(
                types.format_array(type_.element.text, *[None] * type_.rank), shape=extents
            )
            lower = get_lower_bounds(build, array) or [build.index(1)] * type_.rank
            copy = build.declare(memory, extents, lower)
            boxes = [build.convert(box, ANY_DESCRIPTOR) for box in (copy, original)]
            build.call_with_site("cufrt_transfer", boxes)
            for user in loop.walk_operations("hlfir.designate"):
                user.edit_details()
                array.replace_with(copy, [user])
            FirBuilder.create_below(module, ends[0]).freemem(memory)


def copy_for_host_reads(module: Module) -> None:
    """Copies each device or CONSTANT value that host code reads, as in a bound or a conversion.
    flang would read it at the device's address."""
    for read in module.walk_operations("fir.load", "hlfir.assign"):
        address = get_operand(read, "address" if read.name == "fir.load" else "source")
        stored = address.parsed_type.target
        if not address.parsed_type.is_address or stored.is_box or not stored.nbytes:
            continue
        attribute = fortran.get_cuda_attribute(address)
        if attribute == "constant" or (attribute == "device" and read.name == "fir.load"):
            build = FirBuilder.create_above(module, read)
            copy = FirBuilder.create_in_frame(module, read).alloca(stored.text)
            copy_bytes(build, copy, address)
            address.replace_with(build.convert(copy, address.type), [read])
