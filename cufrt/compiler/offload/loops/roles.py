"""Decides how a kernel gets each variable, so that a loop computes what it would on the host.

A variable is proven to be read-only, private or a reduction, or is private if a test before the
launch passes. If any is none of these, it is shared, and the loop runs on one thread.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import combinations

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.operands import get_operand, get_operands
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.offload.loops.accesses import Effect
from cufrt.compiler.offload.loops.captures import Capture
from cufrt.compiler.offload.loops.conditional_scalars import ConditionalScalar
from cufrt.compiler.offload.loops.flow import Flow
from cufrt.compiler.offload.loops.reductions import find_reduction_operator
from cufrt.compiler.offload.loops.uniform_values import Uniformity, UniformValues

MAX_BYTES_BY_VALUE = 64


class Role(Enum):
    IN_PLACE = auto()
    """The device reads and writes the variable's own storage."""
    READ_ONLY = auto()
    """The kernel gets the value that it has at the launch."""
    PRIVATE = auto()
    LAST_PRIVATE = auto()
    """Private, and the last iteration's value is kept."""
    REDUCTION = auto()
    FLAG = auto()
    """Never read, and assigned only one constant."""
    SHARED = auto()


@dataclass
class Plan:
    capture: Capture
    role: Role
    needs_first_value: bool = False
    """True if the loop reads parts of a private variable that it never writes."""
    operator: str = ""
    reason: str = ""
    """Why the variable is shared, or becomes shared if `test` fails."""
    test: ConditionalScalar | None = None
    """The run-time test of a private scalar. If it carries a value, the loop runs on one thread."""


def is_on_device(capture: Capture) -> bool:
    """True if the address itself can be given to a kernel, and queued kernels may be using it."""
    attribute, address_type = capture.cuda_attribute, capture.address.parsed_type
    is_variables_descriptor = address_type.target.is_box and not any(
        step.match_producer(*fortran.SELECTIONS)
        for step in fortran.walk_view_chain(capture.address)
    )
    if address_type.is_box or is_variables_descriptor or attribute is None:
        return False
    if attribute == "pinned" or capture.is_implicitly_managed:
        whole = capture.declarations[-1].result if capture.declarations else capture.address
        return bool(whole.parsed_type.rank) and capture.type.kind == "array"
    return True


def is_array(capture: Capture) -> bool:
    """True for an array whose elements the iterations divide, or for a dummy's descriptor of
    one."""
    address_type = capture.address.parsed_type
    if address_type.is_box:
        return bool(address_type.rank)
    return capture.type.kind == "array" and (is_on_device(capture) or capture.type.nbytes is None)


def _may_be_reached_by_pointers(capture: Capture) -> bool:
    is_overlaid = any(get_operands(declare, "storage") for declare in capture.declarations)
    is_target = capture.has_flag("target", "pointer", "cray_pointee")
    return is_target or is_overlaid or Effect.FOLLOWS_POINTER in capture.effect


def _may_overlap(one: Capture, other: Capture) -> bool:
    if one.storage is other.storage:
        shorter = min(len(one.path), len(other.path))
        if one.path[:shorter] == other.path[:shorter]:
            return True
        if Effect.FOLLOWS_POINTER not in one.effect | other.effect:
            return False
    overlays = [_get_overlay(capture) for capture in (one, other)]
    if overlays[0] and overlays[1] and Effect.FOLLOWS_POINTER not in one.effect | other.effect:
        (block, start, end), (other_block, other_start, other_end) = overlays[0], overlays[1]
        return block is other_block and start < other_end and other_start < end
    return _may_be_reached_by_pointers(one) and _may_be_reached_by_pointers(other)


def _get_overlay(capture: Capture) -> tuple[Value, int, int] | None:
    """Returns the COMMON block or EQUIVALENCE that contains `capture`, and its byte range there."""
    declare = capture.declarations[-1] if capture.declarations else None
    if not declare or not get_operands(declare, "storage"):
        return None
    start = next(iter(declare.get_integers("storage_offset")), 0)
    return (
        get_operand(declare, "storage"),
        start,
        start + (declare.result.parsed_type.data.nbytes or 1),
    )


def _find_aliased_captures(captures: list[Capture]) -> set[Capture]:
    """Returns the `captures` that may share storage with another, where one of the two is
    written."""
    scalars = [c for c in captures if not is_array(c) and not _is_array_descriptor(c)]
    aliased: set[Capture] = set()
    for pair in combinations(scalars, 2):
        if any(capture.effect & Effect.CHANGES for capture in pair) and _may_overlap(*pair):
            aliased.update(pair)
    return aliased


def _is_array_descriptor(capture: Capture) -> bool:
    return capture.type.is_box and bool(capture.type.rank) and not capture.effect & Effect.CHANGES


def _is_flag(capture: Capture) -> bool:
    operations = [access.operation for access in capture.accesses]
    if not capture.type.is_simple or any(op.name != "hlfir.assign" for op in operations):
        return False
    values = [
        fortran.strip_aliases(get_operand(op, "source")).match_producer("arith.constant")
        for op in operations
    ]
    return all(value and values[0] and value.is_same_kind_as(values[0]) for value in values)


class Planner:
    def __init__(self, region: Operation, captures: list[Capture], live_after: dict[Capture, bool]):
        self._region, self._captures, self._live_after = region, captures, live_after
        self._flow = Flow()
        for capture in captures:
            if capture.effect & Effect.CHANGES:
                self._flow.add_variable(capture, capture.type, capture.accesses)
        self._iteration = self._flow.summarize_region(region.regions[0])
        self._aliased = _find_aliased_captures(captures)

    @cached_property
    def _uniform_values(self) -> UniformValues:
        # A callee may change a device scalar of a module without being passed it.
        has_calls = bool(self._region.walk_operations("fir.call"))
        scalars = [
            capture
            for capture in self._captures
            if capture.type.is_simple
            and capture.address.parsed_type.is_address
            and capture not in self._aliased
            and not capture.has_flag("optional", "volatile", "cray_pointee")
            and not capture.effect & Effect.ESCAPES
            and not (is_on_device(capture) and has_calls and capture.cuda_attribute != "constant")
        ]
        constants = {
            scalar: Uniformity.UNIFORM if is_on_device(scalar) else Uniformity.KNOWN_TO_HOST
            for scalar in scalars
            if not scalar.effect & Effect.CHANGES
        }
        return UniformValues(self._region, scalars, constants)

    def _plan_conditional(self, capture: Capture, reason: str) -> Plan:
        """Plans a variable that some path does not overwrite before it is read or the loop ends."""
        reason, is_live = f"`{capture.name}` {reason}", self._live_after[capture]
        is_number = capture.type.is_simple or capture.type.kind == "complex"
        if is_number and not is_on_device(capture) and not capture.effect & Effect.ATOMIC:
            scalar = ConditionalScalar(
                capture, self._region, self._flow, self._uniform_values, is_live
            )
            role = Role.LAST_PRIVATE if is_live else Role.PRIVATE
            if scalar.is_proven_private():
                return Plan(capture, role, needs_first_value=True)
            if scalar.is_testable():
                return Plan(capture, role, needs_first_value=True, reason=reason, test=scalar)
        return Plan(capture, Role.SHARED, reason=reason)

    def _plan_written(self, capture: Capture) -> Plan:
        def plan_shared(reason: str) -> Plan:
            return Plan(capture, Role.SHARED, reason=f"`{capture.name}` {reason}")

        effect, flow = capture.effect, self._flow
        if capture in self._aliased:
            return plan_shared("may share its storage with another variable of the loop")
        if capture.has_flag("optional", "volatile"):
            return plan_shared("is written, and is OPTIONAL or VOLATILE")
        if effect & Effect.ESCAPES or capture.address.parsed_type.is_box or not capture.type.nbytes:
            return plan_shared("is written in a way that the analysis cannot track")
        if operator := find_reduction_operator(capture.type, capture.accesses):
            return Plan(capture, Role.REDUCTION, operator=operator)
        written = 0
        for access in capture.accesses:
            written |= flow.get_bits(capture, access.path) if access.effect & Effect.CHANGES else 0
        is_updated_in_place = Effect.WRITES_TARGET in effect and not capture.type.is_box
        if written & self._iteration.exposed or is_updated_in_place:
            return self._plan_conditional(
                capture, "carries its value from one iteration to the next, and is no reduction"
            )
        needs_first_value = written != flow.get_bits(capture)
        if not self._live_after[capture]:
            return Plan(capture, Role.PRIVATE, needs_first_value)
        if written & self._iteration.overwritten == written:
            return Plan(capture, Role.LAST_PRIVATE, needs_first_value)
        if _is_flag(capture):
            return Plan(capture, Role.FLAG)
        return self._plan_conditional(
            capture, "is set in only some iterations, and may be read after the loop"
        )

    def _plan_capture(self, capture: Capture) -> Plan:
        changes, on_device = capture.effect & Effect.CHANGES, is_on_device(capture)
        if is_array(capture) or (on_device and changes in (Effect.NONE, Effect.ATOMIC)):
            return Plan(capture, Role.IN_PLACE)
        if on_device and self._has_only_array_writes(capture):
            return Plan(capture, Role.IN_PLACE)
        if not changes and capture not in self._aliased:
            return Plan(capture, Role.READ_ONLY)
        return self._plan_written(capture)

    @staticmethod
    def _has_only_array_writes(capture: Capture) -> bool:
        """True if the loop writes only array components of the device object `capture`."""
        for access in capture.accesses:
            part = capture.type
            for name in access.path:
                part = dict(part.components).get(name, part)
            if access.effect & Effect.MAY_WRITE and part.kind != "array":
                return False
        return Effect.WRITES_TARGET not in capture.effect

    def plan_captures(self) -> list[Plan]:
        return [self._plan_capture(capture) for capture in self._captures]


def serialize_plans(plans: list[Plan]) -> list[Plan]:
    """Adapts `plans` to one thread, which updates each variable directly, in the host's order."""
    return [
        Plan(plan.capture, Role.SHARED)
        if plan.role in (Role.REDUCTION, Role.LAST_PRIVATE)
        else plan
        for plan in plans
    ]
