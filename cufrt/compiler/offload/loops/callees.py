"""Computes the effect of a call on each argument, from the callee's body or else from INTENT."""

from collections.abc import Callable

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.loops.accesses import Effect, combine_effects, find_accesses
from cufrt.compiler.offload.loops.flow import Flow

DummyAttributes = Callable[[str, str], list[set[str]] | None]
"""Maps the names of a module and a procedure to the attributes of its dummies, if known."""


class Callees:
    def __init__(self, module: Module, dummy_attributes: DummyAttributes) -> None:
        self._module, self._dummy_attributes = module, dummy_attributes
        self._effects: dict[tuple[str, int], Effect] = {}

    def get_effect(self, call: Operation, index: int) -> Effect:
        key = call.callee, index
        if key not in self._effects:
            self._effects[key] = Effect.UPDATES  # the result for a recursive call
            callee = self._module.symbols.get(call.callee)
            if callee and callee.has_body and len(callee.entry.arguments) == len(call.operands):
                self._effects[key] = self._analyze_body(callee, index)
            elif callee and not fortran.is_runtime_call(call):
                self._effects[key] = self._analyze_interface(call, index)
        return self._effects[key]

    def _analyze_body(self, callee: Operation, index: int) -> Effect:
        dummy, flow = callee.entry.arguments[index], Flow()
        accesses = find_accesses(dummy, self.get_effect)
        flow.add_variable(dummy, dummy.parsed_type.target, accesses)
        summary, everything = flow.summarize_region(callee.regions[0]), flow.get_bits(dummy)
        # Only a TARGET's address may outlast the call, and the caller looks at that itself.
        effect = combine_effects(accesses) & ~(Effect.READS | Effect.OVERWRITES | Effect.ESCAPES)
        if summary.exposed and Effect.READS in combine_effects(accesses):
            effect |= Effect.READS
        if summary.overwritten & everything == everything and Effect.MAY_WRITE in effect:
            effect |= Effect.OVERWRITES
        return effect

    def _analyze_interface(self, call: Operation, index: int) -> Effect:
        dummies = self._dummy_attributes(*names.parse_procedure_symbol(call.callee))
        if not dummies or len(dummies) != len(call.operands):
            return Effect.UPDATES
        has_parts = call.operands[index].parsed_type.target.has_descriptors
        if dummies[index] & {"intent(in)", "value"}:
            return Effect.READS | Effect.FOLLOWS_POINTER if has_parts else Effect.READS
        return (
            Effect.WRITES if "intent(out)" in dummies[index] and not has_parts else Effect.UPDATES
        )
