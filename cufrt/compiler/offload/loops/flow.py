"""Data-flow analysis: what code may read before writing it, and what it always overwrites.

A set of variables, or of their parts, is a bit mask.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from cufrt.compiler.ir.model import Block, Operation
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.loops.accesses import Access, Effect, Path, walk_leaf_paths

_EVERYTHING = -1


class Summary(NamedTuple):
    exposed: int = 0
    """What may be read before it is overwritten."""
    overwritten: int = 0
    """What is overwritten on every path."""

    def compose_with(self, later: Summary) -> Summary:
        return Summary(
            self.exposed | (later.exposed & ~self.overwritten), self.overwritten | later.overwritten
        )

    def compute_live_before(self, live_after: int) -> int:
        return self.exposed | (live_after & ~self.overwritten)


def _join_summaries(summaries: Iterable[Summary]) -> Summary:
    exposed, overwritten = 0, _EVERYTHING
    for summary in summaries:
        exposed, overwritten = exposed | summary.exposed, overwritten & summary.overwritten
    return Summary(exposed, overwritten)


class Flow:
    """Summarizes operations and regions. Add every variable before the first query."""

    def __init__(self) -> None:
        self._bits: dict[Hashable, dict[Path, int]] = {}
        self._bit_count = 0
        self._direct_summaries: dict[Operation, Summary] = defaultdict(Summary)
        self._after: dict[Operation, Summary] = {}
        """For each operation, the summary of the rest of its block."""
        self._blocks: dict[Block, Summary] = {}
        self._from_block: dict[Block, Summary] = {}
        """For each block, the summary from its start to the end of its region."""

    def add_variable(self, variable: Hashable, type_: Type, accesses: list[Access]) -> None:
        paths = list(walk_leaf_paths(type_))
        self._bits[variable] = {path: 1 << self._bit_count + n for n, path in enumerate(paths)}
        self._bit_count += len(paths)
        for access in accesses:
            bits, direct = (
                self.get_bits(variable, access.path),
                self._direct_summaries[access.operation],
            )
            self._direct_summaries[access.operation] = Summary(
                direct.exposed | (bits if access.effect & (Effect.READS | Effect.ATOMIC) else 0),
                direct.overwritten | (bits if access.effect & Effect.OVERWRITES else 0),
            )

    def has_variable(self, variable: Hashable) -> bool:
        return variable in self._bits

    def get_bits(self, variable: Hashable, path: Path = ()) -> int:
        return sum(
            bit
            for leaf, bit in self._bits[variable].items()
            if leaf[: len(path)] == path[: len(leaf)]
        )

    def summarize_operation(self, operation: Operation) -> Summary:
        direct = self._direct_summaries.get(operation, Summary())
        if not operation.has_body:
            return direct
        inner = _join_summaries(self.summarize_region(region) for region in operation.regions)
        # Only an IF is known to run one of its regions; a loop may have no iterations.
        return direct.compose_with(inner if operation.name == "fir.if" else Summary(inner.exposed))

    def _summarize_block(self, block: Block) -> Summary:
        if block not in self._blocks:
            summary, operation = Summary(), block.last
            while operation:
                self._after[operation] = summary
                summary, operation = (
                    self.summarize_operation(operation).compose_with(summary),
                    operation.previous,
                )
            self._blocks[block] = summary
        return self._blocks[block]

    def _summarize_successors(self, block: Block) -> Summary:
        """Summarizes the paths from the end of `block` to the end of its region."""
        assert block.last
        if block.last.name == "fir.unreachable":
            return Summary(0, _EVERYTHING)
        successors = block.last.successors
        return (
            _join_summaries(self._from_block[next_] for next_ in successors)
            if successors
            else Summary()
        )

    def summarize_region(self, blocks: list[Block]) -> Summary:
        if not blocks:
            return Summary()
        changed = blocks[0] not in self._from_block
        for block in blocks:
            self._from_block.setdefault(block, Summary(0, _EVERYTHING))
        while changed:
            changed = False
            for block in reversed(blocks):
                summary = self._summarize_block(block).compose_with(
                    self._summarize_successors(block)
                )
                changed |= summary != self._from_block[block] and len(blocks) > 1
                self._from_block[block] = summary
        return self._from_block[blocks[0]]

    def compute_live_after(self, operation: Operation) -> int:
        """Returns what the procedure may read after `operation`, before overwriting it."""
        parent, live = operation.parent, 0
        inner = _join_summaries(self.summarize_region(region) for region in parent.regions)
        if parent.name != "func.func":
            live = self.compute_live_after(parent) | (
                0 if parent.name == "fir.if" else inner.exposed
            )
        return (
            self._after[operation]
            .compose_with(self._summarize_successors(operation.block))
            .compute_live_before(live)
        )
