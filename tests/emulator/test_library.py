"""Tests the library as a drop-in replacement for NVIDIA's, under the same soname."""

import pytest
from support import run_command

from emulator import get_environment
from emulator.harness import FATAL_STATUS
from emulator.library import find_nvidia_directory

PROGRAM = r"""
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void before_main(void) {
  if (getenv("START_EARLY"))
    cudaFree(NULL);
}

int main(void) {
  struct cudaDeviceProp device;
  int error = cudaGetDeviceProperties(&device, 0);
  printf("%s, %d.%d", device.name, device.major, device.minor);
  return error;
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Returns the path of an executable that is linked against NVIDIA's library."""
    path, nvidia = tmp_path_factory.mktemp("linked") / "program", find_nvidia_directory()
    library = nvidia / "lib" / "libcudart.so.13"
    command = ["cc", "-O2", f"-I{nvidia}/include", "-xc", "-", "-xnone", library, "-o", path]
    process = run_command(command, input=PROGRAM)
    assert process.returncode == 0, process.stderr
    return path


def test_the_emulator_replaces_nvidias_library_and_identifies_itself(program):
    process = run_command([program], get_environment(forbid_start_before_main=True))
    assert (process.returncode, process.stdout, process.stderr) == (
        0,
        "PTX emulator (not a GPU), 9.0",
        "",
    )


def test_a_start_before_main_is_fatal_on_request(program):
    assert run_command([program], {**get_environment(), "START_EARLY": "1"}).returncode == 0
    process = run_command(
        [program], {**get_environment(forbid_start_before_main=True), "START_EARLY": "1"}
    )
    assert process.returncode == FATAL_STATUS
    assert "cudaFree starts the runtime before main" in process.stderr
