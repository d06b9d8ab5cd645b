"""Moves SUM, MAXVAL, MINVAL, MAXLOC and MINLOC of device arrays from host code to the device.

The input is an HLFIR reduction of an array in parentheses. The output is a call of the core.
"""

from dataclasses import dataclass

from cufrt._core import lib
from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, POINTER, FirBuilder
from cufrt.compiler.flang.operands import get_operand_groups
from cufrt.compiler.flang.workarounds.device_expressions import ComponentAttributes, is_on_device
from cufrt.compiler.ir.builder import get_predicate
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.arrays import expressions
from cufrt.compiler.offload.arrays.device_values import DeviceTemporary

_REDUCTIONS = {
    "hlfir.sum": lib.REDUCE_SUM,
    "hlfir.maxval": lib.REDUCE_MAXVAL,
    "hlfir.minval": lib.REDUCE_MINVAL,
    "hlfir.maxloc": lib.REDUCE_MAXLOC,
    "hlfir.minloc": lib.REDUCE_MINLOC,
}
_LESS, _EQUAL, _GREATER = lib.ORDER_LESS, lib.ORDER_EQUAL, lib.ORDER_GREATER
_DIFFERENT = _LESS | _GREATER | lib.ORDER_UNORDERED
_ACCEPTED_ORDERS = {
    "eq": _EQUAL, "oeq": _EQUAL, "ne": _DIFFERENT, "une": _DIFFERENT,
    "slt": _LESS, "olt": _LESS, "sle": _LESS | _EQUAL, "ole": _LESS | _EQUAL,
    "sgt": _GREATER, "ogt": _GREATER, "sge": _GREATER | _EQUAL, "oge": _GREATER | _EQUAL,
}  # fmt: skip
_NUMBERS = ("i8", "i16", "i32", "i64", "f32", "f64")


@dataclass(frozen=True)
class _Mask:
    """Selects the elements for which `array`, compared with `threshold`, has one of the orders."""

    array: Value
    threshold: Value | None = None
    """None for a logical array, which is compared with zero."""
    accepted_orders: int = _DIFFERENT


def _is_supported(element: Type) -> bool:
    return (
        element.inner if element.kind == "complex" and element.inner else element
    ).text in _NUMBERS


def _swap_sides(orders: int) -> int:
    return (
        orders ^ (_LESS | _GREATER) if bool(orders & _LESS) != bool(orders & _GREATER) else orders
    )


def _read_comparison(mask: Value) -> _Mask | None:
    """Recognizes an array compared with a scalar, which the kernel evaluates itself."""
    elemental = mask.match_producer("hlfir.elemental")
    truth = fortran.strip_aliases(expressions.get_yielded_value(elemental)) if elemental else mask
    compare = truth.match_producer("arith.cmpi", "arith.cmpf")
    if not elemental or not compare or get_predicate(compare) not in _ACCEPTED_ORDERS:
        return None
    orders = _ACCEPTED_ORDERS[get_predicate(compare)]
    left, right = compare.operands
    for element, scalar, accepted in ((left, right, orders), (right, left, _swap_sides(orders))):
        array = expressions.find_indexed_array(elemental, element)
        is_invariant = scalar.producer is not None and not scalar.producer.is_within(elemental)
        if array and is_invariant and scalar.type in _NUMBERS:
            return _Mask(array, scalar, accepted)
    return None


def _read_scalar(build: FirBuilder, value: Value, type_: str) -> Value:
    """Returns the argument DIM= or BACK= as a value of `type_`."""
    return build.convert(build.load(value) if value.parsed_type.is_address else value, type_)


def _build_arguments(module: Module, reduction: Operation, array: Value) -> list[Value]:
    """Returns the arguments of `cufrt_reduce` that follow the result."""
    build, frame = (
        FirBuilder.create_above(module, reduction),
        FirBuilder.create_in_frame(module, reduction),
    )
    groups, absent = (
        get_operand_groups(reduction),
        build.add_value("fir.absent", (), ANY_DESCRIPTOR),
    )
    dimension, mask, threshold, orders = build.null(), absent, absent, 0
    for argument in groups["dimension"]:
        dimension = frame.alloca("i64")
        build.store(_read_scalar(build, argument, "i64"), dimension)
    for argument in groups["mask"]:
        selector = _read_comparison(expressions.find_parenthesized(argument)) or _Mask(argument)
        mask = expressions.describe_for_core(module, reduction, selector.array)
        orders = selector.accepted_orders
        if selector.threshold:
            threshold = expressions.describe_for_core(module, reduction, selector.threshold)
    backward = [_read_scalar(build, argument, "i1") for argument in groups.get("back", ())]
    return [
        build.constant(_REDUCTIONS[reduction.name]),
        expressions.describe_for_core(module, reduction, array),
        build.convert(dimension, POINTER),
        mask,
        threshold,
        build.constant(orders),
        build.add_value("arith.extui", backward, "i32") if backward else build.constant(0),
    ]


def _replace_reduction(module: Module, reduction: Operation, array: Value) -> None:
    build, frame = (
        FirBuilder.create_above(module, reduction),
        FirBuilder.create_in_frame(module, reduction),
    )
    arguments, result_type = (
        _build_arguments(module, reduction, array),
        reduction.result.parsed_type,
    )
    data = result_type.inner if result_type.kind == "expr" and result_type.inner else result_type
    element, shape = data.element, data.shape
    if shape and get_operand_groups(reduction)["dimension"]:
        result = DeviceTemporary(module, reduction, element, len(shape))
        model = expressions.describe_for_core(module, reduction, frame.alloca(element.text))
        build.call_with_site("cufrt_reduce", [result.address, model, *arguments])
        result.replace_expression(reduction)
        return
    # A scalar, or the subscripts of one element.
    variable = frame.alloca(data.text)
    described = expressions.describe_for_core(module, reduction, variable)
    build.call_with_site("cufrt_reduce", [build.null(), described, *arguments])
    value = (
        build.add_value("hlfir.as_expr", [variable], result_type.text)
        if shape
        else build.load(variable)
    )
    reduction.result.replace_with(value)
    expressions.erase_with_inputs(reduction)


def offload_reductions(module: Module, attributes_of: ComponentAttributes) -> None:
    for reduction in module.walk_operations(*_REDUCTIONS):
        array = expressions.find_parenthesized(get_operand_groups(reduction)["array"][0])
        type_ = array.parsed_type
        if (
            type_.kind != "expr"
            and _is_supported(type_.element)
            and is_on_device(array, attributes_of)
        ):
            _replace_reduction(module, reduction, array)
