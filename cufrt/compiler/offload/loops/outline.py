"""Replaces each kernel loop with the launch of a kernel.

The input is HLFIR with `cuf.kernel` regions, each of which is read as a `ParallelLoop`. The output
has a kernel for each loop, and in its place a `cuf.kernel_launch` and stores of the final indices.
"""

from collections.abc import Callable
from pathlib import Path

from cufrt._core import lib
from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.syntax import Location
from cufrt.compiler.offload.loops import geometry
from cufrt.compiler.offload.loops.accesses import Effect
from cufrt.compiler.offload.loops.callees import Callees, DummyAttributes
from cufrt.compiler.offload.loops.captures import Capture, Region
from cufrt.compiler.offload.loops.cuf_kernel import read_kernel_loop
from cufrt.compiler.offload.loops.kernel import OutlinedKernel
from cufrt.compiler.offload.loops.liveness import Liveness
from cufrt.compiler.offload.loops.parallel_loop import (
    Level,
    ParallelLoop,
    build_trip_count,
    store_final_index,
)
from cufrt.compiler.offload.loops.roles import Plan, Planner, Role, serialize_plans
from cufrt.compiler.offload.names import NEXT_ITERATION
from cufrt.errors import UnsupportedError

Warn = Callable[[Location, str], None]
_SERIAL_WARNING = "this kernel loop runs on one thread"
_MAX_LIGHT_OPERATIONS = 100


def _find_loaded_variables(value: Value) -> set[Value]:
    """Returns the storage that the expression `value` loads from."""
    found, pending, seen = set(), [value], set()
    while pending:
        producer = pending.pop().producer
        if producer and producer not in seen and producer.name not in fortran.DECLARES:
            seen.add(producer)
            pending += producer.operands
            if producer.name == "fir.load":
                found.add(fortran.strip_aliases(get_operand(producer, "address")))
    return found


def _require_rectangular_nest(loop: ParallelLoop, captures: list[Capture]) -> None:
    """Rejects inner bounds that the body changes: flang evaluates them once, before the loop."""
    read = {
        variable
        for level in loop.levels[1:]
        for bound in (level.first, level.last, level.step)
        for variable in _find_loaded_variables(bound)
    }
    for capture in captures:
        if capture.address in read and capture.effect & Effect.CHANGES:
            raise UnsupportedError(
                loop.operation.location,
                f"an inner loop's bounds depend on `{capture.name}`, which the loops change: "
                "write `kernel do(1)`",
            )


def _plan_captures(
    loop: ParallelLoop, region: Region, callees: Callees, liveness: Liveness
) -> list[Plan]:
    captures = region.isolate_captures(callees.get_effect)
    _require_rectangular_nest(loop, captures)
    indices = {fortran.strip_aliases(level.variable) for level in loop.levels}
    is_index = {capture: fortran.strip_aliases(capture.address) in indices for capture in captures}
    others = [capture for capture in captures if not is_index[capture]]
    live = {c: liveness.is_live_after(loop.operation, c.storage, c.path) for c in others}
    plans = Planner(loop.operation, others, live).plan_captures()
    return plans + [Plan(capture, Role.PRIVATE) for capture in captures if is_index[capture]]


def _store_final_indices(build: FirBuilder, levels: list[Level], trip_counts: list[Value]) -> None:
    """Stores the final indices of serial loops. An inner one changes only if it was reached."""
    for level, count in zip(levels, trip_counts, strict=True):
        if fortran.get_cuda_attribute(level.variable) is None:
            store_final_index(build, level.variable, level.first, level.step, count)
        build = build.if_then(build.compare("sgt", count, build.index(0)))


def _build_loops(
    kernel: OutlinedKernel,
    loop: ParallelLoop,
    trip_counts: list[Value],
    covers: Value,
    *,
    is_parallel: bool,
    is_light: bool,
) -> None:
    build, one = kernel.device, kernel.device.index(1)
    assert one.producer
    start = FirBuilder.create_above(kernel.region.module, one.producer)
    is_last = build.constant(1, "i1")
    for depth, (level, count) in enumerate(zip(loop.levels, trip_counts, strict=True)):
        first, step, count = (
            _pass_bound(kernel, value) for value in (level.first, level.step, count)
        )
        axis = len(loop.levels) - 1 - depth
        if is_light and not axis:
            number, build = geometry.build_counted_loop(start, build, count)
        else:
            number, build = geometry.build_strided_loop(build, count, axis, covers)
        level.index.replace_with(build.arith("addi", first, build.arith("muli", number, step)))
        is_last_of_level = build.compare("eq", build.arith("addi", number, one), count)
        is_last = build.arith("andi", is_last, is_last_of_level)
    if is_parallel:
        build.call(NEXT_ITERATION)
    kernel.move_body(build, loop.terminators)
    kernel.keep_last_values(build, is_last)


def _pass_bound(kernel: OutlinedKernel, bound: Value) -> Value:
    """Returns `bound` as a value of `kernel`. A constant stays constant, so a step of 1 is free."""
    known = fortran.get_constant_value(bound)
    if known is None:
        return kernel.pass_value(bound)
    return FirBuilder.create_at_start(kernel.region.module, kernel.function).index(known)


def _build_serial_flag(kernel: OutlinedKernel, plans: list[Plan], warns: bool) -> Value:
    """Tests each conditionally private scalar. Returns LOOP_IS_SERIAL if one fails, or else 0."""
    host, loop = kernel.host, kernel.region.operation
    frame = FirBuilder.create_in_frame(host.module, loop)
    flag, is_printed = host.constant(0), None
    for plan in plans:
        if not plan.test:
            continue
        is_carried = plan.test.build_test(host, frame)
        flag = host.select(is_carried, host.constant(lib.LOOP_IS_SERIAL), flag)
        if warns:
            is_printed = is_printed or host.add_static_variable("i32")
            location = f"{Path(loop.location.file).name}:{loop.location.line}"
            message = host.string_constant(f"{location}: warning: {_SERIAL_WARNING}: {plan.reason}")
            host.if_then(is_carried).call("cufrt_warn_once", [is_printed, message])
    return flag


def _is_light(loop: Operation) -> bool:
    return len(loop.walk_operations()) <= _MAX_LIGHT_OPERATIONS and not (
        len(loop.regions[0]) > 1
        or loop.walk_operations("fir.do_loop", "fir.call", "hlfir.elemental")
    )


def _outline_loop(
    loop: ParallelLoop, region: Region, plans: list[Plan], warn: Warn, warns_at_run_time: bool
) -> None:
    operation, levels = loop.operation, loop.levels
    reasons = [plan.reason for plan in plans if plan.role is Role.SHARED]
    if not levels:
        reasons.append("a branch leaves it early, or it is a DO CONCURRENT that branches")
    if reasons:
        warn(operation.location, f"{_SERIAL_WARNING}: {reasons[0]}")
        plans = serialize_plans(plans)
    kernel = OutlinedKernel(region, "the loop")
    host = kernel.host
    trip_counts = [build_trip_count(host, level.first, level.last, level.step) for level in levels]
    has_reductions = any(plan.role is Role.REDUCTION for plan in plans)
    is_light = has_reductions and _is_light(operation)
    kernel.wait_for_captures(plans)
    flags = host.arith(
        "ori",
        host.constant(lib.LOOP_IS_SERIAL)
        if reasons
        else _build_serial_flag(kernel, plans, warns_at_run_time),
        host.constant(lib.LOOP_HAS_REDUCTIONS * has_reductions | lib.LOOP_IS_LIGHT * is_light),
    )
    frame = FirBuilder.create_in_frame(region.module, operation)
    chosen = geometry.choose_geometry(host, frame, loop, trip_counts, flags)
    # With reductions, threads are meant to take many iterations.
    covers = kernel.device.constant(0, "i1")
    if not reasons and not has_reductions:
        covers = kernel.pass_coverage_flag(chosen.covers)
    kernel.add_captured_parameters(plans)
    _build_loops(kernel, loop, trip_counts, covers, is_parallel=not reasons, is_light=is_light)
    kernel.finish_reductions(chosen.address, loop.stream)
    kernel.build_launch(chosen.extents, loop.stream)
    _store_final_indices(host, levels, trip_counts)
    operation.erase_from_parent()


def outline_kernel_loops(
    module: Module, dummy_attributes: DummyAttributes, warn: Warn, warns_at_run_time: bool
) -> None:
    callees = Callees(module, dummy_attributes)
    for function in module.list_functions():
        loops = [
            read_kernel_loop(module, operation)
            for operation in function.walk_operations("cuf.kernel")
        ]
        if not loops:
            continue
        liveness = Liveness([loop.operation for loop in loops], callees.get_effect)
        for loop in loops:
            region = Region(module, loop.operation)
            _outline_loop(
                loop,
                region,
                _plan_captures(loop, region, callees, liveness),
                warn,
                warns_at_run_time,
            )
