"""`cufrt-fc` as make, CMake and MPI's wrapper call it."""

import os
import sys
from pathlib import Path

import pytest
from support import CUFRT, EXAMPLES, FC, normalize_lines, run_checked, run_command, write_file

import cufrt
from cufrt.compiler.flang.toolchain import find_toolchain

TOOL_ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
KERNELS = """module kernels
#include "size.h"
contains
  attributes(global) subroutine fill(a)
    integer :: a(:)
    a(threadIdx%x) = SIZE
  end subroutine
end module
"""
MAIN = """program main
  use kernels
  integer, device :: a(2)
  integer :: h(2)
  call fill<<<1, 2>>>(a)
  h = a
  print *, h
end
"""


@pytest.fixture
def sources():
    write_file("size.h", "#define SIZE 7\n")
    write_file("kernels.F90", KERNELS)
    write_file("main.f90", MAIN)


def test_version_option_prints_the_cufrt_and_flang_versions():
    versions = run_checked([FC, "--version"])
    assert f"cufrt-fc {cufrt.__version__}" in versions
    assert "flang version 22." in versions


def test_the_driver_stops_after_the_requested_stage(sources):
    assert "= 7" in run_checked([FC, "-cuda", "-E", "kernels.F90"])
    run_checked([FC, "-cuda", "-fsyntax-only", "kernels.F90"])
    assert {path.suffix for path in Path().glob("kernels.*")} == {".F90", ".mod"}
    run_checked([FC, "-cuda", "-S", "kernels.F90"])
    run_checked(
        [find_toolchain().find_tool("llvm-mc"), "-filetype=obj", "kernels.s", "-o", "kernels.o"]
    )
    run_checked([FC, "-cuda", "main.f90", "kernels.o"])
    assert normalize_lines(run_checked(["./a.out"])) == ["7 7"]


def test_dependency_files_name_includes_and_modules(sources):
    run_checked([FC, "-cuda", "-c", "-MMD", "-MP", "kernels.F90"])
    rules = Path("kernels.d").read_text()
    assert rules == "kernels.o kernels.mod: kernels.F90 \\\n  size.h\n\nsize.h:\n"
    assert run_checked([FC, "-cuda", "-M", "main.f90"]) == "main.o: main.f90 \\\n  kernels.mod\n"


def test_environment_variables_set_the_target_and_the_policy():
    process = run_command(
        [FC, EXAMPLES / "leak_loop.cuf"], {"CUFRT_POLICY": "compiler", "CUFRT_TARGET": "sim"}
    )
    assert (process.returncode, process.stderr) == (0, "")
    assert "error: leak" in run_command([*CUFRT, "audit", "./a.out"]).stderr
    assert (
        "unknown target 'x'"
        in run_command([FC, EXAMPLES / "clean.cuf"], {"CUFRT_TARGET": "x"}).stderr
    )


PROJECT = """cmake_minimum_required(VERSION 3.29)
project(sample Fortran)
if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL NVHPC)
  message(FATAL_ERROR "no CUDA branch")
endif()
enable_testing()
add_compile_options(-cuda)
add_library(kernels kernels.F90)
add_executable(main main.f90)
target_link_libraries(main kernels)
add_test(NAME main COMMAND main)
"""


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_cmake_takes_the_cuda_branch_and_ctest_audits(sources, generator):
    write_file("CMakeLists.txt", PROJECT)
    toolchain = run_checked([*CUFRT, "config", "--cmake-toolchain"]).strip()
    options = [f"-DCMAKE_TOOLCHAIN_FILE={toolchain}", "-DCMAKE_TEST_LAUNCHER=cufrt;audit;--"]
    run_checked(["cmake", "-B", "a build", "-G", generator, *options], env=TOOL_ENVIRONMENT)
    run_checked(["cmake", "--build", "a build"], env=TOOL_ENVIRONMENT)
    output = run_checked(["ctest", "--test-dir", "a build", "--verbose"], env=TOOL_ENVIRONMENT)
    assert "7 7" in output
    assert "cufrt: no findings" in output


def test_an_edited_module_overrides_its_stale_module_file():
    main = write_file("main.f90", "use m\nprint *, n\nend\n")
    run_checked([FC, "-c", write_file("m.f90", "module m\ninteger, parameter :: n = 1\nend\n")])
    run_checked([FC, main, write_file("m.f90", "module m\ninteger, parameter :: n = 2\nend\n")])
    assert normalize_lines(run_checked(["./a.out"])) == ["2"]


def test_a_users_own_nvtx_module_is_used():
    own = write_file("own.f90", "module nvtx\ninteger :: mine = 4\nend\n")
    run_checked([FC, write_file("main.cuf", "use nvtx\nprint *, mine\nend\n"), own, "-lnvToolsExt"])
    assert normalize_lines(run_checked(["./a.out"])) == ["4"]


POINTS_AN_ALLOCATABLE = """use cudafor
type(c_devptr) :: p
real, device, allocatable :: a(:)
call c_f_pointer(p, a, [2])
end
"""
IN_KERNEL_LOOP = """subroutine s(a, h)
real, device :: a(2)
real :: h(2)
!$cuf kernel do <<<*, *>>>
do i = 1, 2
  {}
end do
end
"""
COMPUTES_WITH_CONCURRENT_INDEX = (
    IN_KERNEL_LOOP.format("a(i) = i + 1")
    .replace("do i = 1, 2", "do 1 concurrent (i = 1:2)")
    .replace("end do", "1 continue")
)
RECURSIVE_PROCEDURE = "recursive attributes(device) subroutine s()\ncall s()\nend\n"


@pytest.mark.parametrize(
    ("name", "text", "hint"),
    [
        ("p.f90", "real, device :: a\nend\n", "add -cuda"),
        ("p.cuf", "i = 1\nif (i) stop\nend\n", "write `if (status /= 0)`"),
        ("p.cuf", "real, managed, pointer :: p(:)\nend\n", "make it ALLOCATABLE"),
        ("p.cuf", "real, device :: a\nprint *, a\nend\n", "and print that"),
        ("p.cuf", "real, device :: a, b\nx = a + b\nend\n", "Assign each device value"),
        ("p.cuf", "call k<<<1, 1>>>()\nend\n", "needs an explicit interface"),
        ("p.cuf", "real, texture, pointer :: t(:)\nend\n", "no texture references"),
        ("p.cuf", "real, device :: a(2)\nx = a(1) + a(2)\nend\n", "Assign each device value"),
        ("p.cuf", POINTS_AN_ALLOCATABLE, "takes no ALLOCATABLE there"),
        ("p.cuf", IN_KERNEL_LOOP.format("a(i) = h(i)"), "Give the array the device"),
        ("p.cuf", IN_KERNEL_LOOP.format("if (i > 1) return"), "cannot RETURN"),
        ("p.cuf", COMPUTES_WITH_CONCURRENT_INDEX, "write DO loops"),
        ("p.cuf", RECURSIVE_PROCEDURE, "with a loop"),
    ],
)
def test_a_compile_error_has_its_line_and_a_workaround(name, text, hint):
    process = run_command([FC, write_file(name, text)])
    assert (process.returncode, f"{name}:" in process.stderr, hint in process.stderr) == (
        2,
        True,
        True,
    )
    assert name.endswith(".f90") or "-cuda" not in process.stderr
