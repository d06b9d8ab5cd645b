"""Loops and atomic constructs. A region has one thread, so they become plain Fortran."""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand, get_operand_groups
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.offload.loops.parallel_loop import build_trip_count, store_final_index
from cufrt.compiler.openacc.clauses import (
    Context,
    get_clause_variable,
    get_clauses,
    inline_body,
)
from cufrt.compiler.openacc.privates import privatize_in_place
from cufrt.errors import UnsupportedError

ATOMIC_ACCESSES = ("acc.atomic.read", "acc.atomic.write", "acc.atomic.update")


def _is_used_outside_loops(index: Value, code: Operation) -> bool:
    users = [user for user, _ in fortran.find_final_uses(index) if user.name != "acc.private"]
    return any(user.is_within(code) for user in users)


def _preserve_final_index(build: FirBuilder, loop: Operation, code: Operation) -> None:
    """Stores the final index of a plain DO, which flang makes private though `code` may read it."""
    indices = [c for c in get_clauses(loop, "private") if c.get_attribute("implicit") == "true"]
    if len(indices) != 1 or len(loop.entry.arguments) != 1:
        return
    index, groups = get_clause_variable(indices[0]), get_operand_groups(loop)
    if _is_used_outside_loops(index, code):
        ends = ("lower", "upper", "step")
        first, last, step = (build.convert(groups[end][0], "index") for end in ends)
        store_final_index(build, index, first, step, build_trip_count(build, first, last, step))


def _lower_loop(context: Context, loop: Operation, code: Operation) -> None:
    if loop.results:
        raise UnsupportedError(loop.location, "a branch out of an OpenACC loop is not supported")
    _preserve_final_index(FirBuilder.create_below(context.module, loop), loop, code)
    build, groups = FirBuilder.create_above(context.module, loop), get_operand_groups(loop)
    for argument, *bounds in zip(
        loop.entry.arguments, groups["lower"], groups["upper"], groups["step"], strict=True
    ):
        variable, build = build.do_loop(*(build.convert(bound, "index") for bound in bounds))
        argument.replace_with(build.convert(variable, argument.type))
    inline_body(build, loop)


def _lower_atomic(context: Context, atomic: Operation) -> None:
    build, address = FirBuilder.create_above(context.module, atomic), get_operand(atomic, "address")
    if atomic.name == "acc.atomic.write":
        build.store(get_operand(atomic, "value"), address)
    elif atomic.name == "acc.atomic.read":
        destination = get_operand(atomic, "destination")
        value = build.convert(build.load(address), destination.parsed_type.target.text)
        build.store(value, destination)
    else:
        atomic.entry.arguments[0].replace_with(build.load(address))
        *steps, end = atomic.entry
        for step in steps:
            build.insert_operation(step.remove_from_parent())
        build.store(end.operands[0], address)
    atomic.erase_from_parent()


def lower_loops_and_atomics(context: Context, code: Operation) -> None:
    """`code` is a compute construct, or a procedure for directives outside any compute
    construct."""
    for loop in code.walk_operations("acc.loop"):
        _lower_loop(context, loop, code)
    for clause in code.walk_operations("acc.private", "acc.firstprivate"):
        privatize_in_place(context, clause, code)
    for clause in code.walk_operations("acc.reduction", "acc.cache"):
        clause.replace_with(get_clause_variable(clause))
    for atomic in code.walk_operations(*ATOMIC_ACCESSES):
        _lower_atomic(context, atomic)
    for capture in code.walk_operations("acc.atomic.capture"):
        inline_body(FirBuilder.create_above(context.module, capture), capture)
