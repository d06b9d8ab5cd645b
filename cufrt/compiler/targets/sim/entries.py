"""The functions through slot the simulated device starts a kernel."""

from cufrt._core import lib
from cufrt.compiler.flang.builder import LLVM_POINTER, POINTER, FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module, set_argument_attributes
from cufrt.compiler.offload.intrinsics import read_index
from cufrt.compiler.offload.names import is_outlined
from cufrt.compiler.offload.procedures import Procedure
from cufrt.compiler.targets.entries import (
    call_body,
    copy_descriptor,
    find_array_descriptors,
    get_parameter_types,
    replace_absent_with_null,
)
from cufrt.compiler.targets.sim.checked_code import NEXT_EPOCH
from cufrt.compiler.targets.sim.worker_parameter import PUBLISH_INDEX, WORKER_ATTRIBUTES

_ADDRESS = "!fir.ptr<i8>"
_MAX_DUPLICATED_OPERATIONS = 300  # a body below this size is cheap to compile twice


def _read_parameter(build: FirBuilder, parameters: Value, index: int, type_: str) -> Value:
    """Loads parameter `index`. As in CUDA, `parameters` is an array of their addresses."""
    address = build.load(build.element_address(parameters, index, _ADDRESS))
    stored = _ADDRESS if type_ == POINTER else type_
    return build.convert(build.load(build.convert(address, types.format_ref(stored))), type_)


def _read_descriptor(build: FirBuilder, parameters: Value, index: int, nbytes: int) -> Value:
    return copy_descriptor(
        build, build.load(build.element_address(parameters, index, _ADDRESS)), nbytes
    )


def _loop_over_threads(build: FirBuilder, indices: list[Value], publishes: bool) -> FirBuilder:
    """Emits the loops over a block's threads, and returns a builder for their body.

    Replaces the thread's entries of `indices` by the loop counters. If `publishes`, also stores
    them in the `KernelView`, where callees read them.
    """
    one = build.index(1)
    for axis in reversed(range(3)):
        extent = build.convert(indices[lib.INDEX_BLOCK_DIM + axis], "index")
        counter, build = build.do_loop(one, extent, one)
        slot = lib.INDEX_THREAD + axis
        indices[slot] = build.convert(counter, "i32")
        if publishes:
            build.call(PUBLISH_INDEX, [build.constant(slot), indices[slot]])
    return build


def _run_threads(
    build: FirBuilder,
    body: str,
    kernel: Procedure,
    parameters: list[Value],
    mode: int,
    starts_epochs: bool,
) -> None:
    parameters = replace_absent_with_null(build, kernel, parameters)
    if mode == lib.RUN_ONCE:
        indices = [build.constant(1)] * lib.INDICES
    else:
        indices = [read_index(build, slot) for slot in range(lib.INDICES)]
    if mode == lib.RUN_BY_BLOCK:
        build = _loop_over_threads(build, indices, publishes=kernel.reads_published_indices)
        if starts_epochs:
            build.call(NEXT_EPOCH)
    call_body(build, body, parameters, indices)


def _find_first_strides(
    build: FirBuilder, kernel: Procedure, parameters: list[Value]
) -> dict[Value, Value]:
    """Maps the address of each array descriptor's first stride to its value if contiguous."""
    word_index = lib.DESCRIPTOR_STRIDE_AT // 8
    return {
        build.element_address(parameters[index], word_index, "i64"): build.constant(nbytes, "i64")
        for index, nbytes in find_array_descriptors(kernel).items()
    }


def _branch_on_strides(build: FirBuilder, strides: dict[Value, Value]) -> list[FirBuilder]:
    """Returns builders for two branches: all `strides` are contiguous, and some are not.

    In the first the optimiser knows the strides, and so can vectorise.
    """
    are_contiguous = build.constant(1, "i1")
    for address, nbytes in strides.items():
        is_contiguous = build.compare("eq", build.load(address), nbytes)
        are_contiguous = build.arith("andi", are_contiguous, is_contiguous)
    known = build.if_then(are_contiguous)
    for address, nbytes in strides.items():
        known.store(nbytes, address)
    return [known, build.if_then(build.arith("xori", are_contiguous, build.constant(1, "i1")))]


def add_entry(
    module: Module, symbol: str, body: str, kernel: Procedure, mode: int, is_checked: bool = False
) -> Operation:
    """Defines and returns `symbol`, the core's `KernelEntry` that runs `body` in `mode`."""
    inputs = [LLVM_POINTER, POINTER]  # the worker, and the addresses of the parameters
    entry = FirBuilder.create_function(module, symbol, inputs, location=kernel.location.text)
    set_argument_attributes(module.symbols[symbol], [WORKER_ATTRIBUTES, {}])
    build = entry.enter_block(entry.block, "func.return")
    addresses = entry.block.arguments[1]
    parameters = [
        _read_descriptor(build, addresses, index, kernel.descriptor_bytes[index])
        if index in kernel.descriptor_bytes
        else _read_parameter(build, addresses, index, type_)
        for index, type_ in enumerate(get_parameter_types(kernel))
    ]
    if kernel.has_coverage_flag:
        parameters[0] = build.constant(0)  # outside an audit, one thread runs the whole loop
    branches, function = [build], module.symbols[body]
    is_hot = (
        not is_checked
        and mode != lib.RUN_BY_THREAD
        and len(function.walk_operations()) < _MAX_DUPLICATED_OPERATIONS
    )
    if is_hot and (strides := _find_first_strides(build, kernel, parameters)):
        branches = _branch_on_strides(build, strides)
        function.set_attribute("passthrough", '["alwaysinline"]')
    starts_epochs = is_checked and not is_outlined(kernel.symbol)
    for branch in branches:
        _run_threads(branch, body, kernel, parameters, mode, starts_epochs)
    return module.symbols[symbol]
