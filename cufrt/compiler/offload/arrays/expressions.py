"""Reads the HLFIR of array expressions, and describes their operands to the core."""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, FirBuilder
from cufrt.compiler.flang.operands import get_operands
from cufrt.compiler.flang.workarounds.transfers import build_descriptor
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module

_PURE = ("arith.", "fir.convert", "fir.shape", "fir.box_dims", "fir.load", "hlfir.designate",
         "hlfir.no_reassoc", "hlfir.elemental", "hlfir.cshift", "hlfir.shape_of",
         "fir.embox", "fir.rebox", "fir.box_addr")  # fmt: skip
_MASKED_CONSTRUCTS = ("hlfir.where", "hlfir.forall")


def is_in_masked_construct(operation: Operation) -> bool:
    """flang schedules the contents of WHERE and FORALL, and may evaluate only some elements."""
    return any(outer.name in _MASKED_CONSTRUCTS for outer in operation.walk_ancestors())


def skip_parentheses(value: Value) -> Value:
    while parentheses := value.match_producer("hlfir.no_reassoc"):
        value = parentheses.operands[0]
    return value


def get_yielded_value(elemental: Operation) -> Value:
    """Returns what an `hlfir.elemental` gives for one element, without parentheses."""
    assert elemental.entry.last
    return skip_parentheses(elemental.entry.last.operands[0])


def get_element_address(element: Value) -> Value:
    """Returns the address that the value `element` was read from; else `element` itself."""
    while read := element.match_producer("fir.load", "hlfir.as_expr", "hlfir.no_reassoc"):
        element = read.operands[0]
    return element


def _is_index(subscript: Value, index: Value) -> bool:
    """True if `subscript` is `index`, shifted at most by the array's lower bound."""
    shift = subscript.match_producer("arith.addi")
    return subscript is index or bool(shift and shift.operands[0] is index)


def find_indexed_array(elemental: Operation, element: Value) -> Value | None:
    """Returns the array or expression of which `elemental` reads `element` at its own indices."""
    access = get_element_address(element).match_producer("hlfir.designate", "hlfir.apply")
    if not access or fortran.get_selected_components(access):
        return None
    array, indices = access.operands[0], elemental.entry.arguments
    subscripts = get_operands(access, "subscripts")
    if access.name == "hlfir.designate" and (
        get_operands(access, "substring") or fortran.get_complex_part(access)
    ):
        return None
    is_inside = array.producer is not None and array.producer.is_within(elemental)
    if (
        is_inside
        or len(subscripts) != len(indices)
        or not all(map(_is_index, subscripts, indices, strict=True))
    ):
        return None
    return array


def find_parenthesized(value: Value) -> Value:
    """Returns the array that the expression `value` is a copy of; else `value` itself."""
    while elemental := value.match_producer("hlfir.elemental"):
        inner = find_indexed_array(elemental, get_yielded_value(elemental))
        if not inner:
            break
        value = inner
    return value


def copy_computation(
    build: FirBuilder, value: Value, within: Operation, known: dict[Value, Value]
) -> Value:
    """Builds a copy of the operations inside `within` that compute `value`.

    `known` has the replacements of some values, and gets those of the copied ones.
    """
    producer = value.producer
    if value not in known and producer and producer.is_within(within):
        inputs = [copy_computation(build, input_, within, known) for input_ in producer.operands]
        known |= zip(
            producer.results,
            build.insert_operation(producer.clone_with_operands(inputs)).results,
            strict=True,
        )
    return known.get(value, value)


def _erase_if_unused(value: Value) -> None:
    producer = value.producer
    # An operation that is erased already has no operands.
    if not producer or not producer.operands or not producer.name.startswith(_PURE):
        return
    users = [user for result in producer.results for user in result.users]
    if all(user.name == "hlfir.destroy" for user in users) and not producer.walk_operations(
        "fir.call"
    ):
        erase_with_inputs(producer)


def erase_with_inputs(operation: Operation) -> None:
    """Erases `operation`, the users of its results, and the pure operations that only it used."""
    inner = operation.walk_operations()
    inputs = [value for user in (operation, *inner) for value in user.operands]
    for user in dict.fromkeys(user for result in operation.results for user in result.users):
        user.erase_from_parent()
    operation.erase_from_parent()
    for value in dict.fromkeys(inputs):
        _erase_if_unused(value)


def _associate_expression(module: Module, call_site: Operation, expression: Value) -> Value:
    """Evaluates `expression` into a host variable that lasts until `call_site` has run."""
    build, data = FirBuilder.create_above(module, call_site), expression.parsed_type.inner
    assert data
    shape, lengths, variable_type = [], [], types.format_ref(data.text)
    if data.rank:
        shape = [build.add_value("hlfir.shape_of", [expression], f"!fir.shape<{data.rank}>")]
    if data.element.kind == "char":
        lengths = [build.add_value("hlfir.get_length", [expression], "index")]
    if data.nbytes is None:
        variable_type = types.format_box(data.text) if data.rank else f"!fir.boxchar<{data.name}>"
    variable, memory, must_free = build.add_with_groups(
        "hlfir.associate",
        [variable_type, types.format_ref(data.text), "i1"],
        {"uniq_name": '".cufrt"'},
        source=[expression],
        shape=shape,
        lengths=lengths,
    ).results
    FirBuilder.create_below(module, call_site).add_operation(
        "hlfir.end_associate", [memory, must_free]
    )
    return variable


def describe_operand(module: Module, call_site: Operation, value: Value) -> Value:
    """Builds a descriptor of `value` above `call_site`. An array expression, other than an array in
    parentheses, is evaluated on the host."""
    value = find_parenthesized(value)
    if value.parsed_type.kind == "expr":
        value = _associate_expression(module, call_site, value)
    named = value.match_producer("hlfir.declare", "hlfir.designate")
    build, frame = (
        FirBuilder.create_above(module, call_site),
        FirBuilder.create_in_frame(module, call_site),
    )
    return build_descriptor(build, frame, value, get_operands(named, "shape") if named else [])


def describe_for_core(module: Module, call_site: Operation, value: Value) -> Value:
    """As `describe_operand`, with the type that the core's functions are declared with."""
    descriptor = describe_operand(module, call_site, value)
    return FirBuilder.create_above(module, call_site).convert(descriptor, ANY_DESCRIPTOR)
