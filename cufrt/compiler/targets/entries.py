"""The parts of a kernel's entry that both targets share."""

from cufrt._core import lib
from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Value
from cufrt.compiler.offload.procedures import Procedure


def get_parameter_types(kernel: Procedure) -> list[str]:
    """Returns the type of each scalar parameter of `kernel`, and an untyped address for the
    others."""
    return [dummy.type.text if dummy.type.is_simple else POINTER for dummy in kernel.dummies]


def get_parameter_bytes(kernel: Procedure) -> list[int]:
    sizes = [(dummy.type.nbytes or 0) if dummy.type.is_simple else 8 for dummy in kernel.dummies]
    return [kernel.descriptor_bytes.get(index, nbytes) for index, nbytes in enumerate(sizes)]


def find_array_descriptors(kernel: Procedure) -> dict[int, int]:
    """Returns the element size of each array whose descriptor goes by value, by its index."""
    arrays = {index: kernel.dummies[index].type for index in kernel.descriptor_bytes}
    return {
        index: nbytes
        for index, type_ in arrays.items()
        if type_.rank > 0 and type_.target.kind == "box" and (nbytes := type_.element.nbytes)
    }


def copy_descriptor(build: FirBuilder, descriptor: Value, nbytes: int) -> Value:
    """Returns a local copy, which no store can alias, so that its fields stay in registers."""
    copy = build.alloca(types.format_array("i64", nbytes // 8))
    build.copy_bytes(copy, descriptor, build.constant(nbytes, "i64"))
    return build.convert(copy, POINTER)


def replace_absent_with_null(
    build: FirBuilder, kernel: Procedure, parameters: list[Value]
) -> list[Value]:
    """Replaces each absent by-value descriptor in `parameters` with null, since it has an
    address."""
    passed = list(parameters)
    for index in kernel.descriptor_bytes:
        if names.OPTIONAL_DUMMY in kernel.dummies[index].attributes:
            version = build.load(
                build.element_address(passed[index], lib.DESCRIPTOR_VERSION_AT // 4, "i32")
            )
            is_absent = build.compare("eq", version, build.constant(0))
            passed[index] = build.select(is_absent, build.null(), passed[index])
    return passed


def call_body(build: FirBuilder, body: str, parameters: list[Value], indices: list[Value]) -> None:
    """Calls `body`, passing each descriptor as its address, which it becomes after lowering
    anyway."""
    build.add_operation(
        "fir.call", [*parameters, *indices], callee=syntax.format_symbol_reference(body)
    )
