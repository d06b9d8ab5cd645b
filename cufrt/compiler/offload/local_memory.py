"""Gives the automatic arrays of device code storage that is guaranteed to exist.

A GPU thread's stack has the size that was reserved before the launch. The input is FIR with
`fir.alloca` of run-time size. In the output, each procedure has a fixed stack budget, and an array
that exceeds its share is allocated on the device's heap.
"""

from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.intrinsics import STOP
from cufrt.errors import UnsupportedError

MAX_AUTOMATIC_STACK_BYTES = 4096
MAX_LOCAL_BYTES = 512 * 1024
_HEAP_EXHAUSTED_MESSAGE = (
    "the device's heap has insufficient space for an automatic array: raise cudaLimitMallocHeapSize"
)


def _place_automatic_array(
    module: Module, function: Operation, slot: Operation, capacity: int
) -> None:
    start, on_heap = FirBuilder.create_at_start(module, function), types.format_heap("i8")
    on_stack, address_slot = (
        start.alloca(types.format_array("i64", 2 + capacity // 8)),
        start.alloca(on_heap),
    )
    start.store(start.null(on_heap), address_slot)
    # As on the stack, the array lives until its declaration runs again or the procedure returns.
    for point in [slot, *function.walk_operations("func.return")]:
        build = FirBuilder.create_above(module, point)
        previous = build.load(address_slot)
        build.if_then(
            build.compare("ne", build.convert(previous, "i64"), build.constant(0, "i64"))
        ).freemem(previous)
    build = FirBuilder.create_above(module, slot)
    build.store(build.null(on_heap), address_slot)
    size = build.compute_byte_size(slot.get_type_attribute("in_type"), slot.operands)
    is_large = build.compare("sgt", size, build.constant(capacity, "i64"))
    large = build.if_then(is_large)
    memory = large.allocmem(types.format_array("i8", None), shape=[large.convert(size, "index")])
    large.store(large.convert(memory, on_heap), address_slot)
    failed = large.if_then(large.is_null(memory))
    failed.call(
        STOP,
        [
            failed.string_constant(_HEAP_EXHAUSTED_MESSAGE),
            failed.constant(len(_HEAP_EXHAUSTED_MESSAGE), "i64"),
            *failed.build_file_and_line(),
        ],
    )
    chosen = build.select(
        is_large, build.convert(build.load(address_slot), POINTER), build.convert(on_stack, POINTER)
    )
    slot.replace_with(build.convert(chosen, slot.result.type))


def place_local_arrays(module: Module, function: Operation) -> int:
    """Returns the bytes that the procedure's arrays take on the stack."""
    automatic = [
        slot
        for slot in function.walk_operations("fir.alloca")
        if slot.get_type_attribute("in_type").nbytes is None
    ]
    for slot in automatic:
        _place_automatic_array(module, function, slot, MAX_AUTOMATIC_STACK_BYTES // len(automatic))
    stored = [slot.get_type_attribute("in_type") for slot in function.walk_operations("fir.alloca")]
    total = sum(
        type_.nbytes or 0 for type_ in stored if type_.has_part(lambda part: part.kind == "array")
    )
    if total > MAX_LOCAL_BYTES:
        raise UnsupportedError(
            function.location,
            f"this procedure's local arrays take {total} bytes; "
            f"CUDA allows at most {MAX_LOCAL_BYTES} for each thread",
        )
    return total
