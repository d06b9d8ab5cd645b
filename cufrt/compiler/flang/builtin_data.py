"""Removes the data that flang repeats in every file for its own modules and for cufrt's.

The input is HLFIR. The output lacks the globals and type information of those modules that nothing
references. In a small program they are nine tenths of the IR, and so of every later step's time.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module

_BUILT_IN_MODULES = {
    "__fortran_builtins", "__fortran_type_info", "__cuda_builtins", "cudadevice", "iso_c_binding",
    "iso_fortran_env", "iso_fortran_env_impl", "cudafor", "cufrt",
}  # fmt: skip


def _is_builtin_data(operation: Operation) -> bool:
    if operation.name not in ("fir.global", "fir.type_info"):
        return False
    # A user's module may have one of these names, and then other files need its variables.
    is_exported = (
        operation.name == "fir.global"
        and fortran.is_defined(operation)
        and not operation.has_attribute("linkName")
    )
    return names.get_module_name(operation.symbol) in _BUILT_IN_MODULES and not is_exported


def drop_unused_builtin_data(module: Module) -> None:
    optional = {operation.symbol: operation for operation in module if _is_builtin_data(operation)}
    needed: set[str] = set()
    pending = [operation for operation in module if operation.symbol not in optional]
    while pending:
        for symbol in fortran.find_needed_symbols(pending.pop()) - needed:
            needed.add(symbol)
            if symbol in optional:
                pending.append(optional[symbol])
    for symbol in optional.keys() - needed:
        module.remove_operation(optional[symbol])
