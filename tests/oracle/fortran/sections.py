"""Random sections of arrays."""

from collections.abc import Callable

from oracle.fortran.datatypes import Variable, create_default_bounds
from oracle.fortran.random_generator import RandomGenerator

ALL_STRIDES = (1, 1, 1, 2, 2, 3, -1, -2)


def generate_section(
    rng: RandomGenerator,
    array: Variable,
    shape: tuple[int, ...],
    strides: tuple[int, ...] = ALL_STRIDES,
    format_stride: Callable[[int], str] = str,
) -> Variable:
    """Returns a random section of `array` with `shape`.

    `shape` must satisfy `is_section_shape`. The other dimensions get a scalar subscript.
    """
    subscripts, remaining_extents = [], list(shape)
    for axis, dimension in enumerate(array.bounds):
        is_skippable = is_section_shape(tuple(remaining_extents), array.shape[axis + 1 :])
        if (
            not remaining_extents
            or remaining_extents[0] > len(dimension)
            or (is_skippable and rng.draw_boolean(0.5))
        ):
            subscripts.append(str(rng.choice(dimension)))
            continue
        first, last, stride = _generate_triplet(rng, dimension, remaining_extents.pop(0), strides)
        if stride != 1:
            subscripts.append(f"{first}:{last}:{format_stride(stride)}")
        elif (first, last) == (dimension[0], dimension[-1]) and not array.is_assumed_size:
            subscripts.append(":")
        else:
            subscripts.append(f"{first}:{last}")
    name = array.select_element(subscripts).name
    if set(subscripts) == {":"} and not array.is_deferred and rng.draw_boolean(0.7):
        name = array.name
    return Variable(name, array.type, create_default_bounds(shape), (array.space,))


def _generate_triplet(
    rng: RandomGenerator, dimension: range, extent: int, strides: tuple[int, ...]
) -> tuple[int, int, int]:
    stride = rng.choice([s for s in strides if abs(s) * (extent - 1) < len(dimension)])
    if extent == 0:
        return dimension[0], dimension[0] - 1, 1
    span = abs(stride) * (extent - 1)
    min_index = rng.randint(dimension[0], dimension[-1] - span)
    return (
        (min_index, min_index + span, stride)
        if stride > 0
        else (min_index + span, min_index, stride)
    )


def is_section_shape(shape: tuple[int, ...], array_shape: tuple[int, ...]) -> bool:
    """Returns whether an array of `array_shape` has a section of `shape`."""
    remaining_extents = list(shape)
    for extent in array_shape:
        if remaining_extents and remaining_extents[0] <= extent:
            remaining_extents.pop(0)
    return not remaining_extents


def generate_common_shape(rng: RandomGenerator, *arrays: Variable) -> tuple[int, ...]:
    """Returns a random shape that is a section shape of each of `arrays`."""
    rank = rng.randint(1, min(len(array.bounds) for array in arrays))
    max_extents = [min(array.shape[axis] for array in arrays) for axis in range(rank)]
    return tuple(
        rng.choice([limit, rng.randint(1, limit), (limit + 1) // 2]) for limit in max_extents
    )
