"""Links objects into a program or a library."""

from pathlib import Path

from cufrt.compiler.driver import link_flags
from cufrt.compiler.driver.mpi import get_mpi_link_flags
from cufrt.compiler.flang.diagnostics import ToolError
from cufrt.compiler.flang.toolchain import run_tool, show_warnings
from cufrt.compiler.offload.names import CHECKED_VERSION_PREFIX, DEVICE_VERSION_PREFIX
from cufrt.compiler.openmp import toolchain as openmp
from cufrt.compiler.settings import Settings
from cufrt.compiler.targets.nvptx.link import add_gpu_image
from cufrt.errors import BuildError

_MAX_ERROR_LINES = 30


def _explain_link_error(error: ToolError, settings: Settings) -> BuildError:
    lines = [line for line in error.diagnostics.splitlines() if "linker command failed" not in line]
    lines = [line for line in lines if CHECKED_VERSION_PREFIX not in line]  # duplicate errors
    text = "\n".join(lines[:_MAX_ERROR_LINES]).replace(DEVICE_VERSION_PREFIX, "device procedure ")
    message = f"linking failed:\n{text}"
    undefined_prefix = "undefined reference to `"
    if f"{undefined_prefix}main'" in message:
        message += "\nNone of the inputs has a main program."
    if any(f"{undefined_prefix}{prefix}" in message for prefix in ("cuda", "__cuda", "__nv_")):
        if settings.for_gpu:
            message += (
                "\nThat needs libcudart: install cufrt's extra cuda13 or cuda12, or set CUDA_HOME."
            )
        else:
            message += "\nThe simulated device does not have that CUDA function."
    return BuildError(message)


def _get_offload_flags(settings: Settings) -> list[str]:
    if reason := openmp.find_unsupported_reason(settings):
        raise BuildError(reason)
    return openmp.get_link_flags()


def _run_linker(command: list[str | Path], has_regions: bool, settings: Settings) -> None:
    warn = show_warnings if settings.flags.verbose else None
    if not has_regions:
        try:
            run_tool(command, warn=warn)
            return
        except ToolError as error:
            # Only the linker can tell that an object in a library has target regions.
            if not openmp.is_runtime_missing(error.diagnostics):
                raise
    run_tool([*command, *_get_offload_flags(settings)], warn=warn)


def link_objects(objects: dict[Path, Path], output: Path, settings: Settings) -> None:
    """`objects` maps each source among the inputs to its object file."""
    flags = settings.flags
    inputs = [
        objects.get(item, item) if isinstance(item, Path) else item for item in flags.link_order
    ]
    uses_mpi = has_regions = False
    for contents in (path.read_bytes() for path in inputs if isinstance(path, Path)):
        uses_mpi |= b"\0mpi_" in contents
        has_regions |= openmp.has_regions(contents)
    uses_mpi |= any(str(item).startswith("-lmpi") for item in inputs)
    command: list[str | Path] = [settings.toolchain.flang, *(["-v"] if flags.verbose else [])]
    if uses_mpi and not settings.for_gpu:
        command += link_flags.get_mpi_shim_flags()
    command += inputs
    command += [flag for flag in flags.compile if flag.startswith(("-fopenmp", "-fsanitize"))]
    if uses_mpi:
        command += get_mpi_link_flags()
    command += [*link_flags.get_link_flags(with_flang_runtime=False), "-o", output]
    if settings.for_gpu:
        command += link_flags.get_cudart_link_flags()
    command.append(f"-Wl,-rpath,{settings.toolchain.flang.parent.parent / 'lib'}")  # for OpenMP
    try:
        _run_linker(command, has_regions, settings)
        if image := add_gpu_image(output, settings):
            run_tool([*command, image])
    except ToolError as error:
        raise _explain_link_error(error, settings) from None
