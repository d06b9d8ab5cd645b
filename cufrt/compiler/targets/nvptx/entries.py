"""The entries of a kernel on a GPU: a general one, and for many kernels a specialized one.

`csrc/api/launch/specialization.h` states what the specialized entry assumes, and chooses one.
"""

from cufrt._core import lib
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload import names
from cufrt.compiler.offload.intrinsics import read_index
from cufrt.compiler.offload.procedures import Procedure
from cufrt.compiler.targets.entries import (
    call_body,
    copy_descriptor,
    find_array_descriptors,
    get_parameter_bytes,
    get_parameter_types,
    replace_absent_with_null,
)

MAX_SPECIALIZED_OPERATIONS = 4000
"""A longer body is compiled once. Its arithmetic outweighs its addressing."""

_WORD_BYTES = 8
_WORDS_PER_DIMENSION = 3


def get_base_parameters(kernel: Procedure) -> list[int]:
    """Returns the indices of the descriptors whose base address the specialized entry also takes.

    LLVM loads through the read-only cache only from a pointer that is itself a parameter.
    """
    return sorted(kernel.specialized_descriptors & kernel.read_only_arrays)


def _plan_specialization(module: Module, kernel: Procedure) -> None:
    arrays = set(find_array_descriptors(kernel))
    total_bytes = sum(max(nbytes, _WORD_BYTES) for nbytes in get_parameter_bytes(kernel))
    fits = total_bytes + _WORD_BYTES * len(arrays) <= lib.MAX_PARAMETER_BYTES
    body = module.symbols[names.get_device_version(kernel.symbol)]
    if (
        fits
        and (arrays or kernel.has_coverage_flag)
        and len(body.walk_operations()) <= MAX_SPECIALIZED_OPERATIONS
    ):
        kernel.is_specialized, kernel.specialized_descriptors = True, arrays
        body.set_attribute("passthrough", '["alwaysinline"]')


def _specialize_descriptor(
    build: FirBuilder, kernel: Procedure, index: int, descriptor: Value
) -> Value:
    """Returns a local copy of the descriptor, in which the optimizer can see the assumptions."""
    type_ = kernel.dummies[index].type
    copy = copy_descriptor(build, descriptor, kernel.descriptor_bytes[index])
    stride_index = lib.DESCRIPTOR_STRIDE_AT // _WORD_BYTES
    first_index = stride_index + 1 - _WORDS_PER_DIMENSION
    for word_index in range(first_index, first_index + _WORDS_PER_DIMENSION * type_.rank):
        word = build.element_address(copy, word_index, "i64")
        if word_index == stride_index:
            build.store(build.constant(type_.element.nbytes or 0, "i64"), word)
        else:
            build.store(build.convert(build.convert(build.load(word), "i32"), "i64"), word)
    return copy


def _add_entry(module: Module, kernel: Procedure, is_specialized: bool) -> None:
    bases = get_base_parameters(kernel) if is_specialized else []
    build = FirBuilder.create_function(
        module,
        names.get_entry_symbol(kernel.symbol, is_specialized),
        [*get_parameter_types(kernel), *[POINTER] * len(bases)],
        location=kernel.location.text,
    )
    count = len(kernel.dummies)
    parameters, base_addresses = build.block.arguments[:count], build.block.arguments[count:]
    for index in sorted(kernel.specialized_descriptors) if is_specialized else ():
        parameters[index] = _specialize_descriptor(build, kernel, index, parameters[index])
    for index, base in zip(bases, base_addresses, strict=True):
        pointer = build.convert(base, types.format_heap("i8"))
        build.store(pointer, build.element_address(parameters[index], 0, pointer.type))
    if kernel.has_coverage_flag:
        parameters[0] = build.constant(int(is_specialized))
    indices = [read_index(build, index_number) for index_number in range(lib.INDICES)]
    parameters = replace_absent_with_null(build, kernel, parameters)
    call_body(build, names.get_device_version(kernel.symbol), parameters, indices)
    build.add_operation("func.return")


def add_entries(module: Module, kernel: Procedure) -> None:
    _plan_specialization(module, kernel)
    _add_entry(module, kernel, is_specialized=False)
    if kernel.is_specialized:
        _add_entry(module, kernel, is_specialized=True)
