"""Reads the subscripts of an element or a section in FIR, with the declared bounds of its array."""

from dataclasses import dataclass

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand_groups, get_operands
from cufrt.compiler.ir.model import Operation, Value

SELECTORS = ("fir.array_coor", "fir.embox", "fir.rebox")
_UNKNOWN_EXTENT = -1


@dataclass
class Selection:
    base: Value
    """The array's address, as an integer."""
    corners: list[list[Value]]
    """The axes of one element, or of a section's first and last, as fields of the core's `Axis`."""
    has_elements: Value | None = None


def _is_assumed_size(array: Value, extent: Value) -> bool:
    """True if `extent`, the last of `array`, is that of `a(*)` or of its legacy spelling `a(1)`."""
    if extent.match_producer("fir.assumed_size_extent", "fir.undefined"):
        return True
    is_local_or_global = fortran.get_storage(array).match_producer("fir.alloca", "fir.address_of")
    is_component = any(
        step.match_producer(*fortran.SELECTIONS) for step in fortran.walk_view_chain(array)
    )
    return fortran.get_constant_value(extent) == 1 and not is_local_or_global and not is_component


def _build_bounds(
    build: FirBuilder, array: Value, shape: Operation | None
) -> list[tuple[Value, Value]]:
    """Returns the lower bound and the extent of each axis of `array`."""
    shape_operands, one = shape.operands if shape else [], build.index(1)
    if shape and shape.name == "fir.shape_shift":
        bounds = list(zip(shape_operands[::2], shape_operands[1::2], strict=True))
    elif shape and shape.name == "fir.shape":
        bounds = [(one, extent) for extent in shape_operands]
    else:
        extents = build.read_extents(array)
        return list(zip(shape_operands or [one] * len(extents), extents, strict=True))
    if not array.parsed_type.is_box and _is_assumed_size(array, bounds[-1][1]):
        bounds[-1] = (bounds[-1][0], build.index(_UNKNOWN_EXTENT))
    return bounds


def _build_corners(build: FirBuilder, section: Operation) -> tuple[list[list[Value]], Value]:
    """Returns the subscripts of the first and last elements of `section`, and whether it has
    any."""
    triplets, zero = get_operands(section, "triplets"), build.constant(0, "i64")
    firsts, lasts, has_elements = [], [], build.constant(1, "i1")
    for start in range(0, len(triplets), 3):
        first = last = build.convert(triplets[start], "i64")
        if not triplets[start + 1].match_producer("fir.undefined"):
            limit, step = (build.convert(n, "i64") for n in triplets[start + 1 : start + 3])
            span = build.arith("addi", build.arith("subi", limit, first), step)
            count = build.arith("divsi", span, step)
            has_elements = build.arith("andi", has_elements, build.compare("sgt", count, zero))
            past_last = build.arith("addi", first, build.arith("muli", count, step))
            last = build.arith("subi", past_last, step)
        firsts.append(first)
        lasts.append(last)
    return [firsts, lasts], has_elements


def is_section(selector: Operation) -> bool:
    return bool(get_operands(selector, "slice"))


def read_selection(build: FirBuilder, selector: Operation) -> Selection | None:
    """Returns None if `selector` selects nothing, or if the bounds are unknown."""
    groups = get_operand_groups(selector)
    (array,), shapes = groups["memory"], groups["shape"]
    shape = shapes[0].producer if shapes else None
    is_known = shape.name in ("fir.shape", "fir.shape_shift", "fir.shift") if shape else not shapes
    if not is_known or not (shape or array.parsed_type.is_box):
        return None
    has_elements = None
    if groups["slice"] and (section := groups["slice"][0].match_producer("fir.slice")):
        corners, has_elements = _build_corners(build, section)
    elif groups.get("subscripts") and not groups["slice"]:
        corners = [groups["subscripts"]]
    else:
        return None
    bounds = _build_bounds(build, array, shape)
    base = build.box_addr(array) if array.parsed_type.is_box else array

    def build_axes(subscripts: list[Value]) -> list[Value]:
        pairs = zip(subscripts, bounds, strict=True)
        return [build.convert(n, "i64") for subscript, axis in pairs for n in (subscript, *axis)]

    return Selection(build.convert(base, "i64"), list(map(build_axes, corners)), has_elements)
