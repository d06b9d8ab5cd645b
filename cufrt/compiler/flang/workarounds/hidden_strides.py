"""Undoes `source/rewrites/strided_arguments.py` after flang's semantic analysis.

In the input HLFIR, strides are multiplied by a call. In the output, that call is the constant 1.
"""

from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir.module import Module

_FACTOR = "cufrt_hidden_one"


def restore_constant_strides(module: Module) -> None:
    """Replaces each call of the function that stands for 1 with that constant."""
    if _FACTOR not in module.symbols:
        return
    for call in module.find_calls_to(_FACTOR):
        call.replace_with(FirBuilder.create_above(module, call).constant(1, call.result.type))
    module.remove_operation(module.symbols[_FACTOR])
