"""The binding to libcudart, as far as it can be shown without a GPU."""

import ctypes
import re
from pathlib import Path

import pytest
from cufrt._core import lib
from support import (
    EXAMPLES,
    ROOT,
    compile_c_program,
    run_checked,
    run_command,
    run_cufrt,
    write_file,
)

from cufrt.compiler.cuda_files import find_cuda_file
from cufrt.compiler.driver.link_flags import get_compile_flags
from cufrt.compiler.source.shipped import CUDA_CONSTANTS
from cufrt.paths import get_native_directory

C_TESTS = Path(__file__).with_name("c")
WHEELS = find_cuda_file("include/cuda_runtime_api.h").parents[2]
VERSIONS = {12: WHEELS / "cuda_runtime", 13: WHEELS / "cu13"}
PROBE = (
    'int main(void) { cufrt_probe_result r; cufrt_probe(NEW(72), &r); printf("space %d\\n'
    '", r.space); }'
)
without_a_gpu = pytest.mark.skipif(lib.cufrt_has_gpu(), reason="needs a machine with no GPU")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("types", [[], ["-DCUFRT_NVIDIA_TYPES"]])
def test_our_declarations_agree_with_nvidias_headers(version, types):
    directories = [VERSIONS[version] / "include", WHEELS / "cuda_nvcc" / "include", ROOT / "csrc"]
    run_checked(
        [
            "cc",
            "-fsyntax-only",
            *types,
            *(f"-I{directory}" for directory in directories),
            C_TESTS / "against_nvidia.c",
        ]
    )


def test_cudafors_constants_agree_with_nvidias_headers():
    constants = CUDA_CONSTANTS.items()
    assert len(constants) > 80
    checks = "".join(f'_Static_assert({name} == {value}, "{name}");\n' for name, value in constants)
    run_checked(
        [
            "cc",
            "-fsyntax-only",
            "-w",
            *get_compile_flags(),
            write_file("constants.c", f"#include <cuda_runtime_api.h>\n{checks}"),
        ]
    )


def test_the_simulated_devices_error_texts_are_cudas():
    cufrt_library, nvidia_library = (
        ctypes.CDLL(path)
        for path in (
            get_native_directory() / "lib" / "libcufrt.so",
            VERSIONS[13] / "lib" / "libcudart.so.13",
        )
    )
    nvidia_library.cudaGetErrorName.restype = cufrt_library.cudaGetErrorName.restype = (
        ctypes.c_char_p
    )
    codes = (0, 1, 2, 3, 9, 12, 13, 21, 98, 101, 400, 600, 712, 713, 801)
    assert list(map(cufrt_library.cudaGetErrorName, codes)) == list(
        map(nvidia_library.cudaGetErrorName, codes)
    )


@without_a_gpu
@pytest.mark.parametrize("version", VERSIONS)
def test_the_real_library_loads_and_the_missing_driver_is_named(version):
    library = VERSIONS[version] / "lib" / f"libcudart.so.{version}"
    done = run_cufrt(
        "audit", "--device", "cuda", compile_c_program(PROBE), env={"CUFRT_CUDART": str(library)}
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"no CUDA driver (libcuda.so.1) was found, so {library}" in done.stderr


@without_a_gpu
def test_asking_for_cuda_never_falls_back():
    done = run_cufrt("audit", EXAMPLES / "clean.cuf", env={"CUFRT_DEVICE": "cuda"})
    assert (done.returncode, done.stdout, "no CUDA driver" in done.stderr) == (2, "", True)


@without_a_gpu
def test_a_gpu_that_is_present_but_broken_is_an_error_under_auto():
    run_checked(
        [
            "cc",
            "-shared",
            "-fPIC",
            write_file("driver.c", "int cuInit(unsigned flags) { return 999; }"),
            "-o",
            "libcuda.so.1",
        ]
    )
    done = run_command(
        [compile_c_program(PROBE)], {"CUFRT_DEVICE": "auto", "LD_LIBRARY_PATH": str(Path.cwd())}
    )
    assert (done.returncode, done.stdout, "CUDA" in done.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("version", "advice"),
    [
        (12, ["advice 3 device -1", "advice 5 device 0"]),
        (13, ["advice 3 location 2 0", "advice 5 location 1 0"]),
    ],
)
def test_advice_and_the_probe_suit_each_version_and_rejected_advice_is_no_error(version, advice):
    symbols = re.findall(
        r" T (\w+)",
        run_checked(["nm", "-D", VERSIONS[version] / "lib" / f"libcudart.so.{version}"]),
    )
    write_file(
        "rest.c",
        "".join(f"__attribute__((weak)) int {name}() {{ return 0; }}\n" for name in set(symbols)),
    )
    run_checked(
        [
            "cc",
            "-shared",
            "-fPIC",
            f"-DMOCK_VERSION={version}000",
            "-Wl,-Bsymbolic",
            C_TESTS / "mock_cudart.c",
            "rest.c",
            "-o",
            "mock.so",
        ]
    )
    output = run_checked(
        [compile_c_program(PROBE)],
        env={"CUFRT_DEVICE": "cuda", "CUFRT_CUDART": str(Path("mock.so").absolute())},
    )
    assert output.splitlines() == [*advice, "zeroed 1", "space 3"]
