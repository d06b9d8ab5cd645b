"""Workarounds for initial values that flang drops, or writes to device memory from the host.

The input is host HLFIR. In the output, calls of the core copy those values to the device.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.flang.workarounds.transfers import copy_bytes
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module

SHADOW_VARIABLE_PREFIX = "cufrt_initial_"
"""The prefix of the host variables to which a source rewrite moves the main program's values."""


def _find_default_initialization(declare: Operation) -> Operation | None:
    """Returns the runtime call that follows `declare` if its type has default values."""
    boxes = [user for user in declare.result.users if user.name == "fir.embox"]
    calls = [user for box in boxes[:1] for user, _ in fortran.find_final_uses(box.result)]
    return next((call for call in calls if call.callee == names.INITIALIZE), None)


def copy_initial_values(module: Module) -> None:
    main = module.symbols.get(names.MAIN_PROGRAM)
    for allocation in main.walk_operations("cuf.alloc") if main else ():
        name = names.get_source_name(allocation.get_string("uniq_name"))
        if shadow_variable := module.symbols.get(
            names.mangle_main_variable(SHADOW_VARIABLE_PREFIX + name)
        ):
            declare = next(user for user in allocation.result.users if user.name == "hlfir.declare")
            build = FirBuilder.create_below(
                module, _find_default_initialization(declare) or declare
            )
            address = build.address_of(
                shadow_variable.symbol,
                types.format_ref(shadow_variable.get_type_attribute("type").text),
            )
            copy_bytes(build, allocation.result, address)


def stage_default_initialization(module: Module) -> None:
    for call in module.find_calls_to(names.INITIALIZE):
        if fortran.get_cuda_attribute(call.operands[0]) == "device":
            FirBuilder.create_above(module, call).call("cufrt_initialize", call.operands)
            call.erase_from_parent()
    for copy in module.walk_operations("fir.copy"):
        destination = get_operand(copy, "destination")
        if fortran.get_cuda_attribute(destination) == "device":
            copy_bytes(
                FirBuilder.create_above(module, copy), destination, get_operand(copy, "source")
            )
            copy.erase_from_parent()
