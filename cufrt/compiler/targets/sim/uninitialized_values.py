"""Tells the reads that use a value from those that only copy it, and checks local variables."""

from cufrt._core import lib
from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload import intrinsics
from cufrt.compiler.offload.names import CHECKED_VERSION_PREFIX

_FORWARDING_OPERATIONS = ("fir.store", "func.return", "fir.result", "cf.br", "fir.insert_value")
_CHECKED_LOCALS = ("f32", "f64", "i32", "i64")
_MAX_POISONED_ELEMENTS = 64


def _only_forwards(user: Operation, value: Value) -> bool:
    if user.name == "arith.select" and user.operands[0] is not value:
        # MAX and MIN compare it too, and that is a use.
        return True
    is_call = user.callee.startswith(CHECKED_VERSION_PREFIX) or user.callee == intrinsics.WARP
    if user.name in ("arith.bitcast", "arith.extui", "fir.no_reassoc"):
        return not find_consumers(user.result)
    return user.name in _FORWARDING_OPERATIONS or is_call


def find_consumers(value: Value) -> list[Operation]:
    """Returns the users of `value` that compute with it, as opposed to copying it."""
    return [user for user in dict.fromkeys(value.users) if not _only_forwards(user, value)]


def get_poison_bits(type_: str) -> int:
    word = lib.UNSET_WORD & 0xFFFFFFFF
    return int(word if type_.endswith("32") else lib.UNSET_WORD << 32 | word)


def _is_computed(value: Value) -> bool:
    producer = value.producer
    return producer is not None and producer.name not in (
        "fir.load",
        "arith.select",
        "fir.call",
        "fir.if",
    )


def poison_locals(module: Module, function: Operation) -> None:
    """Fills the small real local variables of `function` with the poison value.

    Integers are left alone: one may hold those bits validly, so they would prove nothing.
    """
    for slot in function.walk_operations("fir.alloca"):
        stored = slot.get_type_attribute("in_type")
        element, count = stored.element.text, stored.count or 0
        if (
            slot.has_attribute("uniq_name")
            and not stored.is_box
            and element in ("f32", "f64")
            and 0 < count <= _MAX_POISONED_ELEMENTS
        ):
            build = FirBuilder.create_below(module, slot)
            start = build.alloca(f"!fir.array<{count}x{element}>")
            index, loop_body = build.do_loop(build.index(0), build.index(count - 1), build.index(1))
            poison = loop_body.from_word(
                loop_body.constant(get_poison_bits(element), "i64"), element
            )
            loop_body.store(poison, loop_body.element_address(start, index, element))
            build.copy_variable(slot.result, start)


def _is_known_initialized(load: Operation) -> bool:
    """Returns true if the block of `load` has stored a computed value there, or checked it."""
    variable, earlier = fortran.strip_aliases(load.operands[0]), load.previous
    while earlier and not earlier.regions and not earlier.callee.startswith(CHECKED_VERSION_PREFIX):
        if earlier.name == "fir.store" and fortran.strip_aliases(earlier.operands[1]) is variable:
            return _is_computed(earlier.operands[0])
        if (
            earlier.name == "fir.load"
            and fortran.strip_aliases(earlier.operands[0]) is variable
            and find_consumers(earlier.result)
        ):
            return True
        earlier = earlier.previous
    return False


def _may_hold_uninitialized_integer(address: Value) -> bool:
    slot = fortran.strip_aliases(address)
    if not slot.match_producer("fir.alloca"):
        return bool(address.match_producer("fir.array_coor"))
    stores = [user for user, _ in fortran.find_final_uses(slot) if user.name == "fir.store"]
    return any(store.operands[0].match_producer("fir.load") for store in stores)


def needs_local_check(load: Operation) -> bool:
    type_ = load.result.type
    if type_ not in _CHECKED_LOCALS or not find_consumers(load.result):
        return False
    if type_.startswith("i") and not _may_hold_uninitialized_integer(load.operands[0]):
        return False
    return not _is_known_initialized(load)


def check_local(build: FirBuilder, value: Value, access_index: Value) -> None:
    users, type_ = find_consumers(value), value.type
    arguments = [
        build.to_word(value),
        build.constant(get_poison_bits(type_), "i64"),
        build.constant(int(type_ != "i32")),
        access_index,
    ]
    checked = build.call("cufrt_check_local", arguments, "i64").result
    value.replace_with(build.from_word(checked, type_), users)
