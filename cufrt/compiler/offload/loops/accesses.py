"""Finds every read and write of a variable.

An unknown operation is assumed to read the variable, to write part of it, and to capture its
address. A gap in this analysis therefore makes a loop slow, but never incorrect.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Flag, auto

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.types import Type

Path = tuple[str, ...]
"""Components, and the parts `re` and `im` of a complex number, from the variable inwards."""


class Effect(Flag):
    NONE = 0
    READS = auto()
    MAY_WRITE = auto()
    OVERWRITES = auto()
    """Always comes with MAY_WRITE."""
    ATOMIC = auto()
    ESCAPES = auto()
    FOLLOWS_POINTER = auto()
    """The access reaches the scalar target of a POINTER."""
    WRITES_TARGET = auto()
    """The access writes the scalar that an allocatable or a POINTER describes."""

    WRITES = MAY_WRITE | OVERWRITES
    UPDATES = READS | MAY_WRITE | WRITES_TARGET | FOLLOWS_POINTER
    UNKNOWN = UPDATES | ESCAPES
    CHANGES = MAY_WRITE | ATOMIC | WRITES_TARGET


@dataclass(frozen=True)
class Access:
    operation: Operation
    path: Path
    effect: Effect


@dataclass(frozen=True)
class _View:
    """The part of a variable that a value accesses."""

    path: Path = ()
    is_whole: bool = True
    """False for an element or a substring, whose path is that of the whole."""
    is_indirect: bool = False
    """Reached through the descriptor at `path`."""


CallEffect = Callable[[Operation, int], Effect]
"""Returns the effect of a call on the argument with the given index."""

_INQUIRIES = ("fir.is_present", "fir.box_dims", "fir.box_elesize", "fir.box_rank", "fir.box_tdesc",
              "fir.box_typecode", "fir.is_contiguous_box", "fir.boxchar_len", "hlfir.get_length",
              "hlfir.shape_of", "arith.cmpi", "cuf.free")  # fmt: skip
_READERS = ("hlfir.all", "hlfir.any", "hlfir.as_expr", "hlfir.char_extremum", "hlfir.char_trim",
            "hlfir.cmpchar", "hlfir.concat", "hlfir.count", "hlfir.cshift", "hlfir.dot_product",
            "hlfir.eoshift", "hlfir.index", "hlfir.matmul", "hlfir.maxloc", "hlfir.maxval",
            "hlfir.minloc", "hlfir.minval", "hlfir.product", "hlfir.reshape", "hlfir.set_length",
            "hlfir.sum", "hlfir.transpose", "cuf.kernel")  # fmt: skip
_COPIES = ("hlfir.assign", "cuf.data_transfer", "fir.copy")


def walk_leaf_paths(type_: Type) -> Iterator[Path]:
    """Yields the paths of the smallest parts of `type_` that can be overwritten whole."""
    if type_.kind == "complex":
        yield from (("re",), ("im",))
    elif type_.kind == "type" and type_.components:
        for name, part in type_.components:
            yield from ((name, *path) for path in walk_leaf_paths(part))
    else:
        yield ()


def get_path_step(designate: Operation) -> Path:
    """What a `hlfir.designate` adds to a path. A part of an element adds nothing."""
    component = tuple(name for _, name in fortran.get_selected_components(designate))
    part = fortran.get_complex_part(designate)
    return (*component, part) if part and not fortran.is_subscripted(designate) else component


def _apply_selection(view: _View, selection: Operation) -> _View:
    is_scalar = not fortran.get_view_base(selection).parsed_type.rank
    if selection.name != "hlfir.designate" or not view.is_whole or not is_scalar:
        return replace(view, is_whole=False)
    if view.is_indirect:
        return view
    # A parent type's name selects the components that come from it. They share no path.
    record = fortran.get_view_base(selection).parsed_type.element
    if any(
        name not in dict(record.components)
        for _, name in fortran.get_selected_components(selection)
    ):
        return replace(view, is_whole=False)
    is_whole = not fortran.is_subscripted(selection) and not selection.result.parsed_type.rank
    is_descriptor = (
        selection.result.parsed_type.target.is_box and selection.result.parsed_type.is_address
    )
    return _View(view.path + get_path_step(selection), is_whole or is_descriptor)


def _get_effect(user: Operation, value: Value, call_effect: CallEffect) -> Effect:
    if user.name in _INQUIRIES:
        return Effect.NONE
    if user.name in _READERS or user.name == "fir.load":
        return Effect.READS
    if user.name in fortran.ATOMICS:
        return Effect.ATOMIC
    if user.name == "fir.store":
        return Effect.UNKNOWN if get_operand(user, "value") is value else Effect.WRITES
    if user.name in _COPIES:
        return _get_copy_effect(user, value)
    if user.name != "fir.call":
        return Effect.UNKNOWN
    if user.callee.startswith((names.OUTPUT_ITEM, names.STOP, *names.INQUIRIES)):
        return Effect.READS
    effect = Effect.NONE
    for index, actual in enumerate(user.operands):
        effect |= call_effect(user, index) if actual is value else Effect.NONE
    return effect


def _get_copy_effect(copy: Operation, value: Value) -> Effect:
    effect = Effect.READS if get_operand(copy, "source") is value else Effect.NONE
    if get_operand(copy, "destination") is not value:
        return effect
    stored = value.parsed_type.target
    if value.parsed_type.is_address and stored.is_box:  # it may be reallocated
        return Effect.READS if stored.rank else Effect.UPDATES
    return Effect.UPDATES if stored.has_allocatables else effect | Effect.WRITES


def _project_onto_variable(effect: Effect, view: _View) -> Effect:
    if view.is_indirect:
        pointer_effects = effect & (Effect.ESCAPES | Effect.FOLLOWS_POINTER)
        return (
            pointer_effects | Effect.WRITES_TARGET if effect & Effect.CHANGES else pointer_effects
        )
    return effect if view.is_whole else effect & ~Effect.OVERWRITES


def find_accesses(
    address: Value,
    call_effect: CallEffect,
    is_included: Callable[[Operation], bool] = lambda _: True,
) -> list[Access]:
    """Returns the accesses through `address` and all its views, by operations that
    `is_included`."""
    found, pending = [], [(address, _View())]
    while pending:
        value, view = pending.pop()
        for user in filter(is_included, dict.fromkeys(value.users)):
            is_view = user.name in fortran.VIEWS and user.name != "fir.load"
            if is_view and fortran.get_view_base(user) is not value:
                continue  # `value` only supplies the view's type or its storage
            if user.name in fortran.SELECTIONS:
                pending.append((user.result, _apply_selection(view, user)))
            elif is_view:
                has_same_size = (
                    user.results[0].parsed_type.data.nbytes == value.parsed_type.data.nbytes
                )
                inner = view if has_same_size else replace(view, is_whole=False)
                results = user.results[:1] if user.name == "fir.unboxchar" else user.results
                pending += [(result, inner) for result in results]
            else:
                effect = _get_effect(user, value, call_effect)
                loaded = user.result.parsed_type if user.name == "fir.load" else None
                # Accesses to the elements of an array are not tracked.
                if loaded and (loaded.is_box or loaded.is_address) and not loaded.rank:
                    pending.append((user.result, _View(view.path, is_indirect=True)))
                    effect |= Effect.NONE if loaded.is_box_of("heap") else Effect.FOLLOWS_POINTER
                found.append(Access(user, view.path, _project_onto_variable(effect, view)))
    return found


def combine_effects(accesses: list[Access]) -> Effect:
    effect = Effect.NONE
    for access in accesses:
        effect |= access.effect
    return effect
