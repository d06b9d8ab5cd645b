"""Lowers the directives that move data or control the device, and run no code on it."""

from collections.abc import Callable

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.operands import get_operands
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.openacc import declared
from cufrt.compiler.openacc.clauses import (
    Context,
    DirectiveBuilder,
    get_clause_flags,
    get_clause_name,
    get_clause_variable,
    get_clauses,
    inline_body,
    is_pointer_variable,
)
from cufrt.compiler.openacc.routines import LIBRARY, record_call_site
from cufrt.errors import UnsupportedError

_EXECUTABLE = {
    "acc.enter_data": "cufrt_acc_enter_data",
    "acc.exit_data": "cufrt_acc_exit_data",
    "acc.update": "cufrt_acc_update",
}


def _get_directive_flags(directive: Operation) -> int:
    finalizes = lib.CLAUSE_FINALIZES if directive.has_attribute("finalize") else 0
    return finalizes | (lib.CLAUSE_MAY_BE_ABSENT if directive.has_attribute("ifPresent") else 0)


def _run_clauses(context: Context, directive: Operation, action: str) -> None:
    build = DirectiveBuilder.create_above(context.module, directive).guard_with(
        get_operands(directive, "if")
    )
    build.begin_directive()
    for clause in get_clauses(directive):
        build.add_clause(context, clause, _get_directive_flags(directive))
    build.call(action)


def _lower_executable_directive(context: Context, directive: Operation) -> None:
    _run_clauses(context, directive, _EXECUTABLE[directive.name])
    directive.erase_from_parent()


def _lower_data_construct(context: Context, construct: Operation) -> None:
    _run_clauses(context, construct, "cufrt_acc_open")
    after = DirectiveBuilder.create_below(context.module, construct).guard_with(
        get_operands(construct, "if")
    )
    after.call("cufrt_acc_close")
    inline_body(DirectiveBuilder.create_above(context.module, construct), construct)


def _lower_host_data(context: Context, construct: Operation) -> None:
    build = DirectiveBuilder.create_above(context.module, construct)
    applies = next(iter(get_operands(construct, "if")), None) or build.constant(1, "i1")
    flags = _get_directive_flags(construct)
    build.begin_directive()
    for clause in get_clauses(construct):
        variable = get_clause_variable(clause)
        if context.needs_copy(fortran.get_cuda_attribute(variable)):
            word = build.convert(applies, "i32")
            variable = build.relocate_variable(
                "cufrt_acc_use_device", variable, flags, get_clause_name(clause), word
            )
        clause.result.replace_with(variable)
    build.call("cufrt_acc_close")
    inline_body(build, construct)


def _is_tracking_allocations(clause: Operation) -> bool:
    return (
        is_pointer_variable(get_clause_variable(clause))
        and get_clause_flags(clause) == lib.CLAUSE_CREATES
    )


def _lower_declare(context: Context, start: Operation) -> None:
    """A procedure's DECLARE is a data construct around its body."""
    clauses = [value.producer for value in start.operands if value.producer]
    following = [clause for clause in clauses if _is_tracking_allocations(clause)]
    build = DirectiveBuilder.create_above(context.module, start)
    build.begin_directive()
    for clause in clauses:
        if clause not in following:
            build.add_clause(context, clause)
    build.call("cufrt_acc_open")
    for clause in following:
        declared.record_allocation(context, build, get_clause_variable(clause))
    for end in list(start.result.users):
        build = DirectiveBuilder.create_above(context.module, end, start.location_text)
        for clause in following:
            declared.record_deallocation(context, build, get_clause_variable(clause))
        build.call("cufrt_acc_close")
        end.erase_from_parent()
    start.erase_from_parent()


def _lower_device_control(context: Context, directive: Operation) -> None:
    build = DirectiveBuilder.create_above(context.module, directive).guard_with(
        get_operands(directive, "if")
    )
    if (directive.get_flags("device_type") | directive.get_flags("device_types")) & {
        "host",
        "multicore",
    }:
        raise UnsupportedError(directive.location, "cufrt runs OpenACC only on the device")
    device = build.constant(lib.ACC_DEVICE_DEFAULT)
    record_call_site(build)
    if directive.name != "acc.set":
        build.call(LIBRARY + directive.name.removeprefix("acc."), [device])
    else:
        for number in get_operands(directive, "device_num"):
            build.call(LIBRARY + "set_device_num", [build.convert(number, "i32"), device])
        for queue in get_operands(directive, "default_async"):
            build.call(LIBRARY + "set_default_async", [build.convert(queue, "i32")])
    directive.erase_from_parent()


DIRECTIVES: dict[str, Callable[[Context, Operation], None]] = {
    **dict.fromkeys(_EXECUTABLE, _lower_executable_directive),
    **dict.fromkeys(("acc.init", "acc.set", "acc.shutdown"), _lower_device_control),
    "acc.data": _lower_data_construct,
    "acc.host_data": _lower_host_data,
    "acc.declare_enter": _lower_declare,
}


def lower_directive(context: Context, directive: Operation) -> None:
    if fortran.get_enclosing_function(directive).get_enum(names.CUDA_PROCEDURE) not in (
        None,
        "host",
    ):
        raise UnsupportedError(
            directive.location, "a data directive in a procedure for the device is not supported"
        )
    DIRECTIVES[directive.name](context, directive)
