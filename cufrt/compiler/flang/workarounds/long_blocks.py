"""Splits long blocks, which flang would convert to branches in quadratic time.

flang moves the rest of the block for each loop and IF, which is slow for thousands of statements.
The input is structured FIR. In the output, no top-level block has more than `MAX_CONSTRUCTS`.
"""

from itertools import pairwise

from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Block, Operation
from cufrt.compiler.ir.module import Module

MAX_CONSTRUCTS = 50
_CONSTRUCTS = ("fir.do_loop", "fir.if", "fir.iterate_while")


def _add_jump(module: Module, source: Block, target: Block, location: str) -> None:
    """Adds a computed GO TO with one target: flang would merge the blocks of a plain branch
    again."""
    build = FirBuilder(module, source, None, location)
    groups = syntax.format_integer_array([1, 0, 0])
    jump = build.add_operation("fir.select", [build.constant(0)], operandSegmentSizes=groups)
    jump.edit_details().attributes = {
        "case_tags": syntax.format_attribute_list([syntax.format_typed_number(0, "i64"), "unit"]),
        "target_operand_offsets": syntax.format_integer_array([0, 0]),
    }
    jump.set_successors(target, target)


def _split_block(module: Module, function: Operation, block: Block) -> list[Block]:
    pieces, construct_count = [block], 0
    for operation in block:
        construct_count += operation.name in _CONSTRUCTS
        if construct_count > MAX_CONSTRUCTS:
            pieces.append(Block(function, f"{block.label}_piece{len(pieces)}"))
            construct_count = 1
        if len(pieces) > 1:
            pieces[-1].insert_operation(operation.remove_from_parent())
    for source, target in pairwise(pieces):
        assert target.first
        _add_jump(module, source, target, target.first.location_text)
    return pieces


def split_long_blocks(module: Module) -> None:
    for function in module.list_functions():
        if function.has_more_operations_than(MAX_CONSTRUCTS, *_CONSTRUCTS):
            blocks = function.regions[0]
            blocks[:] = [
                piece for block in blocks for piece in _split_block(module, function, block)
            ]
