"""Device arrays that replace a host expression, and are downloaded only if the host reads them."""

from abc import ABC, abstractmethod

from cufrt._core import lib
from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, POINTER, FirBuilder
from cufrt.compiler.flang.workarounds.transfers import transfer_through_core
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.arrays.expressions import describe_operand, erase_with_inputs

_CONVERSION_STEPS = ("fir.convert", "fir.undefined", "fir.insert_value", "fir.extract_value",
                     "hlfir.apply", "hlfir.yield_element")  # fmt: skip


def _find_readers(expression: Value) -> list[Operation]:
    return [u for u in expression.users if u.name not in ("hlfir.destroy", "hlfir.shape_of")]


def _skip_conversion(expression: Value) -> Value:
    """Returns the expression that converts `expression` to another type; else `expression`."""
    readers = _find_readers(expression)
    if [reader.name for reader in readers] != ["hlfir.apply"]:
        return expression
    loop = readers[0].parent
    is_conversion = loop.name == "hlfir.elemental" and all(
        step.name in _CONVERSION_STEPS or step.name == "arith.constant" for step in loop.entry
    )
    return loop.result if is_conversion else expression


def _find_only_transfer(expression: Value) -> tuple[Operation, Operation] | None:
    """If `expression` is only assigned to device data, returns its association and the transfer."""
    users = _find_readers(expression)
    if [user.name for user in users] != ["hlfir.associate"]:
        return None
    readers = [user for result in users[0].results for user in result.users]
    transfers = [user for user in readers if user.name != "hlfir.end_associate"]
    is_only_use = [user.name for user in transfers] == ["cuf.data_transfer"]
    return (users[0], transfers[0]) if is_only_use else None


class DeviceValue(ABC):
    def __init__(self, module: Module) -> None:
        self._module = module

    @abstractmethod
    def load_descriptor(self, build: FirBuilder) -> Value: ...

    @abstractmethod
    def free_storage(self, build: FirBuilder) -> None: ...

    def _download_to_host(self, build: FirBuilder, expression_type: str) -> Value:
        """Frees this value, and returns an expression that owns a host copy of it."""
        source = self.load_descriptor(build)
        element, extents, lengths = source.parsed_type.element, build.read_extents(source), []
        if element.kind == "char" and element.nbytes is None:
            nbytes = build.add_value("fir.box_elesize", [source], "index")
            lengths = [build.arith("divsi", nbytes, build.index(element.alignment))]
        array_type = types.format_array(element.text, *[None] * len(extents))
        memory = build.allocmem(array_type, shape=extents, lengths=lengths)
        copy = build.declare(memory, extents, (), lengths)
        sides = [build.convert(side, ANY_DESCRIPTOR) for side in (copy, source)]
        build.call_with_site("cufrt_transfer", sides)
        self.free_storage(build)
        return build.add_value("hlfir.as_expr", [copy, build.constant(1, "i1")], expression_type)

    def replace_expression(self, producer: Operation, is_right_side: bool = False) -> None:
        """Gives the users of `producer` this value, and erases `producer`.

        The value stays on the device if it is assigned there. `is_right_side` says that it is all
        of the right side, so that any conversion of it is the assignment's own.
        """
        expression = producer.result
        if found := _find_only_transfer(
            _skip_conversion(expression) if is_right_side else expression
        ):
            association, transfer = found
            self.free_storage(FirBuilder.create_below(self._module, transfer))
            source = self.load_descriptor(FirBuilder.create_above(self._module, transfer))
            transfer_through_core(self._module, transfer, source)
            erase_with_inputs(association)
        else:
            build = FirBuilder.create_above(self._module, producer)
            expression.replace_with(self._download_to_host(build, expression.type))
        if producer.operands:  # otherwise it was erased with the association
            erase_with_inputs(producer)


class DeviceVariable(DeviceValue):
    """One of the program's own arrays, or a section of one."""

    def __init__(self, module: Module, call_site: Operation, variable: Value) -> None:
        super().__init__(module)
        self._descriptor = describe_operand(module, call_site, variable)

    def load_descriptor(self, build: FirBuilder) -> Value:
        return self._descriptor

    def free_storage(self, build: FirBuilder) -> None:
        pass


class DeviceTemporary(DeviceValue):
    """The core's `Temporary`, which a call at `call_site` fills."""

    def __init__(self, module: Module, call_site: Operation, element: Type, rank: int) -> None:
        super().__init__(module)
        self._type = types.format_box(types.format_array(element.text, *[None] * rank))
        frame = FirBuilder.create_in_frame(module, call_site)
        storage = frame.alloca(types.format_array("i64", lib.TEMPORARY_BYTES // 8))
        self.address = frame.convert(storage, POINTER)

    def load_descriptor(self, build: FirBuilder) -> Value:
        return build.load(build.convert(self.address, types.format_ref(self._type)))

    def free_storage(self, build: FirBuilder) -> None:
        build.call_with_site("cufrt_free_temporary", [self.address])
