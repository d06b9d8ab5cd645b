"""Places an array on the stack or the heap (LLVM pull request 210742)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cufrt.policy.decision import Decision, Facts

PLACEMENTS = ("stack", "heap")


@dataclass(frozen=True, kw_only=True)
class ArrayFacts(Facts):
    on_stack: bool = True
    temporary: bool = False
    runtime_size: bool = False
    nbytes: int | None = None
    provably_freed: bool = False
    """For a heap array: every path through the procedure frees it."""


@dataclass(frozen=True)
class ArrayLimits:
    small_bytes: int = 64
    stack_budget: int = 4 * 1024 * 1024
    stack_arrays: bool = False


ArrayHook = Callable[[ArrayFacts, ArrayLimits, int], Decision | None]


def decide_placement(facts: ArrayFacts, limits: ArrayLimits, stack_used: int) -> Decision | None:
    """Returns the array's preferred placement, or None to keep its current one.

    `stack_used` is the number of bytes that the procedure's earlier arrays take from
    `limits.stack_budget`.
    """
    if limits.stack_arrays:
        return Decision("stack", "stack-arrays mode")
    if facts.runtime_size:
        return Decision("heap", "its size is known only at run time")
    if facts.nbytes is None:
        return None
    if not facts.temporary:
        return Decision("stack", "a user variable of fixed size")
    if facts.nbytes > limits.small_bytes:
        return Decision("heap", f"a temporary of more than {limits.small_bytes} bytes")
    if stack_used + facts.nbytes > limits.stack_budget:
        return Decision("heap", f"the stack budget of {limits.stack_budget} bytes is spent")
    return Decision("stack", f"a temporary of at most {limits.small_bytes} bytes")


def decide_procedure(
    arrays: Iterable[ArrayFacts], limits: ArrayLimits, hook: ArrayHook = decide_placement
) -> Iterator[Decision | None]:
    """Yields a decision for each of a procedure's `arrays`, which share one stack budget.

    `arrays` must be in program order.
    """
    stack_used = 0
    for facts in arrays:
        decision = hook(facts, limits, stack_used)
        prefers_stack = decision.placement == "stack" if decision else facts.on_stack
        # As upstream, a move that then proves unsafe still counts against the budget.
        stack_used += (facts.nbytes or 0) if prefers_stack else 0
        if prefers_stack and not facts.on_stack and not facts.provably_freed:
            decision = Decision("heap", "eligible for the stack, but not provably freed")
        yield decision
