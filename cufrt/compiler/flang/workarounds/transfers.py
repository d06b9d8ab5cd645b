"""Workarounds for assignments between host and device that flang lowers to a wrong copy or none.

The input is host HLFIR. In the output, those `cuf.data_transfer` operations are calls of the core,
and each assignment of a whole managed array first waits for the device.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, POINTER, FirBuilder
from cufrt.compiler.flang.operands import get_operand, get_operands
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.errors import UnsupportedError


def build_descriptor(
    build: FirBuilder, frame: FirBuilder, value: Value, shape: list[Value]
) -> Value:
    """Returns a descriptor for `value`. `shape` is for an array whose type has no constant
    shape."""
    type_ = value.parsed_type
    if type_.is_box:
        return value
    if type_.kind == "boxchar" and type_.inner:
        address, length = build.add_operation(
            "fir.unboxchar", [value], [types.format_ref(type_.inner.text), "index"]
        ).results
        return build.embox(address, lengths=[length])
    if not type_.is_address:
        temporary = frame.alloca("!fir.logical<4>" if type_.text == "i1" else type_.text)
        build.store(build.convert(value, temporary.parsed_type.target.text), temporary)
        return build.embox(temporary)
    if type_.target.is_box:
        return build.load(value)
    extents = [extent for extent in type_.target.shape if extent is not None]
    if len(extents) == type_.rank:
        shape = [build.shape([build.index(extent) for extent in extents])] if extents else []
    named = value.match_producer("hlfir.declare", "hlfir.designate")
    has_open_length = type_.element.kind == "char" and type_.element.nbytes is None
    lengths = get_operands(named, "lengths") if named and has_open_length else []
    return build.embox(value, shape=shape, lengths=lengths)


def _is_lowered_incorrectly(transfer: Operation) -> bool:
    """flang counts a character as one byte, copies a derived-type scalar once instead of
    broadcasting it, and converts no type."""
    destination, origin = (
        get_operand(transfer, side).parsed_type for side in ("destination", "source")
    )
    if "boxchar" in (destination.kind, origin.kind) or destination.element.kind == "char":
        return True
    if destination.element.kind == "type":
        return destination.rank != origin.rank
    return destination.element.text != origin.element.text


def transfer_through_core(module: Module, transfer: Operation, origin: Value) -> None:
    """Replaces the transfer with the core's own assignment from `origin`."""
    build, frame = (
        FirBuilder.create_above(module, transfer),
        FirBuilder.create_in_frame(module, transfer),
    )
    target, shape = get_operand(transfer, "destination"), get_operands(transfer, "shape")
    source = build.convert(build_descriptor(build, frame, origin, shape), ANY_DESCRIPTOR)
    if target.parsed_type.is_address and target.parsed_type.target.is_box:
        build.call_with_site("cufrt_transfer_to_variable", [build.convert(target, POINTER), source])
    else:
        destination = build.convert(build_descriptor(build, frame, target, shape), ANY_DESCRIPTOR)
        build.call_with_site("cufrt_transfer", [destination, source])
    transfer.erase_from_parent()


def fix_transfers(module: Module) -> None:
    for transfer in filter(_is_lowered_incorrectly, module.walk_operations("cuf.data_transfer")):
        origin = get_operand(transfer, "source")
        if origin.parsed_type.kind == "expr":
            raise UnsupportedError(
                transfer.location,
                "unsupported transfer of an expression: assign it to a host variable first",
            )
        transfer_through_core(module, transfer, origin)


def _get_whole_managed_array(value: Value) -> Value | None:
    """Returns `value` if it is a managed array variable or component without subscripts."""
    loaded = value.match_producer("fir.load")
    named = get_operand(loaded, "address") if loaded else value
    selection = named.match_producer("hlfir.designate")
    is_whole = named.match_producer("hlfir.declare") or (
        selection and not fortran.is_subscripted(selection)
    )
    is_managed = fortran.get_cuda_attribute(value) in fortran.IN_MANAGED_MEMORY
    return value if is_whole and is_managed and value.parsed_type.rank else None


def wait_before_managed_copies(module: Module) -> None:
    """Assigning a whole managed array is a transfer, and waits for the kernels before it as any
    other does. flang makes it a plain host loop."""
    for assign in module.walk_operations("hlfir.assign"):
        destination, origin = get_operand(assign, "destination"), get_operand(assign, "source")
        if origin.parsed_type.kind == "expr" or not destination.parsed_type.rank:
            continue
        for array in filter(None, map(_get_whole_managed_array, (destination, origin))):
            build, type_ = FirBuilder.create_above(module, assign), array.parsed_type
            if type_.target.is_box:
                array = build.box_addr(array if type_.is_box else build.load(array))
            build.call_with_site("cufrt_wait_if_managed", [build.convert(array, POINTER)])


def copy_bytes(build: FirBuilder, destination: Value, source: Value) -> None:
    """Copies a variable of fixed size between any two memory spaces."""
    size = build.constant(destination.parsed_type.target.nbytes or 0, "i64")
    addresses = [build.convert(address, POINTER) for address in (destination, source)]
    build.call_with_site("cufrt_transfer_bytes", [*addresses, size])
