"""Builds reductions: each thread has a partial result, and the kernel combines them at its end.

On a GPU, each block combines its threads' results and stores that in device memory. The last block
to finish combines those in the order of the blocks, so every run gives the same bits.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from cufrt.compiler.flang.builder import INTERNAL, POINTER, FirBuilder
from cufrt.compiler.flang.names import ATOMIC_OPERATIONS
from cufrt.compiler.ir.model import Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type, parse_type

# Each target's prelude defines these.
REDUCE_BLOCK = "cufrt_device_reduce_block"
STORE_BLOCK_RESULT = "cufrt_device_store_block_result"
IS_LAST_BLOCK = "cufrt_device_is_last_block"
REDUCE_GRID = "cufrt_device_reduce_grid"
HOLDS_RESULT = "cufrt_device_holds_result"
HAS_ONE_RESULT = "cufrt_device_has_one_result"
COMBINE_INTO = "cufrt_device_combine_into"

_INFINITIES = {
    "f32": ("0x7F800000", "0xFF800000"),
    "f64": ("0x7FF0000000000000", "0xFFF0000000000000"),
}
_INTEGER_OPERATIONS = {"add": "addi", "multiply": "muli", "and": "andi", "or": "ori", "xor": "xori",
                       "max": "maxsi", "min": "minsi"}  # fmt: skip
_REAL_OPERATIONS = {"add": "addf", "multiply": "mulf", "max": "maxnumf", "min": "minnumf"}


@dataclass(frozen=True)
class Reduction:
    """The addresses in a kernel that belong to one reduction variable."""

    operator: str
    partial: Value
    """The thread's partial result."""
    total: Value
    first_value: Value | None
    """A copy of what `total` holds at the launch; None if other work may be updating `total`."""


def _get_word_layout(type_: Type) -> tuple[Type, int]:
    """Returns the type and the number of the scalars that a value of `type_` is combined as."""
    if type_.kind == "complex" and type_.inner:
        return type_.inner, 2
    return parse_type(f"i{8 * (type_.nbytes or 0)}") if type_.kind == "logical" else type_, 1


def _get_identity(operator: str, type_: Type, part: Type) -> int | str:
    if type_.kind == "logical":
        return int(operator in ("and", "equivalent"))
    if part.kind == "real":
        highest, lowest = _INFINITIES[part.text]
        return {"add": "-0.0", "multiply": "1.0", "max": lowest, "min": highest}[operator]
    limit = 1 << 8 * (part.nbytes or 0) - 1
    return {"multiply": 1, "and": -1, "max": -limit, "min": limit - 1}.get(operator, 0)


def _copy_to_stack(build: FirBuilder, variable: Value) -> Value:
    copy = build.alloca(variable.parsed_type.target.text)
    build.copy_variable(copy, variable)
    return copy


def create_partial_result(build: FirBuilder, operator: str, type_: Type) -> Value:
    """Returns a thread's private variable, initialized to the identity of `operator`."""
    start, (part, count) = build.alloca(type_.text), _get_word_layout(type_)
    for number in range(count):
        identity = build.constant(_get_identity(operator, type_, part), part.text)
        build.store(identity, build.element_address(start, number, part.text))
    return _copy_to_stack(build, start)


def _define_combiner(module: Module, operator: str, part: Type) -> str:
    """Returns the symbol of a function that combines two numbers, each in the low bits of an
    `i64`."""
    symbol = f"cufrt_combine_{operator}_{part.text}"
    if symbol not in module.symbols:
        build = FirBuilder.create_function(module, symbol, ["i64", "i64"], ["i64"])
        module.symbols[symbol].set_attribute("llvm.linkage", INTERNAL)
        module.symbols[symbol].set_attribute("passthrough", '["alwaysinline"]')
        left, right = (build.from_word(word, part.text) for word in build.block.arguments)
        if operator == "equivalent":
            result = build.arith(
                "xori", build.arith("xori", left, right), build.constant(1, part.text)
            )
        else:
            operations = _REAL_OPERATIONS if part.kind == "real" else _INTEGER_OPERATIONS
            result = build.arith(operations[operator], left, right)
        build.add_operation("func.return", [build.to_word(result)])
    return symbol


@dataclass(frozen=True)
class _Word:
    """One number of a reduction: all of it, or a half of a complex one."""

    reduction: Reduction
    index: int
    type: Type

    def load_word(self, build: FirBuilder, variable: Value) -> Value:
        address = build.element_address(_copy_to_stack(build, variable), self.index, self.type.text)
        return build.to_word(build.load(address))

    def get_combiner(self, build: FirBuilder) -> str:
        return _define_combiner(build.module, self.reduction.operator, self.type)

    def build_arguments(self, build: FirBuilder) -> list[Value]:
        """Returns the size in bytes and the combiner's address, as the preludes take them."""
        combiner = build.address_of(self.get_combiner(build), "(i64, i64) -> i64")
        return [build.constant(self.type.nbytes or 0), build.convert(combiner, POINTER)]


def _list_words(reductions: list[Reduction]) -> Iterator[_Word]:
    for reduction in reductions:
        part, count = _get_word_layout(reduction.partial.parsed_type.target)
        yield from (_Word(reduction, index, part) for index in range(count))


def count_words(reductions: list[Reduction]) -> int:
    return len(list(_list_words(reductions)))


def _add_to_total(build: FirBuilder, word: _Word, value: Value) -> None:
    reduction, type_ = word.reduction, word.type
    address = build.element_address(reduction.total, word.index, type_.text)
    if reduction.first_value:
        # The total is in host memory, where an atomic update would cross the bus twice.
        is_only_result = build.call(HAS_ONE_RESULT, (), "i1").result
        only = build.if_then(is_only_result)
        first = word.load_word(only, reduction.first_value)
        total = only.call(word.get_combiner(only), [first, value], "i64").result
        only.store(only.from_word(total, type_.text), address)
        build = build.if_then(build.arith("xori", is_only_result, build.constant(1, "i1")))
    atomic = f"f{reduction.operator}" if type_.kind == "real" else reduction.operator
    if atomic in ATOMIC_OPERATIONS:
        build.atomic_rmw(atomic, address, build.from_word(value, type_.text))
    else:
        size, combiner = word.build_arguments(build)
        build.call(COMBINE_INTO, [build.convert(address, POINTER), size, value, combiner])


def combine_partial_results(build: FirBuilder, reductions: list[Reduction], scratch: Value) -> None:
    """Adds all partial results to the totals. `scratch` is the core's memory for that."""
    words, block_results = list(_list_words(reductions)), []
    for slot, word in enumerate(words):
        partial = word.load_word(build, word.reduction.partial)
        block_results.append(
            build.call(REDUCE_BLOCK, [partial, *word.build_arguments(build)], "i64").result
        )
        build.call(STORE_BLOCK_RESULT, [block_results[-1], scratch, build.constant(slot)])
    last = build.if_then(build.call(IS_LAST_BLOCK, [scratch], "i1").result)
    for slot, word in enumerate(words):
        identity = _get_identity(
            word.reduction.operator, word.reduction.partial.parsed_type.target, word.type
        )
        arguments = [
            block_results[slot],
            *word.build_arguments(last),
            last.to_word(last.constant(identity, word.type.text)),
            scratch,
            last.constant(slot),
        ]
        result = last.call(REDUCE_GRID, arguments, "i64").result
        _add_to_total(last.if_then(last.call(HOLDS_RESULT, (), "i1").result), word, result)
