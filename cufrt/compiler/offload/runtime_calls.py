"""Expands common calls of flang's runtime in device code, since a GPU has no such runtime.

The input is FIR. In the output, assignments, copy-in and copy-out, TRANSFER, MODULO, IS_CONTIGUOUS
and Cray pointers are inline code, wherever their types allow it.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.names import COPIES_BACK

_MAX_STACK_BYTES = 4096


def _is_trivially_copyable(type_: Type) -> bool:
    """True if copying the bytes of a `type_` copies its value."""
    return type_.nbytes is not None and not type_.has_allocatables and type_.kind != "other"


def _build_copy_loop(
    build: FirBuilder, target: Value, source: Value, extents: list[Value]
) -> Operation:
    """Copies `source` to `target`, broadcasting a scalar. Returns the store."""
    one, subscripts = build.index(1), list[Value]()
    for extent in reversed(extents):
        subscript, build = build.do_loop(one, extent, one)
        subscripts.insert(0, subscript)

    def build_element_address(box: Value) -> Value:
        if not box.parsed_type.rank:
            return build.box_addr(box)
        address = types.format_ref(box.parsed_type.element.text)
        return build.add_with_groups(
            "fir.array_coor", [address], memory=[box], subscripts=subscripts
        ).result

    if target.parsed_type.element.kind == "type":
        # With its padding, so that a copy back of an unchanged object changes no byte.
        return build.copy_variable(build_element_address(target), build_element_address(source))
    value, address = build.load(build_element_address(source)), build_element_address(target)
    return build.add_with_groups("fir.store", value=[value], address=[address])


def _expand_assignment(module: Module, function: Operation, call: Operation) -> None:
    """Copies through a temporary, since flang calls the runtime if the two sides may overlap."""
    descriptor_address, source = map(fortran.strip_type_erasure, call.operands[:2])
    target_type, origin = descriptor_address.parsed_type.target, source.parsed_type
    conforms = (
        origin.rank in (0, target_type.rank) and origin.element.text == target_type.element.text
    )
    if (
        target_type.kind != "box"
        or target_type.is_box_of("heap")
        or not (conforms and _is_trivially_copyable(target_type.element))
    ):
        return
    build = FirBuilder.create_above(module, call)
    target = build.load(descriptor_address)
    extents = build.read_extents(target)
    if not origin.rank:
        _build_copy_loop(build, target, source, extents)
        call.erase_from_parent()
        return
    array = types.format_array(target_type.element.text, *[None] * target_type.rank)
    known = next(
        (t.data for t in (target_type, origin) if 0 < (t.data.nbytes or 0) <= _MAX_STACK_BYTES),
        None,
    )
    if known:
        memory = build.convert(
            FirBuilder.create_at_start(module, function).alloca(known.text), types.format_ref(array)
        )
    else:
        memory = build.allocmem(array, shape=extents)
    temporary = build.embox(memory, shape=[build.shape(extents)])
    _build_copy_loop(build, temporary, source, extents)
    _build_copy_loop(build, target, temporary, extents)
    if not known:
        build.freemem(memory)
    call.erase_from_parent()


def _expand_is_contiguous(module: Module, call: Operation) -> None:
    box, build = fortran.strip_type_erasure(call.operands[0]), FirBuilder.create_above(module, call)
    if not box.parsed_type.is_box or not box.parsed_type.element.nbytes:
        return
    span, one = build.index(box.parsed_type.element.nbytes), build.index(1)
    is_contiguous = build.constant(1, "i1")
    for axis in range(box.parsed_type.rank):
        _, extent, stride = build.add_operation(
            "fir.box_dims", [box, build.index(axis)], ["index"] * 3
        ).results
        is_dense_axis = build.arith(
            "ori", build.compare("eq", stride, span), build.compare("eq", extent, one)
        )
        is_contiguous, span = (
            build.arith("andi", is_contiguous, is_dense_axis),
            build.arith("muli", span, extent),
        )
    call.replace_with(build.arith("ori", is_contiguous, build.compare("eq", span, build.index(0))))


def _is_plain_temporary(descriptor_address: Value) -> bool:
    temporary = descriptor_address.parsed_type.target
    return temporary.kind == "box" and _is_trivially_copyable(temporary.element)


def _expand_copy_in(module: Module, call: Operation) -> None:
    """Copies a section that is passed to a contiguous dummy."""
    descriptor_address, section = map(fortran.strip_type_erasure, call.operands[:2])
    if _is_plain_temporary(descriptor_address):
        build, temporary = (
            FirBuilder.create_above(module, call),
            descriptor_address.parsed_type.target,
        )
        extents = build.read_extents(section)
        memory = build.allocmem(
            types.format_array(temporary.element.text, *[None] * temporary.rank), shape=extents
        )
        copy = build.embox(memory, shape=[build.shape(extents)])
        _build_copy_loop(build, copy, section, extents)
        build.store(build.convert(copy, temporary.text), descriptor_address)
        call.erase_from_parent()


def _expand_copy_out(module: Module, call: Operation) -> None:
    original, descriptor_address = map(fortran.strip_type_erasure, call.operands[:2])
    if _is_plain_temporary(descriptor_address):
        build = FirBuilder.create_above(module, call)
        copy = build.load(descriptor_address)
        if not fortran.strip_aliases(original).match_producer(
            "fir.zero_bits"
        ):  # as it is for INTENT(IN)
            _build_copy_loop(
                build, build.load(original), copy, build.read_extents(copy)
            ).set_attribute(COPIES_BACK, "")
        build.freemem(build.box_addr(copy))
        call.erase_from_parent()


def _expand_transfer(module: Module, call: Operation) -> None:
    """Expands TRANSFER to a scalar, where both sizes are known."""
    descriptor_address, source, _ = map(fortran.strip_type_erasure, call.operands[:3])
    result, source_type = descriptor_address.parsed_type.target, source.parsed_type.data
    is_contiguous = not source_type.rank or source.match_producer("fir.embox") is not None
    if result.rank or not (
        _is_trivially_copyable(result.data) and source_type.nbytes and is_contiguous
    ):
        return
    build = FirBuilder.create_above(module, call)
    memory = build.allocmem(result.data.text)
    size = build.constant(min(source_type.nbytes, result.data.nbytes or 0), "i64")
    build.copy_bytes(memory, build.box_addr(source), size)
    build.store(build.embox(memory, result.text), descriptor_address)
    call.erase_from_parent()


def _expand_modulo(module: Module, call: Operation) -> None:
    """Computes MOD, and adjusts the result to the sign of the divisor."""
    value, divisor, *site_arguments = call.operands
    build, type_ = FirBuilder.create_above(module, call), call.result.type
    function = next(name for name, real_type in names.REAL_MOD.items() if real_type == type_)
    remainder, zero = (
        build.call(function, [value, divisor, *site_arguments], type_).result,
        build.constant("0.0", type_),
    )
    signs_differ = build.arith(
        "xori", build.compare("olt", remainder, zero), build.compare("olt", divisor, zero)
    )
    needs_adjustment = build.arith("andi", signs_differ, build.compare("one", remainder, zero))
    call.replace_with(
        build.select(needs_adjustment, build.arith("addf", remainder, divisor), remainder)
    )


def _expand_cray_pointer(module: Module, call: Operation) -> None:
    """Expands the call that associates a scalar pointee with the pointer's address at each use."""
    descriptor_address, build = (
        fortran.strip_type_erasure(call.operands[0]),
        FirBuilder.create_above(module, call),
    )
    pointee = descriptor_address.parsed_type.target
    if not pointee.rank and _is_trivially_copyable(pointee.data):
        address = build.convert(call.operands[1], types.format_ref(pointee.data.text))
        build.store(build.embox(address, pointee.text), descriptor_address)
        call.erase_from_parent()


def expand_runtime_calls(module: Module, function: Operation) -> None:
    for call in function.walk_operations("fir.call"):
        if call.callee in (names.ASSIGN, names.ASSIGN_TEMPORARY):
            _expand_assignment(module, function, call)
        elif call.callee == names.IS_CONTIGUOUS:
            _expand_is_contiguous(module, call)
        elif call.callee == names.COPY_IN:
            _expand_copy_in(module, call)
        elif call.callee == names.COPY_OUT:
            _expand_copy_out(module, call)
        elif call.callee == names.TRANSFER:
            _expand_transfer(module, call)
        elif call.callee == names.ASSOCIATE_SCALAR:
            _expand_cray_pointer(module, call)
        elif call.callee in names.REAL_MODULO:
            _expand_modulo(module, call)
        elif call.callee == names.INITIALIZE:
            box = fortran.strip_type_erasure(call.operands[0])
            # A structure constructor goes on to set every component.
            is_constructor = fortran.get_variable_name(box) == names.CONSTRUCTOR_TEMPORARY
            if is_constructor and not box.parsed_type.element.has_descriptors:
                call.erase_from_parent()
