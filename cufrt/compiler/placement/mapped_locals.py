"""Tells the runtime when a local variable ends that OpenACC or OpenMP may still have mapped.

The input is HLFIR. The output calls `cufrt_end_variable_scope` for each such variable at each
return.
"""

from collections.abc import Iterator

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import get_operand_groups
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module


def _find_escaping_uses(variable: Value) -> Iterator[Operation]:
    """Yields the calls, stores and map clauses that receive the address of `variable`."""
    for user in variable.users:
        if user.name in ("omp.map.info", "fir.dispatch") or (
            user.name == "fir.call" and not names.is_runtime_function(user.callee)
        ):
            yield user
        elif user.name == "fir.store" and user.operands[0] is variable:
            yield user  # the address is stored in a pointer
        elif user.name in fortran.VIEWS and user.name != "fir.load":
            for result in user.results if fortran.get_view_base(user) is variable else ():
                yield from _find_escaping_uses(result)


def _may_be_mapped(local: Operation) -> bool:
    """A scalar `local` counts only if a directive names it, so that plain calls stay cheap."""
    uses = _find_escaping_uses(local.result)
    if local.get_type_attribute("in_type").is_simple:
        return any(use.name == "omp.map.info" or fortran.is_runtime_call(use) for use in uses)
    return any(True for _ in uses)


def _find_mappable_locals(function: Operation) -> list[Operation]:
    return [
        operation
        for operation in function.entry
        if operation.name == "fir.alloca" and operation.has_attribute("uniq_name")
        if _may_be_mapped(operation)
    ]


def track_mapped_locals(module: Module) -> None:
    for function in module.list_functions():
        # The main program's variables, and their mappings, may last to the end.
        if function.symbol == names.MAIN_PROGRAM:
            continue
        variables = _find_mappable_locals(function)
        for end in function.walk_operations("func.return") if variables else ():
            build = FirBuilder.create_above(module, end)
            for local in variables:
                sizes = get_operand_groups(local)
                nbytes = build.compute_byte_size(
                    local.get_type_attribute("in_type"), [*sizes["lengths"], *sizes["shape"]]
                )
                address = build.convert(local.result, POINTER)
                build.call_with_site("cufrt_end_variable_scope", [address, nbytes])
