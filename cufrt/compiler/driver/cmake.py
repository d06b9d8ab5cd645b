"""The toolchain file under which a CMake project takes its branch for NVIDIA's compiler."""

import shutil
import sysconfig
from pathlib import Path

from cufrt.compiler.module_cache import get_cached_directory
from cufrt.errors import CufrtError

_NAME = "cufrt-toolchain.cmake"
_TEXT = """# Made by `cufrt config --cmake-toolchain`.
set(CMAKE_Fortran_COMPILER [==[{compiler}]==])

# Projects turn CUDA Fortran on by this identity, and CMake chooses its flags by it.
set(CMAKE_Fortran_COMPILER_ID_RUN TRUE)
set(CMAKE_Fortran_COMPILER_ID NVHPC)
set(CMAKE_Fortran_COMPILER_VERSION 25.1.0)
set(CMAKE_Fortran_PLATFORM_ID Linux)
"""


def generate_toolchain_file() -> Path:
    """Returns the file's path. It is generated, since it names this installation's `cufrt-fc`."""
    compiler = shutil.which("cufrt-fc", path=sysconfig.get_path("scripts")) or shutil.which(
        "cufrt-fc"
    )
    if not compiler:
        raise CufrtError("cufrt-fc is not installed: install cufrt with pip, or put it on the PATH")
    text = _TEXT.format(compiler=Path(compiler).absolute())

    def write_into(directory: Path) -> None:
        (directory / _NAME).write_text(text)

    return get_cached_directory("cmake", text, write_into) / _NAME
