"""`cufrt check` on LLVM IR that flang's own tools emit, with no part of cufrt among them."""

import json
import re

import pytest
from support import list_findings, run_checked, run_cufrt, write_file

import cufrt
from cufrt.compiler.flang.toolchain import find_toolchain

SOURCE = """module solver
  type grid
    real, device, allocatable :: cells(:)
  end type
  interface
    attributes(global) subroutine advance(a, b)
      real :: a(:)
      real, optional :: b(:)
    end subroutine
    attributes(global) subroutine resize(a)
      real, allocatable :: a(:)
    end subroutine
  end interface
contains
  subroutine step(g)
    type(grid) :: g
    real, device, allocatable :: field(:)
    allocate(field(8))
    call advance<<<1, 8>>>(field, g%cells)
  end subroutine
  subroutine outer()
    real, device, allocatable :: idle(:)
    real, device, allocatable :: shared(:)
    call inner()
  contains
    subroutine inner()
      allocate(idle(1))
      call resize<<<1, 1>>>(shared)
    end subroutine
  end subroutine
end module
program main
  real, device, allocatable :: kept(:)
  allocate(kept(1))
end program
"""
PASSES = (
    "--cuf-device-global --cuf-transform-device-func --cuf-allocation-convert --cuf-convert "
    "--cfg-conversion --cg-rewrite --add-debug-info=debug-level=LineTablesOnly --target-rewrite "
    "--fir-to-llvm-ir --cuf-gpu-convert-to-llvm --mlir-print-debuginfo"
)


def run_tool(name, arguments, text=None, **options):
    return run_checked(
        [find_toolchain().find_tool(name), *arguments.split()], input=text, **options
    )


@pytest.fixture(scope="module")
def emitted(tmp_path_factory):
    directory = tmp_path_factory.mktemp("a directory")
    write_file(directory / "solver.cuf", SOURCE)
    fir = run_tool("bbc", "-emit-fir -fcuda --mlir-print-debuginfo solver.cuf -o -", cwd=directory)
    host = re.sub(r"(?ms)^  gpu\.module.*?^  }.*?\n", "", run_tool("fir-opt", PASSES, fir))
    options = "--code-gen-llvm --disable-external-name-interop --disable-target-rewrite - -o -"
    return run_tool("tco", options, host)


def list_placements(report):
    """Without the stack's temporaries that no launch receives, or the copies of inlined code."""
    shown = (row for row in report.placements if row.launched or row.compiler == "managed")
    return sorted({(r.line, r.procedure, r.compiler, r.launched, bool(r.released)) for r in shown})


def simulate_newer_llvm_syntax(text):
    text = re.sub(r"= alloca \{ ptr, i64, i32, i8.*?\] \}", "= alloca [48 x i8]", text)
    text = text.replace("call ptr @", "call nofuture(a: 1) ptr @").replace("\n", " ; a note\r\n")
    return text.replace("  ret void", "  %new = teleport ptr null\n  ret void")


@pytest.mark.parametrize("form", ["as emitted", "optimised", "newer"])
def test_each_descriptor_has_its_placement_its_launch_and_its_free(emitted, form):
    text = emitted if form == "as emitted" else run_tool("opt", "-S -O2", emitted)
    text = simulate_newer_llvm_syntax(text) if form == "newer" else text
    report = cufrt.check(write_file("solver.LL", text))
    assert [row for row in list_placements(report) if row[0] not in (15, 21, 27)] == [
        (17, "step", "managed", False, True),
        (19, "step", "managed", False, False),
        (19, "step", "managed", True, False),
        (19, "step", "stack", True, False),
        (22, "outer", "managed", False, True),
        (23, "outer", "managed", True, True),
        (33, "main", "managed", False, False),
    ]
    assert [(f.kind, f.line) for f in report.errors] == [("host-descriptor", 19)]
    assert ("leak", 19, 2) in list_findings(report)
    assert not {17, 22, 23, 33} & {finding.line for finding in report.findings}
    assert "call advance<<<" in report.errors[0].source


def test_check_needs_no_flang_and_no_debug_information(emitted):
    bare = run_tool("opt", "-S --strip-debug", emitted)
    process = run_cufrt(
        "check", write_file("bare.ll", bare), "--json", "out.json", env={"PATH": "/nowhere"}
    )
    with open("out.json") as file:
        report = json.load(file)
    assert (process.returncode, report["flang"]) == (1, find_toolchain().version)
    stack, *leaks = report["findings"]
    assert stack["file"] == "bare.ll"
    assert " = alloca { ptr, i64" in bare.splitlines()[stack["line"] - 1]
    assert ("solver.cuf", 19) in [(leak["file"][-10:], leak["line"]) for leak in leaks]


def test_a_free_in_a_callee_counts():
    text = """define void @drop(ptr %d) {
  call void @_FortranACUFFreeDescriptor(ptr %d, ptr null, i32 0)
  ret void
}
define void @f() {
  %a = call ptr @_FortranACUFAllocDescriptor(i64 48, ptr null, i32 0)
  %b = call ptr @_FortranACUFAllocDescriptor(i64 48, ptr null, i32 0)
  call void @drop(ptr %b)
  ret void
}
"""
    report = cufrt.check(write_file("frees.ll", text))
    assert [(row.line, row.released) for row in report.placements] == [(6, False), (7, True)]
    assert list_findings(report) == [("leak", 6, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("BC\xc0\xde", "bad.ll is not LLVM IR as text"),
        ("define void @f() {\n  ret void\n", "ends within the function f"),
        ("define void @f() {\n  call void @g(ptr %x\n}\n", "bad.ll:2: cannot read"),
        ("define void @f() {\n  store ptr\n  %x = load ptr\n}\n", "lacks an operand"),
        (
            "define void @f() {\n  call void @_FortranACUFLaunchKernel(ptr @k, i32 1)\n}\n",
            "bad.ll:2: _FortranACUFLaunchKernel does not take",
        ),
    ],
)
def test_malformed_llvm_ir_is_rejected(text, message):
    with pytest.raises(cufrt.BuildError, match=message):
        cufrt.check(write_file("bad.ll", text))
