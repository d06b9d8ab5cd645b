"""Decides whether a scalar that a kernel loop assigns under conditions can be private.

Where the conditions are uniform, all iterations take the same path past the scalar's accesses. It
can be private unless that path reads it and then writes it. One state machine follows the path:
over all possible paths at compile time, and if those disagree, over the real one before the launch.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum

from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.control_flow import find_dependent_blocks
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.offload.loops.accesses import Effect
from cufrt.compiler.offload.loops.captures import Capture
from cufrt.compiler.offload.loops.flow import Flow
from cufrt.compiler.offload.loops.uniform_values import (
    Uniformity,
    UniformValues,
    get_control_values,
)

_STATE_BITS = 4


class State(IntEnum):
    """What an iteration has done to the scalar so far."""

    UNTOUCHED = 0
    READ = 1
    """The scalar was read, and not written."""
    MAYBE_WRITTEN = 2
    """Some iterations wrote the scalar, and none read it."""
    DEFINED = 3
    """The scalar was overwritten before any read."""
    CARRIED = 4
    """A value may pass from one iteration to the next."""


Transition = Callable[[State], State]


def _make_transition(reads: bool, may_write: bool, overwrites: bool) -> Transition:
    def advance_state(state: State) -> State:
        if state in (State.DEFINED, State.CARRIED):
            return state
        if reads:
            state = State.CARRIED if state is State.MAYBE_WRITTEN else State.READ
        if not may_write:
            return state
        if state in (State.READ, State.CARRIED):
            return State.CARRIED
        return State.DEFINED if overwrites else State.MAYBE_WRITTEN

    return advance_state


def _build_lookup(build: FirBuilder, function: Callable[[State], int], state: Value) -> Value:
    """Builds `function(state)` as a lookup in a table that is packed into one integer."""
    table = sum(function(entry) << _STATE_BITS * entry for entry in State)
    shift = build.arith("muli", state, build.constant(_STATE_BITS))
    shifted = build.arith("shrui", build.constant(table), shift)
    return build.arith("andi", shifted, build.constant((1 << _STATE_BITS) - 1))


class ConditionalScalar:
    def __init__(
        self,
        capture: Capture,
        region: Operation,
        flow: Flow,
        values: UniformValues,
        is_live_after: bool,
    ) -> None:
        self.capture, self._flow, self._values = capture, flow, values
        self._users: set[Operation] = set()
        self._writers: set[Operation] = set()
        for access in capture.accesses:
            constructs = [access.operation, *access.operation.walk_ancestors()]
            self._users.update(constructs)
            self._writers.update(constructs if access.effect & Effect.CHANGES else ())
        self._is_live_after = is_live_after
        # The last iteration must supply a value that is read later, so it may not skip the writes.
        self._blocks = (
            region.regions[0] if is_live_after else self._narrow_blocks(region.regions[0])
        )

    def _find_users(self, blocks: list[Block]) -> list[Operation]:
        return [operation for block in blocks for operation in block if operation in self._users]

    def _narrow_blocks(self, blocks: list[Block]) -> list[Block]:
        """Descends into an IF's branch that has every access: other iterations do not matter."""
        users = self._find_users(blocks)
        if len(blocks) != 1 or [user.name for user in users] != ["fir.if"]:
            return blocks
        branches = [branch for branch in users[0].regions if self._find_users(branch)]
        return self._narrow_blocks(branches[0]) if len(branches) == 1 else blocks

    def _is_followed(self, operation: Operation, uniformity: Uniformity) -> bool:
        """True for an IF or a DO loop whose path has at least this uniformity."""
        return (
            operation.name in ("fir.if", "fir.do_loop")
            and self._values.get_uniformity(*get_control_values(operation)) >= uniformity
        )

    def _get_transition(self, operation: Operation) -> Transition:
        summary, bits = self._flow.summarize_operation(operation), self._flow.get_bits(self.capture)
        return _make_transition(
            bool(summary.exposed & bits),
            operation in self._writers,
            summary.overwritten & bits == bits,
        )

    def _follow_block(self, block: Block, states: set[State], uniformity: Uniformity) -> set[State]:
        for operation in self._find_users([block]):
            if not self._is_followed(operation, uniformity):
                states = set(map(self._get_transition(operation), states))
            elif operation.name == "fir.if":
                outcomes = (
                    self._follow_region(branch, states, uniformity) for branch in operation.regions
                )
                states = set().union(*outcomes)
            else:
                while (
                    new_states := self._follow_region(operation.regions[0], states, uniformity)
                    - states
                ):
                    states = states | new_states
        return states

    def _follow_branches(self, blocks: list[Block], states: set[State]) -> Iterator[State]:
        """Yields the states at the exits of blocks that branch among themselves."""
        varying = [
            block
            for block in blocks
            if block.last and not self._values.get_uniformity(*block.last.operands)
        ]
        divergent = find_dependent_blocks(blocks, varying)
        pending = [(blocks[0], state) for state in states]
        seen = set(pending)
        while pending:
            block, state = pending.pop()
            assert block.last
            if block in divergent and state is not State.DEFINED and self._find_users([block]):
                state = State.CARRIED
            for outcome in self._follow_block(block, {state}, Uniformity.UNIFORM):
                if not block.last.successors and block.last.name != "fir.unreachable":
                    yield outcome
                reached = {(successor, outcome) for successor in block.last.successors} - seen
                seen |= reached
                pending += reached

    def _follow_region(
        self, blocks: list[Block], states: set[State], uniformity: Uniformity
    ) -> set[State]:
        """Returns the possible states after `blocks`."""
        if len(blocks) <= 1:
            return self._follow_block(blocks[0], states, uniformity) if blocks else states
        if uniformity is Uniformity.KNOWN_TO_HOST:  # the host's test has no branches
            return {State.CARRIED}
        return set(self._follow_branches(blocks, states))

    def _is_private_state(self, state: State) -> bool:
        return state is not State.CARRIED and not (
            state is State.MAYBE_WRITTEN and self._is_live_after
        )

    def is_proven_private(self) -> bool:
        states = self._follow_region(self._blocks, {State.UNTOUCHED}, Uniformity.UNIFORM)
        return all(map(self._is_private_state, states))

    def is_testable(self) -> bool:
        """True if some path that the host can follow defines the scalar before reading it."""
        has_branches = any(len(body) > 1 for user in self._users for body in user.regions
                           if user.name != "func.func")  # fmt: skip
        states = self._follow_region(self._blocks, {State.UNTOUCHED}, Uniformity.KNOWN_TO_HOST)
        return State.DEFINED in states and not has_branches

    def _build_path(
        self, build: FirBuilder, blocks: list[Block], state: Value, indices: dict[Operation, Value]
    ) -> None:
        for operation in self._find_users(blocks):
            if not self._is_followed(operation, Uniformity.KNOWN_TO_HOST):
                build.store(
                    _build_lookup(build, self._get_transition(operation), build.load(state)), state
                )
                continue
            controls = [
                self._values.compute_on_host(build, value, indices)
                for value in get_control_values(operation)
            ]
            if operation.name == "fir.if":
                otherwise = build.arith("xori", controls[0], build.constant(1, "i1"))
                for branch, condition in zip(
                    operation.regions, (controls[0], otherwise), strict=True
                ):
                    self._build_path(build.if_then(condition), branch, state, indices)
            else:
                # A step of zero is an error only in a loop that is reached.
                has_step = build.compare("ne", controls[2], build.index(0))
                index, body = build.if_then(has_step).do_loop(*controls)
                self._build_path(body, operation.regions[0], state, indices | {operation: index})

    def build_test(self, build: FirBuilder, frame: FirBuilder) -> Value:
        """Builds host code that follows one iteration's path. Returns an `i1` that is true if a
        value may pass between iterations."""
        state = frame.alloca("i32")
        build.store(build.constant(int(State.UNTOUCHED)), state)
        self._build_path(build, self._blocks, state, {})
        is_private = _build_lookup(build, self._is_private_state, build.load(state))
        return build.compare("eq", is_private, build.constant(0))
