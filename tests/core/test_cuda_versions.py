"""C that was built with either version's headers, on either version's runtime."""

import re
import shutil

import pytest
from core.test_cuda_binding import C_TESTS, VERSIONS, WHEELS
from support import compile_c_program, run_checked, write_file

from cufrt.paths import get_native_directory

PROGRAM = """#include <cuda_runtime_api.h>
#if CUDART_VERSION < 13000
#define HOST cudaCpuDeviceId
#define GPU 0
#define FLAGS
#else
#define HOST (struct cudaMemLocation){cudaMemLocationTypeHost}
#define GPU (struct cudaMemLocation){cudaMemLocationTypeDevice, 0}
#define FLAGS 0,
#endif
int main(void) {
  char data[8];
  cudaMemAdvise(data, 8, cudaMemAdviseSetAccessedBy, HOST);
  cudaMemAdvise(data, 8, cudaMemAdviseSetAccessedBy, GPU);
  cudaMemPrefetchAsync(data, 8, HOST, FLAGS (cudaStream_t)0x123456789a);
  cudaMemPrefetchAsync(data, 8, GPU, FLAGS (cudaStream_t)0x10);
}
"""
CALLS = ["advice for -1", "advice for 0", "prefetch to -1 on 0x123456789a", "prefetch to 0 on 0x10"]


@pytest.fixture(scope="module")
def runtimes(tmp_path_factory):
    """For each version of the driver, a directory that has both runtimes."""
    symbols = run_checked(["nm", "-D", VERSIONS[13] / "lib" / "libcudart.so.13"])
    names = {*re.findall(r" T (\w+)", symbols), "cudaGetDeviceProperties_v2"}
    directory = tmp_path_factory.mktemp("runtimes")
    aliases = (f'int {name}() __attribute__((weak, alias("succeed")));\n' for name in names)
    write_file(directory / "rest.c", "static int succeed() { return 0; }\n" + "".join(aliases))
    run_checked(["cc", "-c", "-fPIC", "rest.c"], cwd=directory)
    for driver in VERSIONS:
        (directory / str(driver)).mkdir()
        # Away from its package, the library finds none of NVIDIA's own runtimes beside it.
        shutil.copy(get_native_directory() / "lib" / "libcufrt.so", directory / str(driver))
        for runtime in VERSIONS:
            versions = [f"-DDRIVER={driver}", f"-DRUNTIME={runtime}"]
            sources = [C_TESTS / "versioned_cudart.c", "rest.o"]
            output = f"{driver}/libcudart.so.{runtime}"
            run_checked(
                ["cc", "-shared", "-fPIC", *versions, *sources, "-o", output], cwd=directory
            )
    return directory


@pytest.mark.parametrize("headers", VERSIONS)
def test_the_runtime_that_suits_the_driver_gets_the_arguments_that_were_meant(runtimes, headers):
    include_directories = [VERSIONS[headers] / "include", WHEELS / "cuda_nvcc" / "include"]
    program = compile_c_program(
        PROGRAM, flags=[f"-I{directory}" for directory in include_directories]
    )
    for driver in VERSIONS:
        variables = {"CUFRT_DEVICE": "cuda", "LD_LIBRARY_PATH": str(runtimes / str(driver))}
        variables |= {"CUFRT_CUDART": "", "CUFRT_CUDART_CANDIDATE": "", "CUDA_HOME": str(runtimes)}
        assert run_checked([program], env=variables).splitlines() == [
            f"{driver}: {c}" for c in CALLS
        ]


def test_managed_memory_of_no_bytes_is_an_invalid_value():
    source = """#include <cuda_runtime_api.h>
    int main(void) { void *p; printf("%d %d", cudaMallocManaged(&p, 0, 1), cudaMalloc(&p, 0)); }"""
    assert run_checked([compile_c_program(source)]) == "1 0"
