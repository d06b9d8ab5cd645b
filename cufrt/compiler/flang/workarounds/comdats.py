"""Removes function COMDAT groups, since `tco` adds its own and fails on an existing one.

The input and the output are in the LLVM dialect.
"""

from cufrt.compiler.ir.module import Module


def remove_function_comdats(module: Module) -> None:
    """`fir-opt` creates these groups for the helper functions of integer powers."""
    functions = [op for op in module if op.name == "llvm.func" and op.has_attribute("comdat")]
    symbols = {function.symbol for function in functions}
    for function in functions:
        function.set_attribute("comdat", None)
    for groups in (op for op in module if symbols and op.name == "llvm.comdat"):
        for selector in groups.walk_operations("llvm.comdat_selector"):
            if selector.symbol in symbols:
                selector.erase_from_parent()
