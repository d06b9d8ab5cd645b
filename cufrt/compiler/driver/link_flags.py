"""The flags that build a program against cufrt."""

from cufrt._core import lib
from cufrt.compiler.cuda_files import find_cuda_file
from cufrt.compiler.flang import names
from cufrt.compiler.flang.toolchain import find_toolchain
from cufrt.errors import CufrtError
from cufrt.paths import get_native_directory

_WRAPPED_AND_CALLED = (names.ALLOCATABLE_DEALLOCATE, names.PROGRAM_START)


def get_compile_flags() -> list[str]:
    headers = [
        find_cuda_file("include/cuda_runtime_api.h"),
        find_cuda_file("include/crt/host_defines.h"),
    ]
    directories = [header.parents[depth] for depth, header in enumerate(headers) if header]
    return [
        f"-I{directory}"
        for directory in dict.fromkeys([get_native_directory() / "include", *directories])
    ]


def get_link_flags(*, with_flang_runtime: bool = True) -> list[str]:
    directory = get_native_directory() / "lib"
    flags = [f"-L{directory}", f"-Wl,-rpath,{directory}", "-Wl,--wrap=free", "-lcufrt"]
    try:
        runtime = find_toolchain().runtime_library
    except CufrtError:
        runtime = None  # the descriptor entry points work without it
    if runtime:
        wrapped = (*names.WRAPPED_BY_THE_CORE, "isatty")
        flags.append("-Wl," + ",".join(f"--wrap={symbol}" for symbol in wrapped))
        flags += [f"-Wl,--export-dynamic-symbol={symbol}" for symbol in _WRAPPED_AND_CALLED]
        # The library calls these, and a weak reference does not take them out of flang's archive.
        flags.append(
            "-Wl," + ",".join(f"--undefined={symbol}" for symbol in names.CALLED_BY_THE_CORE)
        )
        flags += [str(runtime), "-lm"] if with_flang_runtime else []
    return flags


def get_mpi_shim_flags() -> list[str]:
    """Returns the flags that make MPI CUDA-aware on the simulated device. Put them before MPI's."""
    shim = get_native_directory() / "lib" / "libcufrt_mpi.so"
    return ["-Wl,--allow-shlib-undefined", str(shim)]


def get_cudart_link_flags() -> list[str]:
    """Returns the flags for CUDA functions that cufrt does not wrap, and for objects from nvcc.

    A program that uses neither gets no dependency on these libraries.
    """
    driver = lib.cufrt_get_driver_version() // 1000
    versions = [version for version in (13, 12) if not driver or version <= driver]
    candidates = (
        f"{directory}/libcudart.so.{v}" for v in versions for directory in ("lib", "lib64")
    )
    cudart = next(filter(None, map(find_cuda_file, candidates)), None)
    if not cudart:
        return []
    return [
        "-Wl,--as-needed",
        str(cudart),
        "-l:libstdc++.so.6",
        "-Wl,--no-as-needed",
        f"-Wl,-rpath,{cudart.parent}",
    ]
