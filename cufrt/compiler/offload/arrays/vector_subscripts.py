"""Reads a section with vector subscripts from HLFIR, and describes it to the core."""

from dataclasses import dataclass

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import flatten_operand_groups, get_operand_groups, get_operands
from cufrt.compiler.flang.workarounds.device_expressions import (
    get_lower_bounds,
)
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.arrays import expressions

_SCALAR_EXTENT = -1


@dataclass(frozen=True)
class Section:
    """A section with vector subscripts, as a loop that gives the address of each element."""

    loop: Operation
    """An `hlfir.elemental` or an `hlfir.elemental_addr`."""
    address: Value
    """What the loop gives: an element of the array, or a component of that."""
    selection: Operation
    """The `hlfir.designate` that has the subscripts."""

    @property
    def array(self) -> Value:
        return fortran.get_view_base(self.selection)


def _find_indices(loop: Operation, value: Value) -> list[Value]:
    """Returns those of the indices of `loop` from which `value` is computed."""
    if value.owner is loop.entry:
        return [value]
    producer = value.producer
    inputs = producer.operands if producer and producer.block is loop.entry else ()
    return [index for input_ in inputs for index in _find_indices(loop, input_)]


def _find_vector(loop: Operation, subscript: Value) -> Value | None:
    """Returns the vector that `subscript` is an element of, before any widening of its kind."""
    element = expressions.get_element_address(fortran.strip_aliases(subscript))
    access = element.match_producer("hlfir.apply", "hlfir.designate")
    if not access or not _find_indices(loop, subscript):
        return None
    vector = access.operands[0]
    conversion = vector.match_producer("hlfir.elemental")
    widening = (
        expressions.get_yielded_value(conversion).match_producer("fir.convert")
        if conversion
        else None
    )
    if conversion and widening and widening.operands[0].parsed_type.kind == "integer":
        return expressions.find_indexed_array(conversion, widening.operands[0]) or vector
    return vector


def read_section(loop: Operation | None) -> Section | None:
    """Returns None unless `loop` walks a section with a vector subscript, of plain elements."""
    if not loop:
        return None
    address = step = expressions.get_element_address(expressions.get_yielded_value(loop))
    while (selection := step.match_producer("hlfir.designate")) and selection.block is loop.entry:
        if any(
            _find_vector(loop, subscript) for subscript in get_operands(selection, "subscripts")
        ):
            is_plain = not address.parsed_type.element.has_allocatables
            return Section(loop, address, selection) if is_plain else None
        step = fortran.get_view_base(selection)
    return None


def _describe_subscript(
    module: Module, call_site: Operation, loop: Operation, subscript: Value, lower: Value
) -> list[Value]:
    """Returns the fields of the core's `Subscript`."""
    build = FirBuilder.create_above(module, call_site)
    if vector := _find_vector(loop, subscript):
        descriptor = expressions.describe_operand(module, call_site, vector)
        stored = FirBuilder.create_in_frame(module, call_site).alloca(descriptor.type)
        build.store(descriptor, stored)
        return [lower, lower, build.index(1), build.index(0), stored]

    def evaluate_subscript(index: int) -> Value:
        known = dict.fromkeys(loop.entry.arguments, build.index(index))
        return build.convert(expressions.copy_computation(build, subscript, loop, known), "index")

    first, indices, shape = (
        evaluate_subscript(1),
        _find_indices(loop, subscript),
        loop.operands[0].producer,
    )
    assert shape
    extent = shape.operands[indices[0].index] if indices else build.index(_SCALAR_EXTENT)
    return [lower, first, build.arith("subi", evaluate_subscript(2), first), extent, build.index(0)]


def _build_first_element(build: FirBuilder, section: Section, lower_bounds: list[Value]) -> Value:
    """Returns what the section would give for the array's first element."""
    selection, loop = section.selection, section.loop
    inputs, _ = flatten_operand_groups(
        selection.name, get_operand_groups(selection) | {"subscripts": lower_bounds}
    )
    copies = [expressions.copy_computation(build, value, loop, {}) for value in inputs]
    known = {selection.result: build.insert_operation(selection.clone_with_operands(copies)).result}
    return expressions.copy_computation(build, section.address, loop, known)


def describe_section(module: Module, call_site: Operation, section: Section) -> list[Value]:
    """Returns the arguments of `cufrt_gather` and `cufrt_scatter` that follow the first."""
    build, subscripts = (
        FirBuilder.create_above(module, call_site),
        get_operands(section.selection, "subscripts"),
    )
    array = expressions.copy_computation(build, section.array, section.loop, {})
    lower_bounds = get_lower_bounds(build, array) or [build.index(1)] * len(subscripts)
    words = [
        word
        for subscript, lower in zip(subscripts, lower_bounds, strict=True)
        for word in _describe_subscript(module, call_site, section.loop, subscript, lower)
    ]
    records = FirBuilder.create_in_frame(module, call_site).alloca(
        types.format_array("i64", len(words))
    )
    for index, word in enumerate(words):
        build.store(build.convert(word, "i64"), build.element_address(records, index, "i64"))
    element = _build_first_element(build, section, lower_bounds)
    return [
        expressions.describe_for_core(module, call_site, element),
        expressions.describe_for_core(module, call_site, array),
        build.convert(records, POINTER),
        build.string_constant(fortran.get_variable_name(section.array)),
    ]
