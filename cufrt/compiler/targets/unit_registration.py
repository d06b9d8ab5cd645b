"""The start of the constructor that every compiled file has."""

from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import LlvmBuilder
from cufrt.compiler.ir.module import Module

CONSTRUCTOR = "cufrt_register"


def begin_constructor(host: Module, manifest: str, target: str | None) -> LlvmBuilder:
    """`target` is None for a file with no device code or data."""
    build = LlvmBuilder.create_procedure(host, CONSTRUCTOR)
    target_name = build.string_constant(target) if target else build.null()
    build.call("cufrt_register_unit", [build.string_constant(manifest), target_name])
    build.call(names.REGISTER_ALLOCATOR)
    return build
