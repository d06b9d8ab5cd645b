"""Finds the arrays that nothing writes while a kernel runs, as Fortran's rules guarantee."""

from cufrt.compiler.flang import fortran
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.offload.loops.accesses import Effect, find_accesses

_MAY_ALIAS = ("target", "pointer", "volatile", "asynchronous", "cray_pointee")


def _is_only_read(array: Value) -> bool:
    for access in find_accesses(array, lambda call, index: Effect.UNKNOWN):
        operation = access.operation
        loads_descriptor = operation.name == "fir.load" and operation.result.parsed_type.is_box
        if access.effect & ~Effect.READS or (
            loads_descriptor and not _is_only_read(operation.result)
        ):
            return False
    return True


def _has_pointers(kernel: Operation) -> bool:
    """True if `kernel` has a POINTER. Through C_DEVLOC and Cray pointers, one may point to a device
    array that lacks TARGET."""
    return any(
        result.parsed_type.target.is_box_of("ptr")
        for operation in kernel.walk_operations("hlfir.declare", "hlfir.designate")
        for result in operation.results
    )


def find_read_only_arrays(kernel: Operation, is_loop: bool) -> set[int]:
    """Returns the indices of the read-only array dummies of `kernel`, which is in HLFIR.

    A kernel must declare them INTENT(IN), since it may wait for other work to write the rest. For a
    kernel loop, `is_loop`, it is enough that the body only reads them.
    """
    found: set[int] = set()
    if is_loop and _has_pointers(kernel):
        return found
    for dummy in kernel.entry.arguments:
        type_ = dummy.parsed_type
        views = [dummy, *(user.result for user in dummy.users if user.name in fortran.REBOXES)]
        declares = [user for view in views for user in view.users if user.name == "hlfir.declare"]
        if not declares or not type_.rank or type_.element.has_descriptors:
            continue
        if any(fortran.has_flag(declare, *_MAY_ALIAS) for declare in declares):
            continue
        if _is_only_read(dummy) if is_loop else fortran.has_flag(declares[0], "intent_in"):
            found.add(dummy.index)
    return found
