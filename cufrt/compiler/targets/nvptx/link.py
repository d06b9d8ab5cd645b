"""Links the device code of all of a program's objects into one PTX image."""

import subprocess
from pathlib import Path

from cufrt.compiler.cuda_files import find_cuda_file
from cufrt.compiler.flang.diagnostics import ToolError
from cufrt.compiler.flang.toolchain import run_tool
from cufrt.compiler.offload.names import DEVICE_VERSION_PREFIX
from cufrt.compiler.settings import Settings
from cufrt.compiler.targets.nvptx.device_ir import PROVIDED_BY_THE_DRIVER, TRIPLE, load_prelude
from cufrt.compiler.targets.nvptx.fat_binary import (
    MAX_CUBIN_ARCHITECTURE,
    WRAPPER_MAGIC,
    get_architecture,
    pack_fat_binary,
)
from cufrt.errors import BuildError, CufrtError

SECTION = ".cufrt_device"
GPU_IMAGE = "cufrt_gpu_image"
LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
_IMAGE_SOURCE = Path(__file__).with_name("image.s")
_UNKNOWN_TO_PTXAS = ("not defined for option 'gpu-name'", "Unsupported .version")


def _extract_device_parts(program: Path, settings: Settings) -> list[str]:
    if SECTION.encode() not in program.read_bytes():
        return []
    section = settings.work_directory / "device.section"
    objcopy = settings.toolchain.find_tool("llvm-objcopy")
    run_tool([objcopy, f"--dump-section={SECTION}={section}", program, "/dev/null"])
    return [part.decode() for part in section.read_bytes().split(b"\0") if part]


def _parse_header(part: str) -> list[str]:
    """Returns the architecture of `part`, then the kernels and variables that the host
    registers."""
    return part.partition("\n")[0].split()[1:]


def _link_and_optimize(
    parts: list[str], exported: list[str], target: str, settings: Settings
) -> str:
    find_tool, files = settings.toolchain.find_tool, []
    for number, part in enumerate([*parts, load_prelude()]):
        files.append(settings.work_directory / f"device-{number}.ll")
        files[-1].write_text(part)
    linked = run_tool([find_tool("llvm-link"), "-S", "--suppress-warnings", *files])
    if "@__nv_" in linked:
        libdevice = find_cuda_file(LIBDEVICE)
        if not libdevice:
            raise CufrtError(
                "these kernels call maths functions, which need NVIDIA's libdevice: "
                "install cufrt's extra cuda13 or cuda12, or set CUDA_HOME"
            )
        linked = run_tool(
            [find_tool("llvm-link"), "-S", "--suppress-warnings", "--only-needed", "-", libdevice],
            linked,
        )
    exports_file = settings.work_directory / "device.exports"
    exports_file.write_text("\n".join(exported))
    options = [
        f"-mtriple={TRIPLE}",
        f"-mcpu={target}",
        f"-internalize-public-api-file={exports_file}",
    ]
    return run_tool([find_tool("opt"), "-S", *options, "-passes=internalize,default<O3>"], linked)


def link_ptx(parts: list[str], settings: Settings) -> tuple[str, str]:
    """Returns the PTX and its architecture."""
    headers = list(map(_parse_header, parts))
    targets = sorted({header[0] for header in headers})
    if len(targets) > 1:
        raise BuildError(f"the objects were built for different targets: {', '.join(targets)}")
    try:
        llvm_ir = _link_and_optimize(
            parts, [name for header in headers for name in header[1:]], targets[0], settings
        )
        ptx = run_tool([settings.toolchain.find_tool("llc"), "-O3", f"-mcpu={targets[0]}"], llvm_ir)
    except ToolError as error:
        raise BuildError(f"cannot make GPU code: {error}") from None
    for line in ptx.splitlines():
        name = (
            line.split()[-1].rstrip("(;")
            if line.startswith((".extern .func", ".extern .global"))
            else ""
        )
        if name and name not in PROVIDED_BY_THE_DRIVER:
            raise BuildError(
                f"device code uses {name.removeprefix(DEVICE_VERSION_PREFIX)}, "
                "which no object defines for a GPU"
            )
    return ptx, targets[0]


def _pack_with_cubin(ptx: str, target: str, settings: Settings) -> tuple[bytes, int] | None:
    """Returns a fat binary with a cubin beside `ptx`, and the oldest driver version that loads it.

    Returns None where `ptxas` is not installed, or does not know `target`.
    """
    ptxas = find_cuda_file("bin/ptxas")
    if not ptxas:
        return None
    source, cubin = settings.work_directory / "device.ptx", settings.work_directory / "device.cubin"
    source.write_text(ptx)
    try:
        run_tool([ptxas, f"-arch={target}", source, "-o", cubin])
    except ToolError as error:
        if any(text in error.diagnostics for text in _UNKNOWN_TO_PTXAS):
            return None
        raise BuildError(f"NVIDIA's ptxas rejects the GPU code:\n{error.diagnostics}") from None
    release = run_tool([ptxas, "--version"]).partition("release ")[2]
    min_driver_version = 1000 * int(release.partition(".")[0])
    if get_architecture(target) <= MAX_CUBIN_ARCHITECTURE:
        return pack_fat_binary(ptx, target, cubin.read_bytes()), min_driver_version
    packer, packed = ptxas.with_name("fatbinary"), settings.work_directory / "device.fatbin"
    if not packer.exists():
        return None
    images = [
        f"--image3=kind={kind},sm={target.removeprefix('sm_')},file={path.name}"
        for kind, path in (("elf", cubin), ("ptx", source))
    ]
    run_tool(
        [packer, "-64", "--compress=false", "--create", packed, *images],
        cwd=settings.work_directory,
    )
    return packed.read_bytes(), min_driver_version


def check_architecture(settings: Settings) -> None:
    command = [str(settings.toolchain.find_tool("llc")), f"-mtriple={TRIPLE}", "-mcpu=help"]
    if (
        settings.target
        not in subprocess.run(command, input="", capture_output=True, text=True).stderr.split()
    ):
        raise CufrtError(f"this LLVM does not know the architecture {settings.target}")


def add_gpu_image(program: Path, settings: Settings) -> Path | None:
    """Returns an object that defines the image for `program`; None if it has no GPU code."""
    parts = _extract_device_parts(program, settings)
    if not any(len(_parse_header(part)) > 1 for part in parts):  # no kernels or variables
        return None
    ptx, target = link_ptx(parts, settings)
    portable_image = pack_fat_binary(ptx, target)
    image, min_driver_version = _pack_with_cubin(ptx, target, settings) or (portable_image, 0)
    (settings.work_directory / "image.fatbin").write_bytes(image)
    (settings.work_directory / "portable.fatbin").write_bytes(
        portable_image if min_driver_version else b""
    )
    output = settings.work_directory / "image.o"
    constants = {"WRAPPER_MAGIC": WRAPPER_MAGIC, "MIN_DRIVER_VERSION": min_driver_version}
    assembler = settings.toolchain.find_tool("llvm-mc")
    definitions = [f"--defsym={name}={value}" for name, value in constants.items()]
    run_tool(
        [assembler, "-filetype=obj", *definitions, _IMAGE_SOURCE, "-o", output],
        cwd=settings.work_directory,
    )
    return output
