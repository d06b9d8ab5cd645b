"""The table that tells a launch what each kernel can reach. Its nodes are the core's `Field`."""

from typing import Any

from cufrt._core import ffi, lib
from cufrt.compiler.flang import names
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.names import is_outlined
from cufrt.compiler.offload.procedures import DeviceCode, Procedure

Field = Any
_MAX_OBJECTS = 1 << 30


class CheckTable:
    def __init__(self, code: DeviceCode) -> None:
        self.code = code
        self._fields: list[Field] = []
        self._offsets = {"": 0}
        self._names_end = 1
        self.roots = {symbol: self._add_procedure(p) for symbol, p in code.procedures.items()}

    @property
    def names(self) -> str:
        return "\0".join(self._offsets)

    @property
    def numbers(self) -> list[int]:
        return [n for field in self._fields for n in memoryview(ffi.buffer(field)).cast("i")]

    def _intern_name(self, text: str) -> int:
        if text not in self._offsets:
            self._offsets[text] = self._names_end
            self._names_end += len(text) + 1
        return self._offsets[text]

    def _create_field(self, kind: int, name: str = "", symbol: str = "", **numbers: int) -> Field:
        return ffi.new(
            "Field *",
            {
                "kind": kind,
                "name": self._intern_name(name),
                "symbol": self._intern_name(symbol),
                **numbers,
            },
        )

    def _attach_children(self, parent: Field, children: list[Field]) -> None:
        parent.first_child, parent.children = len(self._fields), len(children)
        self._fields += children

    def _create_typed_field(
        self, kind: int, name: str, type_: Type, symbol: str = "", offset: int = 0
    ) -> Field:
        count = 0 if type_.is_box else min(type_.count or 1, _MAX_OBJECTS)
        return self._create_field(
            kind, name, symbol, offset=offset, count=count, stride=type_.element.nbytes or 0
        )

    def _create_parameter_fields(self, kernel: Procedure) -> list[tuple[Field, Type]]:
        found = []
        for index, dummy in enumerate(kernel.dummies):
            stored = dummy.type.target
            if dummy.type.is_address or stored.is_box:
                name = syntax.unquote_string(dummy.attributes.get(names.DUMMY_NAME, '""'))
                kind = lib.FIELD_DESCRIPTOR if stored.is_box else lib.FIELD_DATA
                field = self._create_typed_field(
                    kind, name or f"argument {index + 1}", stored, offset=index
                )
                if index in kernel.unused_dummies:
                    field.flags |= lib.MAY_BE_UNUSED
                if index in kernel.changed_descriptors:
                    field.flags |= lib.MAY_BE_CHANGED
                if stored.is_box and dummy.type.is_address:
                    field.flags |= lib.IS_VARIABLE
                if index in kernel.specialized_descriptors:
                    field.flags |= lib.IS_SPECIALIZED
                if index in kernel.read_only_arrays:
                    field.flags |= lib.IS_READ_ONLY
                field.value_bytes = kernel.descriptor_bytes.get(index, 0)
                found.append((field, stored))
        return found

    def _add_procedure(self, procedure: Procedure) -> int:
        reachable, self._any_may_be_used = self.code.find_reachable(procedure)
        self._used = {pair for callee in reachable for pair in callee.components}
        self._records: dict[str, Field] = {}
        typed = self._create_parameter_fields(procedure) if procedure.is_kernel else []
        for symbol in sorted(procedure.variables):
            type_ = self.code.variables[symbol].type
            field = self._create_typed_field(
                lib.FIELD_VARIABLE, names.get_source_name(symbol), type_, symbol
            )
            if symbol in procedure.changed_variables:
                field.flags |= lib.MAY_BE_CHANGED
            typed.append((field, type_))
        calls = [
            self._create_field(lib.FIELD_CALL, symbol=symbol) for symbol in sorted(procedure.calls)
        ]
        root = self._create_field(lib.FIELD_PROCEDURE, procedure.title, procedure.symbol)
        root.count, root.offset = len(procedure.dummies), self._intern_name(procedure.signature)
        if is_outlined(procedure.symbol):
            root.flags |= lib.IS_OUTLINED
        if procedure.has_coverage_flag:
            root.flags |= lib.HAS_COVERAGE_FLAG
        if procedure.uses_heap:
            root.flags |= lib.USES_HEAP
        self._attach_children(root, [field for field, _ in typed] + calls)
        for field, type_ in typed:
            self._add_components(field, type_.element)
        self._fields.append(root)
        return len(self._fields) - 1

    def _add_components(self, parent: Field, record: Type) -> None:
        """Adds only the components that the code can access: an unused host array is not an
        error."""
        if record.name in self._records:
            known = self._records[record.name]
            parent.first_child, parent.children = known.first_child, known.children
            return
        children: list[tuple[Field, Type]] = []
        for (name, type_), offset in zip(record.components, record.compute_offsets(), strict=False):
            used = (record.name, name) in self._used
            if (used or self._any_may_be_used) and type_.has_descriptors:
                kind = lib.FIELD_DESCRIPTOR if type_.is_box else lib.FIELD_RECORD
                children.append((self._create_typed_field(kind, name, type_, offset=offset), type_))
                children[-1][0].flags = 0 if used else lib.MAY_BE_UNUSED
        if children:
            self._attach_children(parent, [field for field, _ in children])
            self._records[record.name] = parent
            for field, type_ in children:
                self._add_components(field, type_.element)
