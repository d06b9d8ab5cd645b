"""Private copies, and reductions. A region has one thread, so each needs only one copy."""

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.openacc.clauses import (
    TERMINATORS,
    Context,
    DirectiveBuilder,
    get_clause_name,
    get_clause_variable,
    is_pointer_variable,
)
from cufrt.errors import UnsupportedError


def is_scalar(type_: Type) -> bool:
    """True for a scalar in OpenACC's sense, which excludes character strings."""
    return type_.kind in ("integer", "real", "logical", "complex")


def is_descriptor_change(user: Operation, pointer: Value) -> bool:
    """True for an ALLOCATE, a DEALLOCATE or a pointer assignment."""
    if user.name == "fir.store":
        return get_operand(user, "address") is pointer
    return user.name == "fir.call" and names.is_runtime_function(user.callee)


def copy_scalar(build: FirBuilder, variable: Value, may_be_absent: bool) -> Value:
    """Returns a host copy of `variable`, which the region may change."""
    assert build.before
    private_copy = FirBuilder.create_in_frame(build.module, build.before).alloca(
        variable.parsed_type.target.text
    )
    if not may_be_absent:
        build.copy_variable(private_copy, variable)
        return private_copy
    is_present = build.add_value("fir.is_present", [variable], "i1")
    build.if_then(is_present).copy_variable(private_copy, variable)
    return build.select(is_present, private_copy, variable)


def _is_stack_allocatable(clause: Operation) -> bool:
    """True for data of a fixed size, and for a descriptor that the code itself will set."""
    variable = get_clause_variable(clause)
    if is_pointer_variable(variable):
        return any(is_descriptor_change(*use) for use in fortran.find_final_uses(clause.result))
    return variable.parsed_type.is_address and variable.parsed_type.target.nbytes is not None


def _reject_allocatable_components(clause: Operation) -> None:
    if get_clause_variable(clause).parsed_type.element.has_allocatables:
        raise UnsupportedError(
            clause.location,
            f"`{get_clause_name(clause)}` has allocatable components, so it cannot be private",
        )


def privatize_in_place(context: Context, clause: Operation, code: Operation) -> None:
    """Allocates the private copy for `clause` in the stack frame of `code`."""
    module, variable = context.module, get_clause_variable(clause)
    if not context.moves_data and not _is_stack_allocatable(clause):
        clause.replace_with(variable)
        return
    _reject_allocatable_components(clause)
    if not _is_stack_allocatable(clause):
        raise UnsupportedError(
            clause.location,
            f"`{get_clause_name(clause)}` can be private here only if its size is fixed",
        )
    is_procedure = code.name == "func.func"
    frame = (
        FirBuilder.create_in_frame(module, clause)
        if is_procedure
        else FirBuilder.create_at_start(module, code)
    )
    stored, build = variable.parsed_type.target, FirBuilder.create_above(module, clause)
    private_copy = frame.alloca(stored.text)
    if clause.name == "acc.firstprivate":
        build.copy_variable(private_copy, variable)
    elif stored.is_box and stored.inner:
        shape = [build.shape([build.index(0)] * stored.rank)] if stored.rank else []
        lengths = [build.index(0)] if stored.element.nbytes is None else []
        null_descriptor = build.embox(
            build.null(stored.inner.text), stored.text, shape=shape, lengths=lengths
        )
        build.store(null_descriptor, private_copy)
    clause.replace_with(private_copy)


def _find_host_variable(variable: Value, compute: Operation) -> Value | None:
    for step in fortran.walk_view_chain(variable):
        owner = step.producer or step.owner.parent
        if not owner.is_within(compute):
            return step if step.type == variable.type else None
        if not step.match_producer(*fortran.ALIASES, "fir.box_addr"):
            return None
    return None


def privatize_from_host(
    context: Context,
    build: DirectiveBuilder,
    clause: Operation,
    compute: Operation,
    on_device: Value,
) -> Value | None:
    """Creates and returns the copy for `clause` if it needs the host's value or sizes; else
    None."""
    variable = _find_host_variable(get_clause_variable(clause), compute)
    is_first = clause.name == "acc.firstprivate"
    if not context.moves_data or not variable or (_is_stack_allocatable(clause) and not is_first):
        return None
    _reject_allocatable_components(clause)
    is_host_data = context.needs_copy(fortran.get_cuda_attribute(variable))
    if is_host_data and variable.parsed_type.is_address and is_scalar(variable.parsed_type.target):
        declarations = fortran.find_declarations(variable)
        is_optional = any(fortran.has_flag(declare, "optional") for declare in declarations)
        copy = copy_scalar(build, variable, is_optional)
    else:
        flags, on_device_flag = (
            lib.CLAUSE_COPIES_IN if is_first else 0,
            build.convert(on_device, "i32"),
        )
        copy = build.relocate_variable(
            "cufrt_acc_create_private", variable, flags, get_clause_name(clause), on_device_flag
        )
    clause.replace_with(copy)
    return copy


def _inline_recipe(build: FirBuilder, recipe: Operation, part: int, *arguments: Value) -> Value:
    (block,) = recipe.clone_isolated().regions[part]
    for argument, value in zip(block.arguments, arguments, strict=True):
        argument.replace_with(value)
    *steps, end = block
    for step in steps:
        step.location_text = build.location
        build.insert_operation(step.remove_from_parent())
    result = end.operands[0]
    end.erase_from_parent()
    return result


def lower_reduction(module: Module, clause: Operation, compute: Operation) -> None:
    """Lowers a reduction clause of `compute` itself. An array is updated in place, as in a loop."""
    total = get_clause_variable(clause)
    if not total.parsed_type.is_address or not is_scalar(total.parsed_type.target):
        clause.replace_with(total)
        return
    recipe = module.symbols[clause.get_symbol_reference("recipe")]
    part = _inline_recipe(FirBuilder.create_at_start(module, compute), recipe, 0, total)
    for end in (block.last for block in compute.regions[0]):
        if end and end.name in TERMINATORS:
            _inline_recipe(FirBuilder.create_above(module, end), recipe, 1, total, part)
    clause.replace_with(part)
