"""Lets flang use an MPI that was built for another Fortran compiler, as distributions' are."""

import re
import shlex
import shutil
from functools import cache
from pathlib import Path

from cufrt.compiler.flang.module_files import is_flang_module_file, read_module_file
from cufrt.compiler.flang.toolchain import Toolchain, run_tool
from cufrt.compiler.module_cache import get_cached_directory
from cufrt.compiler.source.statements import tokenize_statement
from cufrt.errors import CufrtError

_C_FUNCTION = re.compile(r"\bint\s+(MPI_[A-Z][a-z0-9_]+)\s*\(")
_WRAPPER_FLAGS = "wrapper-flags"


def _get_cache_key(path: Path) -> str:
    return f"{path} {path.resolve()} {path.stat().st_mtime_ns}"


def _find_wrapper() -> Path | None:
    found = shutil.which("mpifort") or shutil.which("mpif90")
    return Path(found) if found else None


@cache
def _get_wrapper_flags() -> list[str]:
    """Returns the flags that `mpifort -show` prints. They are cached, since the command is slow."""
    wrapper = _find_wrapper()
    if not wrapper:
        return []

    def query_wrapper(directory: Path) -> None:
        (directory / _WRAPPER_FLAGS).write_text(run_tool([wrapper, "-show"]))

    try:
        directory = get_cached_directory("mpi-flags", _get_cache_key(wrapper), query_wrapper)
    except CufrtError:
        return []  # a broken MPI must not stop programs that use none
    return shlex.split((directory / _WRAPPER_FLAGS).read_text())[1:]


def get_mpi_link_flags() -> list[str]:
    return [flag for flag in _get_wrapper_flags() if flag.startswith(("-L", "-l", "-Wl,"))]


def _list_undeclared_subroutines(directories: list[Path], declared: str) -> list[str]:
    """Returns the functions of MPI's C header that are not in `declared`, the declarations of
    mpif.h. An ONLY list may name them."""
    headers = [directory / name for directory in directories for name in ("mpi.h", "mpi_proto.h")]
    text = "".join(path.read_text(errors="replace") for path in headers if path.is_file())
    names = {name.lower() for name in _C_FUNCTION.findall(text)}
    return sorted(names - {token.text for token in tokenize_statement(declared)})


@cache
def _build_mpi_module(header: Path, toolchain: Toolchain) -> Path:
    """Returns a directory with an `mpi` module compiled from `header`, which is mpif.h."""

    def compile_into(directory: Path) -> None:
        # Open MPI's MPI_SIZEOF needs 16-byte reals, which not every flang has.
        text = header.read_bytes().replace(b"include 'mpif-sizeof.h'", b"")
        (directory / "mpif.h").write_bytes(text)
        source, lines = directory / "mpi.f90", ["module mpi", "include 'mpif.h'"]
        source.write_text("\n".join([*lines, "end module\n"]))
        toolchain.check_syntax(source, f"-I{header.parent}")
        declared = read_module_file("mpi", [directory]) or ""
        directories = [header.parent, header.resolve().parent]
        lines += [
            f"external {name}" for name in _list_undeclared_subroutines(directories, declared)
        ]
        source.write_text("\n".join([*lines, "end module\n"]))
        toolchain.check_syntax(source, f"-I{header.parent}")

    return get_cached_directory("mpi", f"{toolchain} {_get_cache_key(header)}", compile_into)


def add_mpi_directories(user_directories: list[Path], toolchain: Toolchain) -> list[Path]:
    """Appends MPI's directories to `user_directories`, and puts cufrt's `mpi` module before one
    from another compiler."""
    installed = [Path(flag[2:]) for flag in _get_wrapper_flags() if flag.startswith("-I")]
    directories = [
        *user_directories,
        *(directory for directory in installed if directory not in user_directories),
    ]
    header_directories = [
        directory for directory in directories if (directory / "mpif.h").is_file()
    ]
    module_directories = [
        directory for directory in directories if (directory / "mpi.mod").is_file()
    ]
    if not header_directories or (
        module_directories and is_flang_module_file(module_directories[0] / "mpi.mod")
    ):
        return directories
    try:
        module_directory = _build_mpi_module(header_directories[0] / "mpif.h", toolchain)
    except CufrtError:
        return directories
    first = min(map(directories.index, [header_directories[0], *module_directories[:1]]))
    return [*directories[:first], module_directory, *directories[first:]]
