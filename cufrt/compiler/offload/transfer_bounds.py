"""Checks the subscripts of each transfer against the bounds of its arrays.

The input is FIR. The output calls `cufrt_check_section` before each transfer of a section.
"""

from cufrt.compiler.flang import fortran, subscripts
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module

_TRANSFER_CALLS = ("cufrt_transfer", "cufrt_transfer_bytes", "cufrt_transfer_to_variable")


def _add_bounds_check(module: Module, transfer: Operation, selector: Operation) -> None:
    build = FirBuilder.create_above(module, transfer)
    selection = subscripts.read_selection(build, selector)
    if not selection:
        return
    if selection.has_elements:
        build = build.if_then(selection.has_elements)
    numbers = [number for corner in selection.corners for number in corner]
    record = FirBuilder.create_in_frame(module, transfer).alloca(
        types.format_array("i64", len(numbers))
    )
    for position, number in enumerate(numbers):
        build.store(number, build.element_address(record, position, "i64"))
    array = fortran.get_view_base(selector)
    sizes = [build.constant(array.parsed_type.rank), build.constant(len(selection.corners))]
    name = build.string_constant(fortran.get_variable_name(array))
    build.call_with_site(
        "cufrt_check_section", [selection.base, build.convert(record, "i64"), *sizes, name]
    )


def check_transfer_bounds(module: Module) -> None:
    for function in module.list_functions():
        if not function.may_contain("cuf.data_transfer", "cufrt_transfer"):
            continue
        for transfer in function.walk_operations("cuf.data_transfer", "fir.call"):
            if transfer.name == "fir.call" and transfer.callee not in _TRANSFER_CALLS:
                continue
            steps = (
                step for side in transfer.operands[:2] for step in fortran.walk_view_chain(side)
            )
            for step in steps:
                if selector := step.match_producer(*subscripts.SELECTORS):
                    _add_bounds_check(module, transfer, selector)
