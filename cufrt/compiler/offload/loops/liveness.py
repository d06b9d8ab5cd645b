"""Whether the host may read what a kernel loop leaves in a variable."""

from cufrt.compiler.flang import fortran
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.offload.loops.accesses import (
    CallEffect,
    Effect,
    Path,
    combine_effects,
    find_accesses,
)
from cufrt.compiler.offload.loops.flow import Flow


class Liveness:
    """The liveness of a procedure's local variables after each of `loops`. Others count as live."""

    def __init__(self, loops: list[Operation], call_effect: CallEffect) -> None:
        self._flow = Flow()
        used = (
            value
            for loop in loops
            for operation in loop.walk_operations()
            for value in operation.operands
        )
        for storage in dict.fromkeys(map(fortran.get_storage, dict.fromkeys(used))):
            if storage.match_producer("fir.alloca") and storage.parsed_type.target.kind != "array":
                accesses = find_accesses(storage, call_effect)
                declares = [user for user in storage.users if user.name in fortran.DECLARES]
                is_target = any(fortran.has_flag(d, "target", "volatile") for d in declares)
                if not is_target and Effect.ESCAPES not in combine_effects(accesses):
                    self._flow.add_variable(storage, storage.parsed_type.target, accesses)
        self._live = {loop: self._flow.compute_live_after(loop) for loop in loops}

    def is_live_after(self, loop: Operation, storage: Value, path: Path = ()) -> bool:
        return not self._flow.has_variable(storage) or bool(
            self._live[loop] & self._flow.get_bits(storage, path)
        )
