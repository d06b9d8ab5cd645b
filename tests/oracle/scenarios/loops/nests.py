"""Generates loop nests and their `!$cuf kernel do` directives."""

import math
from dataclasses import dataclass

from oracle.device.launches import create_stream
from oracle.fortran.datatypes import Intrinsic, Variable, add_offset
from oracle.fortran.random_generator import RandomGenerator
from oracle.fortran.units import Procedure


@dataclass(frozen=True)
class Level:
    index: Variable
    values: range
    """All values of the index. A triangular level takes a subset in some outer iterations."""
    first: str
    last: str
    step: str

    @property
    def min_value(self) -> int:
        return min(self.values, default=self.values.start)

    @property
    def span(self) -> int:
        """The extent that an array needs for this index to subscript it."""
        return max(self.values, default=self.values.start) - self.min_value + 1

    def format_limits(self, separator: str) -> str:
        return separator.join([self.first, self.last] + ([] if self.step == "1" else [self.step]))


@dataclass(frozen=True)
class Nest:
    levels: tuple[Level, ...]
    """The loops, outermost first. The outermost index subscripts an array's last dimension."""

    @property
    def max_trip_count(self) -> int:
        return max(1, math.prod(len(level.values) for level in self.levels))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(level.span for level in reversed(self.levels))

    @property
    def indices(self) -> list[Variable]:
        return [level.index for level in self.levels]

    def select_iteration_element(self, array: Variable) -> Variable:
        """Returns the element of `array` that only the current iteration accesses."""
        pairs = zip(reversed(self.levels), array.bounds, strict=True)
        return array.select_element(
            [
                add_offset(level.index.name, dimension.start - level.min_value)
                for level, dimension in pairs
            ]
        )

    def generate_single_iteration_condition(self, rng: RandomGenerator) -> str:
        """Returns a condition that is true in at most one iteration."""
        tests = [f"{level.index} == {rng.choice(level.values or [0])}" for level in self.levels]
        return " .and. ".join(tests)


def generate_nest(host: Procedure, may_be_triangular: bool) -> Nest:
    rng, levels = host.rng, []
    rank = rng.choose_weighted({1: 5, 2: 3, 3: 1})
    for _ in range(rank):
        is_triangular = may_be_triangular and levels and rng.draw_boolean(0.2)
        levels.append(
            _generate_level(
                host, _choose_trip_count(rng, rank), levels[-1] if is_triangular else None
            )
        )
    return Nest(tuple(levels))


def _choose_trip_count(rng: RandomGenerator, rank: int) -> int:
    if rng.draw_boolean(0.05):
        return 0
    if rank == 1 and rng.draw_boolean(0.2):
        return rng.randint(100, 300)
    return rng.randint(1, {1: 40, 2: 9, 3: 4}[rank])


def _generate_level(host: Procedure, trip_count: int, outer_level: Level | None) -> Level:
    rng = host.rng
    index = host.declare_local(
        "i", Intrinsic("integer", rng.choose_weighted({4: 8, 8: 1.5, 2: 0.5}))
    )
    step = rng.choose_weighted({1: 7, 2: 1, 3: 0.5, -1: 1.5, -2: 0.5})
    start = rng.choice([1, 1, rng.randint(-5, 9)])
    direction = 1 if step > 0 else -1
    # The last bound need not be a value that the index takes.
    end = start + (trip_count - 1) * step + direction * rng.randrange(abs(step))
    if trip_count == 0:
        end -= direction * rng.choice([0, 5])
    last = host.format_maybe_opaque(end)
    if outer_level:
        outer_offset = add_offset(f"int({outer_level.index})", -outer_level.min_value)
        ascending, descending = f"{start} + {outer_offset}", f"{start} - ({outer_offset})"
        last = f"min({last}, {ascending})" if step > 0 else f"max({last}, {descending})"
    values = range(start, end + direction, step)
    return Level(
        index, values, host.format_maybe_opaque(start), last, host.format_maybe_opaque(step)
    )


def generate_directive(host: Procedure, collapse_count: int) -> str:
    """Returns a directive for `collapse_count` loops, with a random geometry and stream."""
    rng = host.rng
    text = "!$cuf kernel do" + (
        f"({collapse_count})" if collapse_count > 1 or rng.draw_boolean(0.3) else ""
    )
    if rng.draw_boolean(0.15):
        return text
    blocks = {1: [1, 3, 32, 64, 128, 256], 2: [1, 2, 4, 16, 32], 3: [1, 2, 4, 8]}[collapse_count]
    options = [
        _generate_sizes(host, collapse_count, [1, 2, 3, 7]),
        _generate_sizes(host, collapse_count, blocks),
    ]
    if rng.draw_boolean(0.2):
        options.append(rng.choice(["0, ", "stream="]) + create_stream(host))
    return f"{text} <<<{', '.join(options)}>>>"


def _generate_sizes(host: Procedure, count: int, choices: list[int]) -> str:
    rng = host.rng
    if rng.draw_boolean(0.45):
        return "*"
    sizes = [
        "*"
        if count > 1 and rng.draw_boolean(0.15)
        else host.format_maybe_opaque(rng.choice(choices))
        for _ in range(count)
    ]
    return sizes[0] if count == 1 else f"({', '.join(sizes)})"
