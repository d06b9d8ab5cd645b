"""Recognises the reductions of a kernel loop, which flang leaves unmarked."""

from dataclasses import dataclass

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.operands import get_operand, get_operand_groups
from cufrt.compiler.ir.builder import get_predicate
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.loops.accesses import Access

_OPERATORS = {
    "arith.addi": "add", "arith.subi": "add", "arith.addf": "add", "arith.subf": "add",
    "fir.addc": "add", "fir.subc": "add", "arith.muli": "multiply", "arith.mulf": "multiply",
    "arith.andi": "and", "arith.ori": "or", "arith.xori": "xor",
    "arith.maxsi": "max", "arith.maxnumf": "max", "arith.maximumf": "max",
    "arith.minsi": "min", "arith.minnumf": "min", "arith.minimumf": "min",
}  # fmt: skip
_SUBTRACTIONS = ("arith.subi", "arith.subf", "fir.subc")
_COMPARISONS = ("arith.cmpi", "arith.cmpf")
_GREATER, _LESS = ("sgt", "sge", "ogt", "oge"), ("slt", "sle", "olt", "ole")
_PURE = ("arith.", "math.", "fir.convert", "fir.load", "fir.shape", "fir.box_addr",
         "hlfir.designate", "hlfir.no_reassoc")  # fmt: skip


@dataclass(frozen=True)
class _Update:
    """One statement that combines the variable with another value."""

    operator: str | None
    """None if the statement leaves the value unchanged."""
    assignment: Operation


def _is_same_value(left: Value, right: Value) -> bool:
    """Compares two expressions, which must have no write between them."""
    one, other = left.producer, right.producer
    if left is right or not one or not other:
        return left is right
    return (
        one.name.startswith(_PURE)
        and one.is_same_kind_as(other)
        and len(one.operands) == len(other.operands)
        and all(map(_is_same_value, one.operands, other.operands, strict=True))
    )


def _get_extremum_operator(compare: Operation, chosen: Value) -> str | None:
    """Returns `max` or `min` for a selection of `chosen` where `compare` is true; otherwise
    None."""
    predicate, chosen_is_left = get_predicate(compare), compare.operands[0] is chosen
    if predicate not in (*_GREATER, *_LESS):
        return None
    return "max" if (predicate in _GREATER) == chosen_is_left else "min"


def _find_next_step(running: Value) -> tuple[str | None, Operation] | None:
    """Returns the operator, if any, and the only operation that consumes the value `running`."""
    users = sorted(running.users, key=lambda user: user.name)
    if [user.name for user in users] in (
        ["arith.cmpi", "arith.select"],
        ["arith.cmpf", "arith.select"],
    ):
        compare, select = users
        choices = [get_operand(select, "if_true"), get_operand(select, "if_false")]
        operator = _get_extremum_operator(compare, choices[0])
        is_extreme = compare.result.users == [select] and compare.operands == choices
        return (operator, select) if operator and is_extreme else None
    if len(users) != 1:
        return None
    user, is_logical = users[0], running.type == "i1" or running.parsed_type.kind == "logical"
    if user.name == "hlfir.no_reassoc" or (user.name == "fir.convert" and is_logical):
        stays_logical = user.result.type == "i1" or user.result.parsed_type.kind == "logical"
        return (None, user) if stays_logical or not is_logical else None
    if user.name == "arith.cmpi" and is_logical:
        return {"eq": "equivalent", "ne": "xor"}[get_predicate(user)], user
    if user.name not in _OPERATORS or (
        user.name in _SUBTRACTIONS and user.operands[0] is not running
    ):
        return None
    return _OPERATORS[user.name], user


def _match_combining_update(load: Operation) -> _Update | None:
    """Matches `v = v op a op b`, where nothing else reads `v` or a partial result."""
    running, operators = load.result, set()
    while not (len(running.users) == 1 and running.users[0].name == "hlfir.assign"):
        step = _find_next_step(running)
        if not step:
            return None
        operators |= {step[0]} - {None}
        running = step[1].result
    return _Update(next(iter(operators), None), running.users[0]) if len(operators) < 2 else None


def _match_conditional_update(load: Operation) -> _Update | None:
    """Matches `if (a > v) v = a`, with any ordering comparison and either operand order."""
    users = load.result.users
    if len(users) != 1 or users[0].name not in _COMPARISONS or len(users[0].result.users) != 1:
        return None
    compare, choice = users[0], users[0].result.users[0]
    if choice.name != "fir.if" or compare.next is not choice:
        return None
    effects = [
        op for op in choice.walk_operations() if not op.name.startswith((*_PURE, "fir.result"))
    ]
    if (
        len(effects) != 1
        or effects[0].name != "hlfir.assign"
        or effects[0].block is not choice.entry
    ):
        return None
    candidate = next(value for value in compare.operands if value is not load.result)
    operator = _get_extremum_operator(compare, candidate)
    is_same = _is_same_value(candidate, get_operand(effects[0], "source"))
    return _Update(operator, effects[0]) if operator and is_same else None


def _is_reducible(type_: Type) -> bool:
    part = type_.inner if type_.kind == "complex" else type_
    return part is not None and part.is_simple and part.text not in ("f16", "bf16")


def find_reduction_operator(type_: Type, accesses: list[Access]) -> str | None:
    """Returns None unless each of `accesses` belongs to an update, and all have one operator."""
    operations = [access.operation for access in accesses]
    loads = [operation for operation in operations if operation.name == "fir.load"]
    updates = [_match_combining_update(load) or _match_conditional_update(load) for load in loads]
    if not _is_reducible(type_) or not all(updates) or any(access.path for access in accesses):
        return None
    assignments = [update.assignment for update in updates if update]
    is_paired = len(set(assignments)) == len(loads) and set(operations) == {*loads, *assignments}
    has_same_addresses = all(
        fortran.strip_aliases(get_operand(load, "address"))
        is fortran.strip_aliases(get_operand_groups(assignment)["destination"][0])
        for load, assignment in zip(loads, assignments, strict=True)
    )
    operators = {update.operator for update in updates if update} - {None}
    return operators.pop() if is_paired and has_same_addresses and len(operators) == 1 else None
