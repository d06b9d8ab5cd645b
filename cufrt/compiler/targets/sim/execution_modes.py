"""Chooses each kernel's execution mode, and adds the points at which a spinning thread yields."""

from cufrt._core import lib
from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.offload import intrinsics
from cufrt.compiler.offload.names import is_outlined
from cufrt.compiler.offload.procedures import DeviceCode, Procedure
from cufrt.compiler.targets.sim.worker_parameter import SPIN


def _observes_other_threads(operation: Operation) -> bool:
    if operation.name in fortran.ATOMICS:
        return bool(operation.result.users)
    if operation.name == "fir.load":
        return get_operand(operation, "address").parsed_type.is_volatile
    return operation.callee in (intrinsics.FENCE, "cufrt_device_clock")


def _find_backward_branches(function: Operation) -> list[Operation]:
    """Returns the back edges of the uncounted loops: DO WHILE, and those left by a branch."""
    branches = []
    for region in (
        region for owner in (function, *function.walk_operations()) for region in owner.regions
    ):
        block_index = {block: number for number, block in enumerate(region)}
        for block in region if len(region) > 1 else ():
            if block.last and any(
                block_index[to] <= block_index[block] for to in block.last.successors
            ):
                branches.append(block.last)
    return branches


def add_spin_yields(code: DeviceCode) -> None:
    """Adds a yield to each loop of `code` that may wait for another thread, so that it can run."""
    observers = {
        procedure.symbol
        for procedure, body in code.walk_bodies()
        if any(
            map(
                _observes_other_threads,
                body.walk_operations(*fortran.ATOMICS, "fir.load", "fir.call"),
            )
        )
    }
    for procedure, body in code.walk_bodies():
        reachable, calls_other_files = code.find_reachable(procedure)
        if calls_other_files or any(callee.symbol in observers for callee in reachable):
            for branch in _find_backward_branches(body):
                FirBuilder.create_above(code.module, branch).call(SPIN)
                procedure.has_synchronization = True


def get_execution_mode(code: DeviceCode, kernel: Procedure, is_checked: bool) -> int:
    """Returns the `ExecutionMode` of the plain or the checked entry of `kernel`.

    A kernel loop runs with its real grid if `is_checked`, and otherwise as a plain loop.
    """
    reachable, calls_other_files = code.find_reachable(kernel)
    waits = any(procedure.has_synchronization for procedure in reachable)
    if is_outlined(kernel.symbol) and not (is_checked or waits):
        return int(lib.RUN_ONCE)
    return int(lib.RUN_BY_THREAD if waits or calls_other_files else lib.RUN_BY_BLOCK)
