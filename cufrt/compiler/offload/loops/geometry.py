"""Chooses the grid of a parallel loop, and distributes the iterations over its threads."""

from dataclasses import dataclass

from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Value
from cufrt.compiler.offload.loops.parallel_loop import ParallelLoop, build_trip_count

AXES = 3


@dataclass(frozen=True)
class Geometry:
    """What the core has chosen for one launch, as values of the host's code."""

    extents: list[Value]
    """The grid's three extents, then the block's."""
    address: Value
    """The address of `extents` as an array of `i32`."""
    covers: Value
    """An `i32` that is 1 if no thread has more than one iteration along an axis."""


def _read_index(build: FirBuilder, variable: str, axis: int) -> Value:
    address = build.element_address(
        build.address_of(variable, types.format_ref(names.DIM3)), axis, "i32"
    )
    return build.convert(build.load(address), "index")


def _locate_thread(build: FirBuilder, axis: int) -> tuple[Value, Value]:
    """Returns the thread's position in the grid along `axis`, from 0, and the grid's extent."""
    one = build.index(1)
    thread, block, threads, blocks = (
        _read_index(build, variable, axis) for variable in names.INDEX_VARIABLES
    )
    earlier_threads = build.arith("muli", build.arith("subi", block, one), threads)
    position = build.arith("addi", earlier_threads, build.arith("subi", thread, one))
    return position, build.arith("muli", threads, blocks)


def _narrow_if(build: FirBuilder, condition: Value, number: Value) -> Value:
    """Tells the optimizer that `number` fits in 32 bits wherever `condition` holds."""
    return build.select(condition, build.convert(build.convert(number, "i32"), "index"), number)


def build_strided_loop(
    build: FirBuilder, trip_count: Value, axis: int, covers: Value
) -> tuple[Value, FirBuilder]:
    """Builds the loop over this thread's iterations along `axis`.

    Returns the iteration's number, from 0, and a builder for the body. Where the `i1` value
    `covers` is the constant true, the loop becomes one test in 32 bits.
    """
    one = build.index(1)
    last = build.arith("subi", trip_count, one)
    if axis >= AXES:
        return build.do_loop(build.index(0), last, one)
    first, stride = _locate_thread(build, axis)
    first, last = _narrow_if(build, covers, first), _narrow_if(build, covers, last)
    return build.iterate_while(
        first, last, stride, build.arith("xori", covers, build.constant(1, "i1"))
    )


def build_counted_loop(
    start: FirBuilder, build: FirBuilder, trip_count: Value
) -> tuple[Value, FirBuilder]:
    """As `build_strided_loop` for the x axis, with a trip count so that LLVM can unroll the loop.

    `start` builds outside all loops, and gets the division.
    """
    one = start.index(1)
    first, stride = _locate_thread(start, 0)
    iteration_count = build_trip_count(start, first, start.arith("subi", trip_count, one), stride)
    round_, body = build.do_loop(start.index(0), start.arith("subi", iteration_count, one), one)
    return body.arith("addi", first, body.arith("muli", round_, stride)), body


def choose_geometry(
    build: FirBuilder, frame: FirBuilder, loop: ParallelLoop, trip_counts: list[Value], flags: Value
) -> Geometry:
    """Builds the call with which the core chooses the unspecified extents of `loop`.

    The last of `trip_counts` runs along x. `flags` is a set of the core's `LOOP_` bits.
    """
    axis_trip_counts = trip_counts[::-1][:AXES]
    memory = frame.alloca(types.format_array("i32", 2 * AXES))
    slots = [build.element_address(memory, index, "i32") for index in range(2 * AXES)]
    stars = 0
    for index, slot in enumerate(slots):
        extents, axis = (loop.grid, loop.block)[index // AXES], index % AXES
        is_used = axis < min(len(extents), len(axis_trip_counts))
        extent = extents[axis] if is_used else None
        stars |= (is_used and extent is None) << index
        build.store(build.convert(extent, "i32") if extent else build.constant(1), slot)
    axis_trip_counts += [build.index(1)] * (AXES - len(axis_trip_counts))
    address = build.convert(memory, POINTER)
    arguments = [
        address,
        build.constant(stars),
        *(build.convert(n, "i64") for n in axis_trip_counts),
        flags,
    ]
    covers = build.call("cufrt_choose_loop_geometry", arguments, "i32").result
    return Geometry([build.load(slot) for slot in slots], address, covers)
