"""Finds the variables that a region captures from the enclosing procedure."""

from dataclasses import dataclass, field

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import change_operands, get_operands
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.loops.accesses import (
    Access,
    CallEffect,
    Effect,
    Path,
    combine_effects,
    find_accesses,
    get_path_step,
)

_RECOMPUTED = (
    "arith.constant", "fir.shape", "fir.shape_shift", "fir.shift", "fir.slice", "fir.field_index",
    "fir.zero_bits", "fir.undefined", "fir.absent", "fir.dummy_scope", "fir.assumed_size_extent",
)  # fmt: skip


@dataclass(eq=False)
class Capture:
    """A variable, or a component of one, with the region's accesses to it."""

    address: Value
    """The host's value for the variable: an address or a descriptor."""
    declarations: list[Operation]
    """Those of any associate names, followed by the variable's own."""
    name: str
    accesses: list[Access] = field(default_factory=list)

    @property
    def type(self) -> Type:
        return self.address.parsed_type.target

    @property
    def effect(self) -> Effect:
        return combine_effects(self.accesses)

    def has_flag(self, *flags: str) -> bool:
        return any(fortran.has_flag(declare, *flags) for declare in self.declarations)

    @property
    def storage(self) -> Value:
        return fortran.get_storage(self.address)

    @property
    def path(self) -> Path:
        """The components from `storage` up to the first subscript or descriptor."""
        path: Path = ()
        for step in reversed(list(fortran.walk_view_chain(self.address))[:-1]):
            view = step.producer
            assert view
            if view.name == "hlfir.designate" and not fortran.get_view_base(view).parsed_type.rank:
                path += get_path_step(view)
            elif view.name not in (*fortran.ALIASES, *fortran.REDESCRIPTIONS):
                break
        return path

    @property
    def cuda_attribute(self) -> str | None:
        stated = (declare.get_enum("data_attr") for declare in self.declarations)
        return next(filter(None, stated), None) or fortran.get_cuda_attribute(self.address)

    @property
    def is_implicitly_managed(self) -> bool:
        """True for a host object that flang makes managed because it has CUDA components."""
        whole = self.declarations[-1].result if self.declarations else self.address
        is_managed = self.cuda_attribute in fortran.IN_MANAGED_MEMORY
        return is_managed and whole.parsed_type.element.has_allocatables


def _is_component(selection: Operation) -> bool:
    """True if `selection` only adds a fixed offset to a scalar's address."""
    return (
        selection.name == "hlfir.designate"
        and bool(get_path_step(selection))
        and not fortran.is_subscripted(selection)
        and not fortran.get_view_base(selection).parsed_type.rank
        and selection.result.parsed_type.is_address
        and all(_is_constant(value) for value in selection.operands[1:])
    )


def _is_constant(value: Value) -> bool:
    producer = value.match_producer(*_RECOMPUTED)
    return producer is not None and all(map(_is_constant, producer.operands))


class Region:
    """Rewrites a region so that it uses nothing from outside but captures and plain values."""

    def __init__(self, module: Module, operation: Operation) -> None:
        self.module, self.operation = module, operation
        self._inside = set(operation.walk_operations())
        self._host = FirBuilder.create_above(module, operation)
        self._start = FirBuilder(
            module, operation.entry, operation.entry.first, operation.location_text
        )
        self._copies: dict[Value, Value] = {}
        self._declared: dict[Value, Value] = {}
        """From each variable's storage to the name that the host knows it by."""

    def has_operation(self, operation: Operation) -> bool:
        return operation in self._inside

    def _is_outside(self, value: Value) -> bool:
        owner = value.producer or value.owner.parent
        return owner not in self._inside and (owner is not self.operation)

    def find_outside_values(self) -> list[Value]:
        used = (
            value for operation in self.operation.walk_operations() for value in operation.operands
        )
        return list(dict.fromkeys(filter(self._is_outside, used)))

    def find_users(self, value: Value) -> list[Operation]:
        return [user for user in dict.fromkeys(value.users) if user in self._inside]

    def _clone_on_host(self, value: Value) -> Value:
        producer = value.producer
        if self._is_outside(value) or not producer:
            return value
        return self._host.insert_operation(
            producer.clone_with_operands(list(map(self._clone_on_host, producer.operands)))
        ).result

    def _split_into_components(self, whole: Value) -> None:
        """Where the region names only components, each becomes a variable of its own."""
        users = self.find_users(whole)
        may_be_absent = any(
            fortran.has_flag(d, "optional") for d in fortran.find_declarations(whole)
        )
        if may_be_absent or not all(map(_is_component, users)):
            return
        parts: dict[Path, Value] = {}
        for user in users:
            step = get_path_step(user)
            if step not in parts:
                parts[step] = self._clone_on_host(user.result)
            user.replace_with(parts[step])
        for part in parts.values():
            self._split_into_components(part)

    def _is_device_global(self, address: Value) -> bool:
        variable = fortran.find_global(self.module, address)
        if not variable or variable.has_attribute("constant"):
            return variable is not None
        # A scalar may be a reduction's total, and an object may be the host's.
        stored = address.parsed_type.target
        return variable.get_enum("data_attr") not in (None, "pinned") and bool(stored.rank)

    def _is_device_scalar(self, address: Value) -> bool:
        variable = fortran.find_global(self.module, address) if self._is_outside(address) else None
        return variable is not None and variable.get_enum("data_attr") in ("device", "constant")

    def _is_recomputable(self, value: Value) -> bool:
        producer = value.producer
        if not producer:
            return False
        if producer.name == "fir.alloca":  # a temporary that flang put in the procedure's frame
            return all(map(self.has_operation, value.users))
        if producer.name in (*fortran.EMBOXES, *fortran.REBOXES):
            return fortran.get_view_base(producer).match_producer("hlfir.declare") is not None
        return producer.name in (*_RECOMPUTED, "hlfir.declare") or self._is_device_global(value)

    def _recompute_in_region(self, value: Value) -> Value:
        if value not in self._copies and self._is_recomputable(value):
            producer = value.producer
            assert producer
            inputs = list(map(self._recompute_in_region, producer.operands))
            if producer.name == "hlfir.declare" and self._is_device_scalar(inputs[0]):
                inputs[0] = producer.results[1]  # flang turns only this into the device's address
            copy = self._start.insert_operation(producer.clone_with_operands(inputs))
            if producer.name == "hlfir.declare":
                change_operands(copy, storage=())
                copy.set_attribute("storage_offset", None)
                fortran.clear_dummy_scope(copy)
                self._declared[fortran.get_view_base(producer)] = producer.result
            self._inside.add(copy)
            self._copies |= dict(zip(producer.results, copy.results, strict=True))
        return self._copies.get(value, value)

    def isolate_captures(self, call_effect: CallEffect) -> list[Capture]:
        for value in self.find_outside_values():
            if value.parsed_type.data.kind in ("type", "complex"):
                self._split_into_components(value)
        for value in self.find_outside_values():
            value.replace_with(self._recompute_in_region(value), self.find_users(value))
        captures = []
        for value in self.find_outside_values():
            if value.parsed_type.is_address or value.parsed_type.is_box:
                named = self._declared.get(value, value)
                accesses = find_accesses(value, call_effect, self.has_operation)
                declarations = fortran.find_declarations(named)
                captures.append(
                    Capture(value, declarations, fortran.get_variable_name(named), accesses)
                )
        return captures


def get_character_length(capture: Capture) -> list[Value]:
    """Returns the length of a scalar `capture` whose type has none; otherwise an empty list."""
    definition = capture.address.match_producer("hlfir.designate") or next(
        iter(capture.declarations), None
    )
    return get_operands(definition, "lengths") if definition and capture.type.nbytes is None else []
