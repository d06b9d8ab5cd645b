"""Compiles a file's target regions a second time, for the image that the offload runtime loads."""

from pathlib import Path

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import get_operand, get_operand_groups
from cufrt.compiler.flang.toolchain import run_tool
from cufrt.compiler.flang.workarounds.openmp import forward_chunk_sizes
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.openmp.toolchain import TRIPLE
from cufrt.compiler.placement.mappings import find_component_uses
from cufrt.compiler.unit import Unit
from cufrt.errors import UnsupportedError


def _drop_cuda_operations(module: Module) -> None:
    """Removes the `cuf` operations of the host code, which flang compiles here and then
    discards."""
    for operation in reversed(module.walk_operations()):
        if not operation.name.startswith("cuf."):
            continue
        if any(outer.name == "omp.target" for outer in operation.walk_ancestors()):
            raise UnsupportedError(operation.location, "a target region cannot use CUDA Fortran")
        build = FirBuilder.create_above(module, operation)
        if operation.name == "cuf.alloc":
            stored = operation.get_type_attribute("in_type").text
            operation.replace_with(build.alloca(stored, **get_operand_groups(operation)))
        else:
            operation.replace_with(*(build.null(result.type) for result in operation.results))


def _find_device_code(module: Module) -> list[Operation]:
    """Returns the target regions, and the procedures that they may call."""
    return [
        code
        for function in module.list_functions()
        for code in function.walk_operations("omp.target") or [function]
    ]


def _check_components(module: Module) -> None:
    """Checks at run time that each component in use is mapped. The device shares the host's
    addresses, so a read through a host pointer would succeed."""
    for code in _find_device_code(module):
        for load in find_component_uses(code):
            build, descriptor = FirBuilder.create_above(module, load), get_operand(load, "address")
            name = build.string_constant(fortran.get_variable_name(descriptor))
            arguments = [build.convert(descriptor, POINTER), name, *build.build_file_and_line()]
            build.call("cufrt_omp_check_component", arguments)


def compile_image(unit: Unit, host_ir: Path) -> Path:
    """Returns the image to embed. The host's code gives the regions their names and numbers."""
    assert unit.front_end
    settings, toolchain = unit.settings, unit.settings.toolchain
    bitcode, source, code, image = (
        host_ir.with_suffix(suffix) for suffix in (".bc", ".omp.fir", ".omp.o", ".omp.image")
    )
    run_tool([toolchain.find_tool("llvm-as"), host_ir, "-o", bitcode])
    options = ["-fopenmp-is-target-device", "-fopenmp-host-ir-file-path", str(bitcode)]
    module = Module(unit.front_end(options))
    _drop_cuda_operations(module)
    _check_components(module)
    forward_chunk_sizes(module)

    def compile_regions(text: str) -> str:
        source.write_text(text, errors="surrogateescape")
        toolchain.compile_ir(
            source, [*settings.frontend_options, *options, settings.optimization_level], code
        )
        return ""

    unit.run_tool_on_module(module, compile_regions)
    # The tool splits this option at commas, so it must not contain the scratch directory.
    contents = f"--image=file={code.name},triple={TRIPLE},arch=generic,kind=openmp"
    run_tool([toolchain.find_tool("llvm-offload-binary"), contents, "-o", image], cwd=code.parent)
    return image
