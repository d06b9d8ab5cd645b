"""Builds the emulator's shared library, and caches it by a hash of its sources."""

import hashlib
import subprocess
import sys
from functools import cache
from pathlib import Path

from emulator.cache import populate_once

SONAME = "libcudart.so.13"
# The same library without the soname, so a process can load it and still find NVIDIA's by name.
UNNAMED_LIBRARY = "libemulator.so"

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
_CACHE_DIRECTORY = _PACKAGE_DIRECTORY.parent.parent / "build" / "emulator"
_SOURCE_DIRECTORIES = ("device", "prelude", "ptx", "runtime", "translator")


def find_nvidia_directory() -> Path:
    """Returns the directory in which pip installs CUDA 13's headers and tools."""
    for entry in sys.path:
        directory = Path(entry, "nvidia", "cu13")
        if (directory / "include" / "cuda_runtime_api.h").exists():
            return directory
    raise FileNotFoundError("the emulator needs NVIDIA's headers: run `scripts/setup test`")


def _hash_sources() -> str:
    """Hashes the sources, including the translator's, whose output is cached with the library."""
    files = [
        path for name in _SOURCE_DIRECTORIES for path in (_PACKAGE_DIRECTORY / name).rglob("*")
    ]
    sources = [path for path in files if path.suffix in (".c", ".h", ".map", ".py")]
    digest = hashlib.sha256(f"{_PACKAGE_DIRECTORY} {sys.prefix}".encode())
    for path in [
        *sorted(sources),
        Path(__file__),
        find_nvidia_directory() / "include" / "driver_types.h",
    ]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _build_library(directory: Path) -> None:
    objects = directory / "objects"
    sources = sorted(
        [*_PACKAGE_DIRECTORY.glob("device/*.c"), *_PACKAGE_DIRECTORY.glob("runtime/*.c")]
    )
    paths = {
        "PYTHON": sys.executable,
        "IMPORT_DIRECTORY": _PACKAGE_DIRECTORY.parent,
        "MODULE_CACHE": directory / "modules",
    }
    compile_command = [
        *("cc", "-c", "-O1", "-g", "-pipe", "-fPIC", "-Wall", "-Wextra", "-Werror"),
        *("-D_GNU_SOURCE", "-isystem", find_nvidia_directory() / "include"),
        *(f'-D{name}="{path}"' for name, path in paths.items()),
    ]
    objects.mkdir(exist_ok=True)
    subprocess.run([*compile_command, *sources], cwd=objects, check=True)
    # cufrt also exports CUDA's symbols; -Bsymbolic keeps it from intercepting internal calls.
    link_command = [
        *("cc", "-shared", *sorted(objects.iterdir()), "-lm", "-pthread"),
        "-Wl,-Bsymbolic,-z,defs",
        f"-Wl,--version-script={_PACKAGE_DIRECTORY / 'runtime' / 'exports.map'}",
    ]
    subprocess.run([*link_command, f"-Wl,-soname,{SONAME}", "-o", directory / SONAME], check=True)
    subprocess.run([*link_command, "-o", directory / UNNAMED_LIBRARY], check=True)


@cache
def get_library_directory() -> Path:
    directory = _CACHE_DIRECTORY / _hash_sources()
    populate_once(directory, lambda: _build_library(directory))
    return directory
