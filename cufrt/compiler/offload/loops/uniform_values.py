"""Finds the values in a kernel loop's body that every parallel iteration shares."""

from collections.abc import Iterator
from enum import IntEnum

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand, get_operands
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.offload.loops.accesses import Effect
from cufrt.compiler.offload.loops.captures import Capture

# These give the same bits on the host as on a GPU, and cannot trap.
_EXACT_OPERATIONS = frozenset({
    "arith.constant", "arith.addi", "arith.subi", "arith.muli", "arith.andi", "arith.ori",
    "arith.xori", "arith.cmpi", "arith.cmpf", "arith.select", "arith.maxsi", "arith.minsi",
    "arith.negf", "math.absf", "math.absi", "hlfir.no_reassoc",
})  # fmt: skip
_DIVISIONS = ("arith.divsi", "arith.remsi")
_PURE_PREFIXES = ("arith.", "math.", "fir.convert")


class Uniformity(IntEnum):
    VARYING = 0
    UNIFORM = 1
    """Every iteration has the same value, which only the device can compute."""
    KNOWN_TO_HOST = 2


def _is_exact(operation: Operation) -> bool:
    if operation.name in _DIVISIONS:
        return (fortran.get_constant_value(operation.operands[1]) or 0) > 0
    if operation.name == "fir.convert":  # a real that is out of range converts differently
        return operation.operands[0].parsed_type.kind != "real"
    return operation.name in _EXACT_OPERATIONS


def _get_loop_of_index(value: Value) -> Operation | None:
    """Returns the DO loop of which `value` is the index, or the DO variable's copy of that."""
    block = value.owner
    if not isinstance(block, Block) or block.parent.name != "fir.do_loop":
        return None
    loop = block.parent
    if not value.index:
        return loop
    first_values = [fortran.strip_aliases(first) for first in get_operands(loop, "carried")]
    return loop if first_values == [fortran.strip_aliases(get_operand(loop, "lower"))] else None


def get_control_values(construct: Operation) -> list[Value]:
    """Returns the values that decide the path through an IF, a DO loop or a branch."""
    if construct.name == "fir.do_loop":
        return [get_operand(construct, name) for name in ("lower", "upper", "step")]
    return construct.operands


class UniformValues:
    def __init__(
        self, region: Operation, captures: list[Capture], constants: dict[Capture, Uniformity]
    ) -> None:
        """`captures` are the scalars that only their own accesses change. `constants` has those
        of them that the loop never changes."""
        self._region, self._constants = region, constants
        self._loaded: dict[Operation, Capture] = {}
        self._writes: dict[Capture, set[Operation]] = {}
        """The operations that may change each scalar, and the constructs around those."""
        for capture in captures:
            writes = self._writes[capture] = set()
            for access in capture.accesses:
                if access.operation.name == "fir.load":
                    self._loaded[access.operation] = capture
                elif access.effect & Effect.CHANGES:
                    writes.update([access.operation, *access.operation.walk_ancestors()])
        self._uniformities: dict[Value, Uniformity] = {}

    def _walk_back(self, operation: Operation) -> Iterator[Operation]:
        """Yields what may run before `operation`, latest first, and each loop that contains it."""
        while operation is not self._region:
            while operation.previous:
                yield (operation := operation.previous)
            block, operation = operation.block, operation.parent
            is_entry = any(region and region[0] is block for region in operation.regions)
            if operation.name != "fir.if" or not is_entry:
                yield operation

    def _find_stored_value(self, load: Operation) -> Value | None:
        """Returns the value that `load` reads, if one assignment of this iteration decides it."""
        writes = self._writes[self._loaded[load]]
        write = next((earlier for earlier in self._walk_back(load) if earlier in writes), None)
        if not write or write.name not in ("fir.store", "hlfir.assign"):
            return None
        stored = get_operand(write, "value" if write.name == "fir.store" else "source")
        return stored if stored.type == load.result.type else None

    def _compute_uniformity(self, value: Value) -> Uniformity:
        if loop := _get_loop_of_index(value):
            return self.get_uniformity(*get_control_values(loop))
        producer = value.producer
        if not producer:
            return Uniformity.VARYING
        if producer in self._loaded:
            if self._loaded[producer] in self._constants:
                return self._constants[self._loaded[producer]]
            stored = self._find_stored_value(producer)
            return self.get_uniformity(stored) if stored else Uniformity.VARYING
        if _is_exact(producer):
            return self.get_uniformity(*producer.operands)
        if producer.name.startswith(_PURE_PREFIXES):
            return min(self.get_uniformity(*producer.operands), Uniformity.UNIFORM)
        return Uniformity.VARYING

    def get_uniformity(self, *values: Value) -> Uniformity:
        """Returns the lowest uniformity among `values`."""
        for value in values:
            if value not in self._uniformities:
                self._uniformities[value] = self._compute_uniformity(value)
        return min(map(self._uniformities.__getitem__, values), default=Uniformity.KNOWN_TO_HOST)

    def compute_on_host(
        self, build: FirBuilder, value: Value, indices: dict[Operation, Value]
    ) -> Value:
        """Builds host code for `value`, which is KNOWN_TO_HOST.

        `indices` has the host's index for each inner loop that contains the value.
        """
        if loop := _get_loop_of_index(value):
            return build.convert(indices[loop], value.type)
        producer = value.producer
        assert producer
        if producer not in self._loaded:
            inputs = [self.compute_on_host(build, input_, indices) for input_ in producer.operands]
            return build.insert_operation(producer.clone_with_operands(inputs)).result
        if self._loaded[producer] in self._constants:
            return build.convert(build.load(self._loaded[producer].address), value.type)
        stored = self._find_stored_value(producer)
        assert stored
        return self.compute_on_host(build, stored, indices)
