"""Passes the worker that runs a kernel from its entry to every function that needs it.

Input: device code whose calls to the device interface and to the checks have no worker operand.
Output: those calls take the worker as their first operand, and each procedure that may make such a
call takes it as its last parameter. So generated code names no global state of the simulator.
"""

from cufrt._core import ffi
from cufrt.compiler.flang.builder import LLVM_POINTER
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module, get_argument_attributes, get_signature, set_signature
from cufrt.compiler.offload import intrinsics, names

SUBSCRIPT_CHECKER_PREFIX = "cufrt_check_subscripts_"
PUBLISH_INDEX = "cufrt_sim_publish_index"
SPIN = "cufrt_device_spin"
STATIC_SHARED = "cufrt_sim_static_shared"

WORKER_ATTRIBUTES = {
    "llvm.align": syntax.format_typed_number(ffi.alignof("WorkerView"), "i64"),
    "llvm.dereferenceable": syntax.format_typed_number(ffi.sizeof("WorkerView"), "i64"),
}
"""They let the optimizer hoist a load from the worker out of a conditional block."""

_CHECKS = ("atomic", "bad_subscripts", "local", "next_epoch", "range", "read", "scalar", "shared",
           "use", "write")  # fmt: skip
_WORKER_FIRST = frozenset({
    intrinsics.BARRIER, intrinsics.FENCE, intrinsics.GRID_BARRIER, intrinsics.STOP, intrinsics.WARP,
    names.INDEX_FUNCTION, "cufrt_device_dynamic_shared", PUBLISH_INDEX, SPIN, STATIC_SHARED,
    *(f"cufrt_check_{check}" for check in _CHECKS),
})  # fmt: skip
"""The functions of the core and of the preludes that need the worker."""
_WORKER_LAST_PREFIXES = (
    names.DEVICE_VERSION_PREFIX, names.CHECKED_VERSION_PREFIX, SUBSCRIPT_CHECKER_PREFIX,
)  # fmt: skip
"""Those of the generated functions, which may be defined in another file."""


def _has_stable_parameters(function: Operation) -> bool:
    """True if flang's lowering to the C ABI keeps each parameter of `function` at its index.

    It splits a complex or derived-type value, or adds a parameter for such a result, and leaves the
    attributes of later parameters at their old indices.
    """
    inputs, results = get_signature(function)
    return not any(text.startswith(("complex<", "!fir.type<")) for text in [*inputs, *results])


def pass_worker(module: Module, entries: list[Operation]) -> None:
    """Adds the worker to the functions of `module`. Each of `entries` has it as first parameter."""
    workers: dict[Operation, Value] = {entry: entry.entry.arguments[0] for entry in entries}
    for symbol, function in module.symbols.items():
        if symbol in _WORKER_FIRST:
            inputs, attributes = get_signature(function)[0], get_argument_attributes(function)
            set_signature(function, [LLVM_POINTER, *inputs], [{}, *attributes])
        elif symbol.startswith(_WORKER_LAST_PREFIXES):
            inputs, attributes = get_signature(function)[0], get_argument_attributes(function)
            own_attributes = WORKER_ATTRIBUTES if _has_stable_parameters(function) else {}
            set_signature(function, [*inputs, LLVM_POINTER], [*attributes, own_attributes])
            if function.has_body:
                workers[function] = function.entry.add_argument(LLVM_POINTER)
    for function, worker in workers.items():
        for call in function.walk_operations("fir.call"):
            if call.callee in _WORKER_FIRST:
                call.set_operands([worker, *call.operands])
            elif call.callee.startswith(_WORKER_LAST_PREFIXES):
                call.set_operands([*call.operands, worker])
