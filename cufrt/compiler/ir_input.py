"""Reads FIR and HLFIR files in the style of flang's lit tests, and prepares them for lowering."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cufrt.compiler.flang import fortran, passes
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.diagnostics import STANDARD_INPUT, ToolError
from cufrt.compiler.flang.operands import change_operands
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.module import Module
from cufrt.compiler.settings import Settings
from cufrt.compiler.unit import Unit
from cufrt.errors import BuildError
from cufrt.paths import format_display_path

_SPLIT = re.compile(r"(?m)^[ \t]*// -----[ \t]*(?:\n|\Z)")
_CODE = re.compile(r"(?m)^[ \t]*[^\s/]")
_TARGET = {
    "llvm.target_triple": '"x86_64-unknown-linux-gnu"',
    "llvm.data_layout": '"e-m:e-p270:32:32-p271:32:32-p272:64:64-'
    'i64:64-i128:128-f80:128-n8:16:32:64-S128"',
    "dlti.dl_spec": "#dlti.dl_spec<i64 = dense<64> : vector<2xi64>, i128 = dense<128> : "
    "vector<2xi64>, f80 = dense<128> : vector<2xi64>>",
}


class Chunk(NamedTuple):
    first_line: int
    text: str


def read_chunks(source: Path) -> Iterator[Chunk]:
    """Yields the chunks between `// -----` markers that contain more than comments."""
    text, start, line = source.read_text(encoding="utf-8-sig", errors="replace"), 0, 1
    for end in [*(marker.end() for marker in _SPLIT.finditer(text)), len(text)]:
        if _CODE.search(chunk := text[start:end]):
            yield Chunk(line, chunk)
        start, line = end, line + chunk.count("\n")


def _drop_streams(module: Module) -> None:
    """Removes the stream of each launch, which flang cannot lower and no descriptor depends on."""
    for launch in module.walk_operations("cuf.kernel_launch"):
        change_operands(launch, stream=())
    for cast in module.walk_operations("cuf.stream_cast"):
        for launch in list(cast.result.users):
            if launch.name == "gpu.launch_func":
                change_operands(launch, after=())
        if not cast.result.users:
            cast.erase_from_parent()


def _mark_temporaries(module: Module) -> None:
    """Gives unnamed slots an empty name, as flang does. The array rule treats a slot without the
    attribute as cufrt's own."""
    for slot in module.walk_operations("fir.alloca"):
        slot.set_attribute("uniq_name", slot.get_attribute("uniq_name") or '""')


def read_chunk(chunk: Chunk, path: Path, settings: Settings) -> Unit:
    padded = "\n" * (chunk.first_line - 1) + chunk.text  # so that its lines keep their numbers
    try:
        text = settings.toolchain.run_fir_opt(padded, [])
    except ToolError as error:
        _, line, message = error.parse_first_error(is_user_input=True)
        raise BuildError(
            f"{format_display_path(str(path))}:{line or chunk.first_line}: flang "
            f"{settings.toolchain.version} fails at the step `read the IR`: {message}. If another "
            "flang wrote it, name that one in CUFRT_FLANG, or check its LLVM IR"
        ) from None
    unit = Unit(path, syntax.rename_source(text, STANDARD_INPUT, str(path.absolute())), settings)
    unit.is_ir_input = True
    for name, value in _TARGET.items():
        unit.host.root.set_attribute(name, unit.host.root.get_attribute(name) or value)
    _mark_temporaries(unit.host)
    if any(operation.name == "gpu.module" for operation in unit.host):
        _drop_streams(unit.host)
    return unit


def has_dialect(module: Module, prefix: str) -> bool:
    return any(
        op.has_body and any(inner.name.startswith(prefix) for inner in op.walk_operations())
        for op in module
    )


def keep_unused_descriptors(module: Module) -> None:
    """Stores each unused descriptor, as lit tests often have, since any pass would remove it."""
    if has_dialect(module, "hlfir.") or has_dialect(
        module, "fir.dummy_scope"
    ):  # flang's own output
        return
    for top in module:
        for operation in top.walk_operations("fir.load", *fortran.EMBOXES, *fortran.REBOXES):
            is_in_function = top.name != "fir.global" and operation.parent.name != "fir.global"
            if (
                is_in_function
                and not operation.result.users
                and operation.result.parsed_type.is_box
            ):
                build = FirBuilder.create_below(module, operation)
                build.store(operation.result, build.alloca(operation.result.type))


def get_lowering_passes(module: Module) -> list[str]:
    """Returns only the passes that code generation needs, so that a test's operations stay
    intact."""
    lowering = []
    if has_dialect(module, "cuf."):
        if not any(operation.name == "gpu.module" for operation in module):
            lowering += [passes.CREATE_DEVICE_GLOBALS, passes.CREATE_DEVICE_FUNCTIONS]
        lowering += passes.CUF_TO_RUNTIME_CALLS
    return [*lowering, *passes.UNSTRUCTURE, *passes.FINISH_FIR]
