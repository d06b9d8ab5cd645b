"""Edits to the body of a compute construct, before it becomes a kernel."""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import change_operands, get_operand, get_operands
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.loops.captures import Capture
from cufrt.compiler.openacc.privates import is_descriptor_change, is_scalar
from cufrt.errors import UnsupportedError


def _copy_structure(original: Operation, values: dict[Value, Value]) -> Operation:
    copy = original.clone_with_operands(original.operands)
    copy.details.successors = original.details.successors
    values |= dict(zip(original.results, copy.results, strict=True))
    for region in original.regions:
        copy.regions.append([])
        for block in region:
            new = Block(copy, block.label)
            copy.regions[-1].append(new)
            values |= {argument: new.add_argument(argument.type) for argument in block.arguments}
            for operation in block:
                new.insert_operation(_copy_structure(operation, values))
    return copy


def clone_construct(construct: Operation) -> Operation:
    """Returns a detached copy of `construct` that uses the same values from outside."""
    values: dict[Value, Value] = {}
    copy = _copy_structure(construct, values)
    for operation in copy.walk_operations():
        operation.set_operands([values.get(value, value) for value in operation.operands])
    return copy


def separate_array_components(module: Module, compute: Operation) -> None:
    """Makes `v%a(i)` an element of `v%a`, which may be present where the rest of `v` is not."""
    for selection in compute.walk_operations("hlfir.designate"):
        parent, bounds = (
            fortran.get_view_base(selection),
            get_operands(selection, "component_shape"),
        )
        declarations = fortran.find_declarations(parent)
        if not bounds or parent.parsed_type.rank or not fortran.is_subscripted(selection):
            continue
        if not declarations or declarations[0].is_within(compute):
            continue
        build, name = FirBuilder.create_above(module, selection), selection.get_string("component")
        array = dict(parent.parsed_type.element.components).get(name)
        if not array or array.element.kind == "char":
            continue
        shape = build.shape([build.index(extent or 0) for extent in array.shape])
        properties = {"component": syntax.quote_string(name), "is_triplet": "array<i1>"}
        whole = build.add_with_groups(
            "hlfir.designate",
            [types.format_ref(array.text)],
            properties,
            memory=[parent],
            shape=[shape],
        ).result
        if shifted := bounds[0].match_producer("fir.shape_shift"):
            whole = build.declare(whole, shifted.operands[1::2], shifted.operands[::2])
        change_operands(selection, memory=[whole], component_shape=())
        selection.set_attribute("component", None)


def _build_extents(build: FirBuilder, array: Value, rank: int) -> list[Value]:
    if array.parsed_type.is_box:
        return build.read_extents(array)
    if array.parsed_type.kind != "expr":
        return [build.index(extent or 0) for extent in array.parsed_type.data.shape]
    shape = build.add_value("hlfir.shape_of", [array], f"!fir.shape<{rank}>")
    return [
        build.add_value(
            "hlfir.get_extent", [shape], "index", dim=syntax.format_typed_number(axis, "index")
        )
        for axis in range(rank)
    ]


def _is_assignable_in_place(assignment: Operation, target: Type) -> bool:
    """False for an expression of strings or objects, whose rank is unknown."""
    is_expression = get_operand(assignment, "source").parsed_type.kind == "expr"
    if is_expression and target.rank and not is_scalar(target.element):
        return False
    return target.kind == "box" and target.element.nbytes is not None


def _assign_in_place(module: Module, assignment: Operation, name: str) -> None:
    """Assigns without reallocation. Where Fortran would reallocate the left side, the kernel
    stops."""
    build, source = FirBuilder.create_above(module, assignment), get_operand(assignment, "source")
    target = build.load(get_operand(assignment, "destination"))
    rank, differs = target.parsed_type.rank, build.is_null(build.box_addr(target))
    if rank and (source.parsed_type.rank or source.parsed_type.kind == "expr"):
        for old, new in zip(
            build.read_extents(target), _build_extents(build, source, rank), strict=True
        ):
            differs = build.arith("ori", differs, build.compare("ne", old, new))
    message, stop = (
        f"an OpenACC region cannot allocate `{name}` by assignment",
        build.if_then(differs),
    )
    text = [stop.string_constant(message), stop.constant(len(message), "i64")]
    stop.call(names.STOP_WITH_TEXT, [*text, stop.constant(1, "i1"), stop.constant(0, "i1")])
    assignment.set_attribute("realloc", None)
    assignment.set_attribute("keep_lhs_length_if_realloc", None)
    assignment.set_operands([source, target if rank else build.box_addr(target)])


def preserve_descriptor(module: Module, compute: Operation, capture: Capture) -> None:
    """Prevents changes to the descriptor of `capture`, of which the kernel gets only a copy."""
    for user, pointer in list(fortran.find_final_uses(capture.address)):
        if not user.is_within(compute):
            continue
        is_assigned = user.has_attribute("realloc") and get_operand(user, "destination") is pointer
        if is_assigned and _is_assignable_in_place(user, capture.type):
            _assign_in_place(module, user, capture.name)
        elif is_assigned or is_descriptor_change(user, pointer):
            raise UnsupportedError(
                user.location,
                f"a region can allocate or associate `{capture.name}` only if it is PRIVATE",
            )
