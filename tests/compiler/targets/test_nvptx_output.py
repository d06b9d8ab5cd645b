"""The contents and the linking of a build for a GPU. Nothing here runs on a GPU."""

import re
from pathlib import Path

import pytest
from compiler.test_gpu_builds import read_ptx
from emulator import get_environment
from support import run_checked, run_command, write_file

import cufrt
from cufrt.compiler.cuda_files import find_cuda_file
from cufrt.compiler.targets.nvptx import link

SOURCE = """module m
contains
  attributes(global) subroutine k(a)
    real :: a(2)
    print *, 'first', a(1), 'second', a(2)
  end subroutine
end module
use m
real, device :: a(2)
call k<<<1, 1>>>(a)
end
"""
UNWRAPPED = """#include <cuda_runtime_api.h>
int make_graph(cudaGraph_t *graph) { return cudaGraphCreate(graph, 0); }
"""


@pytest.fixture(scope="module")
def device_object(tmp_path_factory):
    directory = tmp_path_factory.mktemp("nvptx")
    cufrt.build(
        [write_file(directory / "k.cuf", SOURCE), "-c", "-g"], directory / "k.o", target="sm_90"
    )
    return directory / "k.o"


def test_the_ptx_has_no_debug_information_and_one_call_for_a_print(device_object):
    ptx = read_ptx(cufrt.build(device_object, "program", target="sm_90"))
    assert re.findall(r"(?m)^\.target.*|\.loc\s|\.section\s+\.debug", ptx) == [".target sm_90"]
    assert len(re.findall(r"\bcall\b[^;]*\bvprintf\b", ptx)) == 1


def test_a_cuda_function_that_cufrt_does_not_wrap_links_for_a_gpu_only(device_object):
    graph = write_file("graph.c", UNWRAPPED)
    program = cufrt.build([device_object, graph], "program", target="sm_90")
    assert "cudaGraphCreate@libcudart" in run_checked(["nm", "-D", program])
    with pytest.raises(cufrt.BuildError, match="simulated device does not have that CUDA function"):
        cufrt.build([graph, write_file("main.f90", "end\n")], "program", target="sim")


def test_an_object_from_nvcc_links(device_object):
    source = write_file("theirs.cu", "__global__ void k() {}\nvoid go() { k<<<1, 1>>>(); }\n")
    run_checked([find_cuda_file("bin/nvcc"), "-arch=sm_90", "-c", source])
    program = cufrt.build([device_object, "theirs.o"], "program", target="sm_90")
    assert "__cudaRegisterFatBinary@libcudart" in run_checked(["nm", "-D", program])


def test_a_ptxas_error_stops_the_build(device_object, monkeypatch):
    pack = link._pack_with_cubin
    monkeypatch.setattr(link, "_pack_with_cubin", lambda ptx, *more: pack(ptx + "invalid;", *more))
    with pytest.raises(cufrt.BuildError, match="ptxas rejects the GPU code"):
        cufrt.build(device_object, "program", target="sm_90")


def test_an_image_that_does_not_load_stops_the_program(device_object):
    program = Path(cufrt.build(device_object, "program", target="sm_90"))
    program.write_bytes(program.read_bytes().replace(b".target sm_90", b".target sm_99"))
    process = run_command([program], get_environment())
    assert (process.returncode, "cannot load the program's device code" in process.stderr) == (
        2,
        True,
    )
