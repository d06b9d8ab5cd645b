"""The description of a parallel loop, independent of the syntax that it was read from.

A reader such as `cuf_kernel.py` creates it. The analysis and the outliner use only this
description, and never the operands of the region's operation.
"""

from dataclasses import dataclass

from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir.model import Operation, Value

LaunchExtents = tuple[Value | None, ...]
"""The extents of a grid or a thread block, from x. The core chooses each that is None. An axis
beyond the end of the tuple has the extent 1."""


@dataclass(frozen=True)
class Level:
    """One loop of the nest whose iterations are distributed over the threads."""

    first: Value
    last: Value
    step: Value
    index: Value
    """The argument of the region that holds the index of the current iteration."""
    variable: Value
    """The host address of the index variable."""


@dataclass(frozen=True)
class ParallelLoop:
    operation: Operation
    """The operation whose region is one iteration of `levels`."""
    terminators: tuple[str, ...]
    """The names of the operations that end an iteration."""
    levels: list[Level]
    """Outermost first. Empty if the region contains all its loops, and must run exactly once."""
    grid: LaunchExtents
    block: LaunchExtents
    stream: Value | None
    """The address of the stream's handle; None for the default stream."""


def build_trip_count(build: FirBuilder, first: Value, last: Value, step: Value) -> Value:
    span = build.arith("addi", build.arith("subi", last, first), step)
    return build.arith("maxsi", build.arith("divsi", span, step), build.index(0))


def store_final_index(
    build: FirBuilder, variable: Value, first: Value, step: Value, trip_count: Value
) -> None:
    """Stores in `variable` the value that a DO loop's index has after `trip_count` iterations."""
    final_index = build.arith("addi", first, build.arith("muli", trip_count, step))
    build.store(build.convert(final_index, variable.parsed_type.target.text), variable)
