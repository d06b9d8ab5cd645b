"""Fortran types and variables, and the maximum magnitudes of their values."""

import math
from dataclasses import dataclass

from oracle.fortran.forms import mark_cuda_only
from oracle.fortran.random_generator import RandomGenerator

CUDA_ATTRIBUTES = ("device", "managed", "constant", "pinned", "shared")
NUMERIC = ("integer", "real", "complex")
CATEGORIES = (*NUMERIC, "logical", "character")

_KINDS = {"integer": (1, 2, 4, 4, 8), "real": (4, 8), "complex": (4, 8), "logical": (1, 2, 4, 8)}
_MAX_STORED_INTEGERS = {1: 100, 2: 1000, 4: 40_000, 8: 3_000_000_000}
_MAX_STORED_REALS = {4: 2000, 8: 60_000_000}
_MAX_EXACT_REALS = {4: 2**24, 8: 2**53}


@dataclass(frozen=True)
class Intrinsic:
    category: str
    kind: int = 4
    length: int = 1

    def __str__(self) -> str:
        return f"{self.category}({self.length if self.category == 'character' else self.kind})"

    @property
    def max_stored_magnitude(self) -> int:
        """The maximum magnitude stored in any variable other than a reduction's accumulator."""
        return (_MAX_STORED_INTEGERS if self.category == "integer" else _MAX_STORED_REALS)[
            self.kind
        ]

    @property
    def max_exact_magnitude(self) -> int:
        """The maximum magnitude up to which this type represents every integer exactly."""
        if self.category == "integer":
            return 2 ** (8 * self.kind - 1) - 1
        return _MAX_EXACT_REALS[self.kind]

    def format_literal(self, value: int) -> str:
        suffix = "" if self.kind == 4 else f"_{self.kind}"
        if self.category == "integer":
            return f"{value}{suffix}"
        if self.category == "real":
            return f"{value}.0{suffix}"
        return f"({value}.0{suffix}, 0.0{suffix})"


@dataclass(frozen=True)
class Derived:
    name: str
    components: tuple[Variable, ...]
    category = "derived"

    def __str__(self) -> str:
        return f"type({self.name})"


Type = Intrinsic | Derived
Bounds = tuple[range, ...]

INTEGER = Intrinsic("integer")
INTEGER_8 = Intrinsic("integer", 8)
LOGICAL = Intrinsic("logical")


@dataclass(frozen=True)
class Variable:
    """A variable or a subobject. `name` is the full designator, such as `a(i)%x`."""

    name: str
    type: Type
    bounds: Bounds = ()
    attributes: tuple[str, ...] = ()
    is_assumed_size: bool = False
    is_polymorphic: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(dimension) for dimension in self.bounds)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def space(self) -> str:
        return next((word for word in self.attributes if word in CUDA_ATTRIBUTES), "host")

    @property
    def is_deferred(self) -> bool:
        return "allocatable" in self.attributes or "pointer" in self.attributes

    @property
    def name_with_bounds(self) -> str:
        """The name with explicit bounds, as written in an ALLOCATE statement."""
        return self.name + _parenthesize_list(format_explicit_bounds(self.bounds))

    def select_element(self, subscripts: list[str]) -> Variable:
        return Variable(self.name + _parenthesize_list(subscripts), self.type)

    def select_component(self, inner: Variable) -> Variable:
        return Variable(f"{self}%{inner}", inner.type, inner.bounds, inner.attributes)

    def format_declaration(self, dimensions: list[str] | None = None) -> str:
        if dimensions is None:
            dimensions = format_explicit_bounds(self.bounds)
            if self.is_deferred:
                dimensions = [":"] * len(self.bounds)
        attributes = "".join(
            mark_cuda_only(f", {word}") if word in CUDA_ATTRIBUTES else f", {word}"
            for word in self.attributes
        )
        type = f"class({self.type.name})" if self.is_polymorphic else self.type
        return f"{type}{attributes} :: {self.name}{_parenthesize_list(dimensions)}"


def _parenthesize_list(items: list[str]) -> str:
    return f"({', '.join(items)})" if items else ""


def format_explicit_bounds(bounds: Bounds) -> list[str]:
    return [
        str(len(dimension)) if dimension.start == 1 else f"{dimension.start}:{dimension.stop - 1}"
        for dimension in bounds
    ]


def create_character_type(length: int) -> Intrinsic:
    return Intrinsic("character", 1, length)


def generate_intrinsic_type(
    rng: RandomGenerator, categories: tuple[str, ...] = CATEGORIES
) -> Intrinsic:
    weights = {"integer": 5, "real": 4, "complex": 1.5, "logical": 1.5, "character": 1}
    category = rng.choose_weighted({category: weights[category] for category in categories})
    if category == "character":
        return create_character_type(rng.choice([1, 1, 2, 3, 5, 8]))
    return Intrinsic(category, rng.choice(_KINDS[category]))


def generate_shape(rng: RandomGenerator, rank: int) -> tuple[int, ...]:
    max_extent = {1: 24, 2: 7, 3: 4}[rank]
    return tuple(rng.randint(2, max_extent) for _ in range(rank))


def generate_bounds(rng: RandomGenerator, shape: tuple[int, ...]) -> Bounds:
    lower_bounds = [rng.choice([1, 1, 1, 0, rng.randint(-4, 5)]) for _ in shape]
    return tuple(
        range(lower, lower + extent) for lower, extent in zip(lower_bounds, shape, strict=True)
    )


def create_default_bounds(shape: tuple[int, ...]) -> Bounds:
    return tuple(range(1, extent + 1) for extent in shape)


def add_offset(text: str, offset: int) -> str:
    """Adds `offset` to the expression `text`, without writing `+ 0` or `+ -1`."""
    if offset == 0:
        return text
    return f"{text} + {offset}" if offset > 0 else f"{text} - {-offset}"
