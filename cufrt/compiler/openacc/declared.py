"""DECLARE in modules, and the device copies that follow ALLOCATE and DEALLOCATE.

A declared module variable is mapped for the whole run. Device procedures find its copy through a
device variable that holds the address.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import (
    INTERNAL,
    POINTER,
    FirBuilder,
    add_global,
    define_as_zero,
)
from cufrt.compiler.flang.module_files import read_openacc_variables
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.names import DECLARE_VARIABLES, get_device_copy_symbol
from cufrt.compiler.openacc.clauses import (
    Context,
    get_clause_flags,
    get_clause_name,
    is_clause,
    is_in_region,
)

_DECLARED, _ACTION = "acc.declare", "acc.declare_action"
_ALLOCATED, _DEALLOCATES, _DEALLOCATED = (
    f"_acc_declare_{event}" for event in ("post_alloc", "pre_dealloc", "post_dealloc")
)


def record_allocation(context: Context, build: FirBuilder, pointer: Value) -> None:
    if context.needs_copy(fortran.get_cuda_attribute(pointer)):
        arguments = [
            build.convert(pointer, POINTER),
            build.string_constant(fortran.get_variable_name(pointer)),
        ]
        build.call("cufrt_acc_map_declared", [*arguments, *build.build_file_and_line()])


def record_deallocation(context: Context, build: FirBuilder, pointer: Value) -> None:
    if context.needs_copy(fortran.get_cuda_attribute(pointer)):
        arguments = [build.convert(pointer, POINTER), *build.build_file_and_line()]
        build.call("cufrt_acc_unmap_declared", arguments)


def _get_descriptor(operation: Operation) -> Value:
    """Returns the descriptor on which `operation`, a step of ALLOCATE or DEALLOCATE, works."""
    if operation.name == "fir.store":
        return get_operand(operation, "address")
    first = operation.operands[0]
    return fortran.get_view_base(load) if (load := first.match_producer("fir.load")) else first


def _follow_allocation(context: Context, step: Operation) -> None:
    module, pointer = context.module, _get_descriptor(step)
    actions = syntax.find_symbols(step.get_attribute(_ACTION) or "")
    step.set_attribute(_ACTION, None)
    after = FirBuilder.create_below(module, step)
    if any(action.endswith(_ALLOCATED) for action in actions):
        record_allocation(context, after, pointer)
    if any(action.endswith(_DEALLOCATES) for action in actions):
        record_deallocation(context, FirBuilder.create_above(module, step), pointer)
    is_deallocated = any(action.endswith(_DEALLOCATED) for action in actions)
    if is_deallocated and context.needs_copy(fortran.get_cuda_attribute(pointer)):
        arguments = [after.convert(pointer, POINTER), *after.build_file_and_line()]
        after.call("cufrt_acc_update_deallocated", arguments)


def _follow_assignment(context: Context, assignment: Operation) -> None:
    """Records that `assignment` may allocate its left side, which flang does not mark."""
    pointer = get_operand(assignment, "destination")
    declare = pointer.match_producer("hlfir.declare")
    is_declared = declare is not None and declare.get_string("uniq_name") in context.declared
    is_in_routine = fortran.get_enclosing_function(assignment).has_attribute("acc.routine_info")
    if is_declared and not is_in_routine and not is_in_region(assignment):
        record_allocation(context, FirBuilder.create_below(context.module, assignment), pointer)


def _find_declared_globals(module: Module, directories: Sequence[Path]) -> list[Operation]:
    """Also reads module files, since flang marks only the globals that this file defines."""
    variables_of = cache(lambda name: read_openacc_variables(name, directories))
    return [
        variable
        for variable in module
        if variable.name == "fir.global" and not variable.has_attribute("constant")
        if variable.has_attribute(_DECLARED)
        or names.get_source_name(variable.symbol)
        in variables_of(names.get_module_name(variable.symbol))
    ]


def _add_address_slot(module: Module, variable: Operation) -> None:
    symbol = get_device_copy_symbol(variable.symbol)
    address = add_global(module, symbol, "i64", data_attr=names.DEVICE_DATA)
    if fortran.is_defined(variable):
        define_as_zero(module, address)


def _register_variable(build: FirBuilder, clause: Operation, variable: Operation) -> None:
    stored, symbol = variable.get_type_attribute("type"), get_device_copy_symbol(variable.symbol)
    build.location = clause.location_text
    host = build.address_of(variable.symbol, types.format_ref(stored.text))
    has_address = symbol in build.module.symbols
    address = build.address_of(symbol, types.format_ref("i64")) if has_address else build.null()
    flags = get_clause_flags(clause) | (lib.CLAUSE_COPIES_IN if stored.has_descriptors else 0)
    arguments = [build.convert(host, POINTER), build.constant(stored.nbytes or 0, "i64")]
    arguments += [build.constant(flags), build.convert(address, POINTER)]
    build.call(
        "cufrt_acc_declare",
        [*arguments, build.string_constant(get_clause_name(clause)), *build.build_file_and_line()],
    )


def _register_module_variables(context: Context) -> None:
    """Registers the variables in a procedure that the file's constructor calls."""
    module = context.module
    constructors = [operation for operation in module if operation.name == "acc.global_ctor"]
    if not constructors:
        return
    build = FirBuilder.create_function(
        module, DECLARE_VARIABLES, location=constructors[0].location.text
    )
    module.symbols[DECLARE_VARIABLES].set_attribute("llvm.linkage", INTERNAL)
    for clause in (
        op for constructor in constructors for op in constructor.walk_operations() if is_clause(op)
    ):
        variable = fortran.find_global(module, fortran.get_storage(clause.operands[0]))
        if variable and context.needs_copy(variable.get_enum("data_attr")):
            _register_variable(build, clause, variable)
    build.add_operation("func.return")


def lower_declarations(context: Context, module_directories: Sequence[Path]) -> None:
    module = context.module
    for function in module:
        if function.symbol.endswith((_ALLOCATED, _DEALLOCATES, _DEALLOCATED)):
            module.remove_operation(function)
    for variable in _find_declared_globals(module, module_directories):
        variable.set_attribute(_DECLARED, None)
        context.declared.add(variable.symbol)
        if names.get_module_name(variable.symbol) and context.needs_copy(
            variable.get_enum("data_attr")
        ):
            _add_address_slot(module, variable)
    if context.moves_data:
        _register_module_variables(context)
    for function in module.list_functions():
        for operation in function.walk_operations() if function.may_contain(_DECLARED) else ():
            if operation.has_attribute(_ACTION):
                _follow_allocation(context, operation)
            elif operation.has_attribute(_DECLARED):
                operation.set_attribute(_DECLARED, None)
                context.declared.add(operation.get_string("uniq_name"))
    context.declared.discard("")
    for assignment in module.walk_operations("hlfir.assign") if context.declared else ():
        if assignment.has_attribute("realloc"):
            _follow_assignment(context, assignment)
