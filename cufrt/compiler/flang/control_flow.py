"""Control-flow analysis: values at joins, control dependence, and operations that run once."""

from collections.abc import Iterator

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.operands import get_operands
from cufrt.compiler.ir.model import Block, Operation, Value

_ENTERED_ONCE = ("func.func", "fir.if")


def _get_join_results(user: Operation, value: Value) -> list[Value]:
    """Returns the values that `value` becomes through `user`: a select, an IF's result or a
    branch."""
    if user.name == "arith.select":
        return user.results
    if user.name == "fir.result" and user.parent.name == "fir.if":
        transfers = [(user.operands, user.parent.results)]
    elif user.name == "cf.br":
        transfers = [(user.operands, user.successors[0].arguments)]
    elif user.name == "cf.cond_br":
        arms = zip(("if_true", "if_false"), user.successors, strict=True)
        transfers = [(get_operands(user, arm), block.arguments) for arm, block in arms]
    else:
        return []
    pairs = (
        pair
        for sources, destinations in transfers
        for pair in zip(sources, destinations, strict=True)
    )
    return [destinations for sources, destinations in pairs if sources is value]


def find_uses_through_joins(value: Value) -> Iterator[tuple[Operation, Value]]:
    """As `fortran.find_final_uses`, but also follows `value` through control-flow joins."""
    pending, seen = [value], {value}
    while pending:
        for user, known_as in fortran.find_final_uses(pending.pop()):
            yield user, known_as
            joined = [later for later in _get_join_results(user, known_as) if later not in seen]
            seen.update(joined)
            pending += joined


def _find_blocks_in_cycles(blocks: list[Block]) -> set[Block]:
    """Returns the blocks that a backward branch spans: a superset of the blocks in cycles."""
    position = {block: number for number, block in enumerate(blocks)}
    spanned, earliest_target = set(), len(blocks)
    for number, block in reversed(list(enumerate(blocks))):
        successors = block.last.successors if block.last else ()
        earliest_target = min([earliest_target, *(position[target] for target in successors)])
        if earliest_target <= number:
            spanned.add(block)
    return spanned


def _get_successors(block: Block) -> list[Block]:
    return block.last.successors if block.last else []


def find_dependent_blocks(blocks: list[Block], branching: list[Block]) -> set[Block]:
    """Returns those of a region's `blocks` whose execution depends on a branch in `branching`.

    A path that ends the program does not count as a way past a block.
    """
    post_dominators = {block: set(blocks) for block in blocks}
    is_changed = True
    while is_changed:
        is_changed = False
        for block in reversed(blocks):
            if block.last and block.last.name == "fir.unreachable":
                continue
            later = [post_dominators[successor] for successor in _get_successors(block)]
            found = {block} | (set.intersection(*later) if later else set())
            is_changed |= found != post_dominators[block]
            post_dominators[block] = found
    dependent: set[Block] = set()
    for branch in branching:
        pending, seen = list(_get_successors(branch)), post_dominators[branch] - {branch}
        while pending:
            if (block := pending.pop()) not in seen:
                seen.add(block)
                dependent.add(block)
                pending += _get_successors(block)
    return dependent


class RunsOnce:
    """The set of a function's operations that run at most once in a run of the program."""

    def __init__(self, function: Operation) -> None:
        self._is_main = function.symbol == names.MAIN_PROGRAM
        self._repeated = _find_blocks_in_cycles(function.regions[0]) if self._is_main else set()

    def __contains__(self, operation: Operation) -> bool:
        while self._is_main and operation.parent.name in _ENTERED_ONCE:
            if operation.parent.name == "func.func":
                return operation.block not in self._repeated
            operation = operation.parent
        return False
