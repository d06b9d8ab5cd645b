"""Reads a `cuf.kernel` operation as a `ParallelLoop`, whose region is one iteration.

Where the body branches (DO WHILE, SELECT CASE, STOP), flang puts the whole DO construct in the
region. The reader removes that loop control, level by level.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.operands import get_operand, get_operand_groups
from cufrt.compiler.ir.builder import Builder
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.loops.geometry import AXES
from cufrt.compiler.offload.loops.parallel_loop import LaunchExtents, Level, ParallelLoop
from cufrt.errors import UnsupportedError

_REGION_END = "fir.end"
_STAR = 0  # flang's value for `*` in a list of extents


def _can_reach_region_end(start: Block, avoiding: Block) -> bool:
    seen, pending = {start, avoiding}, [start]
    while pending:
        end = pending.pop().last
        assert end
        if end.name == _REGION_END:
            return True
        pending += [block for block in end.successors if block not in seen]
        seen.update(end.successors)
    return False


def _erase_from(first: Operation | None) -> None:
    """Erases `first` and the rest of its block, except temporaries that other blocks use."""
    operations = []
    while first:
        operations.append(first)
        first = first.next
    for operation in reversed(operations):
        if not any(result.users for result in operation.results):
            operation.erase_from_parent()


def _remove_loop_control(
    module: Module, level: Level, entry: Block, setup: Operation | None
) -> Block | None:
    """Makes the DO loop that `entry` sets up run its body once, and returns that body.

    Returns None and changes nothing if the loop is not counted, or has an early exit.
    """
    assert entry.last
    if entry.last.name != "cf.br":
        return None
    (header,) = entry.last.successors
    test, count = header.last, header.first
    if not test or not count or (count.name, test.name) != ("fir.load", "cf.cond_br"):
        return None
    body, after = test.successors
    counter = get_operand(count, "address")
    countdowns = [user for user in counter.users if user.name == "fir.load" and user is not count]
    if (
        not counter.match_producer("fir.alloca")
        or len(countdowns) != 1
        or _can_reach_region_end(body, header)
    ):
        return None
    latch, location = countdowns[0].block, test.location_text
    step = latch.last.previous if latch.last else None
    # A DO CONCURRENT counts with a variable of its own.
    if (
        not step
        or step.name != "fir.store"
        or fortran.strip_aliases(get_operand(step, "address"))
        is not fortran.strip_aliases(level.variable)
    ):
        return None
    for block, first, target in (
        (latch, countdowns[0], after),
        (header, count, body),
        (entry, setup, header),
    ):
        _erase_from(first)
        Builder(module, block, None, location).branch(target)
    return body


def _find_index_store(region: Operation, index: Value) -> Operation:
    stores = [user for user, _ in fortran.find_final_uses(index) if user.name == "fir.store"]
    if len(stores) != 1:
        raise UnsupportedError(
            region.location,
            f"unsupported kernel loop: flang stores its index {len(stores)} times, not once",
        )
    return stores[0]


def _read_levels(module: Module, region: Operation) -> list[Level]:
    groups, entry = get_operand_groups(region), region.entry
    stores = [_find_index_store(region, index) for index in entry.arguments]
    levels = [
        Level(first, last, step, index, get_operand(store, "address"))
        for first, last, step, index, store in zip(
            groups["lower"], groups["upper"], groups["step"], entry.arguments, stores, strict=True
        )
    ]
    if len(region.regions[0]) == 1:
        return levels
    block: Block | None = entry
    setup = stores[-1].next
    for depth in range(len(levels)):
        block = _remove_loop_control(module, levels[depth], block, setup) if block else None
        if not block:
            for store in stores[depth:]:
                _drop_index(store)
            return levels[:depth]
        setup = block.first
    return levels


def _drop_index(store: Operation) -> None:
    conversion = get_operand(store, "value").match_producer("fir.convert")
    store.erase_from_parent()
    if conversion:
        conversion.erase_from_parent()


def _read_extents(extents: list[Value]) -> LaunchExtents:
    """`extents` is empty where a single `*` stands for all axes."""
    if not extents:
        return (None,) * AXES
    return tuple(
        None if fortran.get_constant_value(extent) == _STAR else extent for extent in extents
    )


def read_kernel_loop(module: Module, operation: Operation) -> ParallelLoop:
    groups = get_operand_groups(operation)
    return ParallelLoop(
        operation,
        terminators=(_REGION_END,),
        levels=_read_levels(module, operation),
        grid=_read_extents(groups["grid"]),
        block=_read_extents(groups["block"]),
        stream=next(iter(groups["stream"]), None),
    )
