"""Workarounds for host code that would overflow the stack.

In HLFIR, each large `fir.alloca` becomes a heap allocation. In the LLVM dialect, the parameter
array of each launch moves to the entry block.
"""

from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import FirBuilder, LlvmBuilder
from cufrt.compiler.flang.operands import get_operand_groups
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module

MIN_HEAP_BYTES = 1 << 20


def move_to_heap(module: Module, function: Operation, slot: Operation) -> None:
    """Moves `slot` to the heap, until its declaration runs again or `function` returns."""
    stored = slot.get_type_attribute("in_type").text
    start = FirBuilder.create_at_start(module, function)
    address_slot = start.alloca(types.format_heap(stored))
    start.store(start.null(types.format_heap(stored)), address_slot)
    for point in [slot, *function.walk_operations("func.return")]:
        build = FirBuilder.create_above(module, point)
        build.freemem(build.load(address_slot))
    build = FirBuilder.create_above(module, slot)
    memory = build.allocmem(stored, **get_operand_groups(slot))
    assert memory.producer
    memory.producer.set_attribute("fir.must_be_heap", "true")
    build.store(memory, address_slot)
    slot.replace_with(build.convert(memory, slot.result.type))


def move_large_variables_to_heap(module: Module) -> None:
    """NVIDIA's compiler keeps large variables off the stack, and programs rely on that."""
    for function in module.list_functions():
        for slot in function.walk_operations("fir.alloca"):
            is_large = (slot.get_type_attribute("in_type").nbytes or 0) >= MIN_HEAP_BYTES
            if is_large and slot.block is function.entry and not slot.has_attribute("pinned"):
                move_to_heap(module, function, slot)


def hoist_launch_parameters(module: Module) -> None:
    """flang allocates the parameter array at the launch, so a long loop would overflow the
    stack."""
    for launch in module.find_calls_to(*names.LAUNCHES):
        operation = launch.previous
        while operation and operation.name != "llvm.call":
            current, operation = operation, operation.previous
            if current.name == "llvm.alloca" and current.location_text == launch.location_text:
                build = LlvmBuilder.create_in_frame(module, current)
                count = current.operands[0].match_producer("llvm.mlir.constant")
                if count and build.block is not current.block:
                    current.set_operand(
                        0, build.insert_operation(count.clone_with_operands(())).result
                    )
                    build.insert_operation(current.remove_from_parent())
