"""Lowers OpenACC, for which flang has no runtime.

The input is HLFIR with `acc` operations. The output has none: directives are calls of the core, and
compute constructs are launches of kernels.

The core finds every device copy by its host address. So the result of a data clause is replaced
with the host's variable, and a construct requests device addresses where it needs them.
"""

from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, FirBuilder
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.openacc import data, declared, renaming, routines
from cufrt.compiler.openacc.clauses import COMPUTE, Context, is_clause, is_in_region
from cufrt.compiler.openacc.compute import ComputeConstruct
from cufrt.compiler.openacc.loops import lower_loops_and_atomics
from cufrt.compiler.openacc.visibility import find_visible_clauses
from cufrt.compiler.placement.descriptors import ACC_CLAUSE
from cufrt.compiler.unit import Unit
from cufrt.errors import UnsupportedError

# These exit operations repeat what the construct's entry clauses specify.
_CLAUSE_ENDS = ("acc.copyout", "acc.delete", "acc.detach", "acc.update_host")


def _find_acc_operations(function: Operation) -> list[Operation]:
    return [
        operation for operation in function.walk_operations() if operation.name.startswith("acc.")
    ]


def _mark_descriptor(context: Context, clause: Operation) -> None:
    """Adds a marker call, from which the descriptor rule learns that `clause` uses a descriptor."""
    variable = clause.operands[0]
    if variable.parsed_type.is_box and not is_in_region(clause):
        build = FirBuilder.create_above(context.module, clause)
        build.call(ACC_CLAUSE, [build.convert(variable, ANY_DESCRIPTOR)])


def _remove_remaining_operations(context: Context, function: Operation) -> None:
    for operation in reversed(_find_acc_operations(function)):
        if is_clause(operation):
            operation.replace_with(operation.operands[0])
        elif operation.name in ("acc.bounds", "acc.wait") or not context.moves_data:
            operation.erase_from_parent()
        else:
            raise UnsupportedError(
                operation.location, f"OpenACC's `{operation.name}` is not supported here"
            )


def _lower_function(context: Context, function: Operation) -> None:
    operations = _find_acc_operations(function)
    for clause in filter(is_clause, operations):
        renaming.use_inner_declaration(clause)
    visible = {
        region: find_visible_clauses(region) for region in function.walk_operations(*COMPUTE)
    }
    for operation in operations:
        if operation.name in _CLAUSE_ENDS:
            operation.erase_from_parent()
        elif is_clause(operation):
            _mark_descriptor(context, operation)
    for operation in operations:
        if operation.name in COMPUTE:
            ComputeConstruct(context, operation, visible[operation]).lower_construct()
        elif operation.name in data.DIRECTIVES:
            data.lower_directive(context, operation)
    lower_loops_and_atomics(context, function)
    _remove_remaining_operations(context, function)


def lower_openacc(unit: Unit) -> None:
    module = unit.host
    routines.lower_library_calls(module)
    if not unit.is_ir_input and "-fopenacc" not in unit.settings.frontend_options:
        return
    context = Context(module, moves_data=unit.settings.apply)
    declared.lower_declarations(context, unit.settings.get_user_directories(unit.path))
    routines.mark_device_procedures(module)
    for function in module.list_functions():
        if function.may_contain('"acc.'):
            _lower_function(context, function)
    if context.moves_data:
        routines.require_device_procedures(module, context.kernels)
    for operation in module:
        if operation.name.startswith("acc."):
            module.remove_operation(operation)
