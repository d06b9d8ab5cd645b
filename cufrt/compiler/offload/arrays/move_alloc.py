"""Lowers MOVE_ALLOC of CUDA arrays.

The input is HLFIR with the placeholder call that `source/rewrites/move_alloc.py` wrote. The output
is a call of the core that takes both descriptors.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.flang.workarounds.device_expressions import ComponentAttributes, is_on_device
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.arrays.expressions import erase_with_inputs
from cufrt.errors import UnsupportedError

_PLACEHOLDER = "_QPcufrt_move_allocation"


def _find_allocatable(call: Operation, argument: Value, keyword: str) -> Value:
    """Returns the address of the descriptor that `argument` was made from."""
    for step in fortran.walk_view_chain(argument):
        if step.match_producer(*fortran.SELECTIONS):
            break
        if (load := step.match_producer("fir.load")) and step.parsed_type.is_box_of("heap"):
            return get_operand(load, "address")
    raise UnsupportedError(call.location, f"MOVE_ALLOC's argument {keyword}= must be ALLOCATABLE")


def _report_success(build: FirBuilder, status: Value) -> None:
    """Sets the STAT= argument, which may have any kind, and may be an absent optional dummy."""
    while conversion := status.match_producer("fir.convert"):
        status = conversion.operands[0]
    present = build.if_then(build.add_value("fir.is_present", [status], "i1"))
    present.store(present.constant(0, status.parsed_type.target.text), status)


def lower_move_alloc(module: Module, attributes_of: ComponentAttributes) -> None:
    for call in module.find_calls_to(_PLACEHOLDER):
        source, destination, status, *_ = call.operands
        sides = _find_allocatable(call, source, "FROM"), _find_allocatable(call, destination, "TO")
        kinds = {
            (side.parsed_type.target.text, is_on_device(side, attributes_of)) for side in sides
        }
        if len(kinds) > 1 or sides[0].parsed_type.target.kind == "class":
            names = " and ".join(f"`{fortran.get_variable_name(side)}`" for side in sides)
            raise UnsupportedError(
                call.location,
                f"MOVE_ALLOC needs {names} to have the same type, rank and CUDA attribute, and "
                "not to be polymorphic",
            )
        build = FirBuilder.create_above(module, call)
        build.call_with_site("cufrt_move_alloc", [build.convert(side, POINTER) for side in sides])
        if not status.match_producer("fir.absent"):
            _report_success(build, status)
        erase_with_inputs(call)
