"""The blame and the messages of real programs' findings."""

import contextlib

import pytest
from support import EXAMPLES, compile_c_program, run_cufrt, write_file

import cufrt
from cufrt.report.model import Thread
from cufrt.report.placements import get_display_name

REPACK = ["-frepack-arrays", "-frepack-arrays-contiguity=whole"]
KERNEL = """module kernels
contains
  attributes(global) subroutine fill(a)
    real :: a(4)
    !dir$ ignore_tkr(d) a
    a(threadIdx%x) = 1
  end subroutine
end module
"""


def get_severities_and_blames(report):
    return {(f.kind, f.line): (f.severity, f.blame) for f in report.findings}


def test_a_compiler_leak_is_an_error_only_if_it_can_grow():
    source = """program leaks
  real, device :: x_d(4), once_d(4)
  once_d = 1
  do i = 1, command_argument_count()
    x_d = 2
  end do
  if (command_argument_count() > 1) call clear(x_d)
contains
  subroutine clear(y_d)
    real, device :: y_d(4)
    y_d = 0
  end subroutine
end program
"""
    program = cufrt.build(write_file("leaks.cuf", source), "leaks", policy="compiler")
    once = cufrt.audit_program(program).report
    assert (get_severities_and_blames(once), once.exit_status) == (
        {("leak", 3): ("note", "compiler")},
        0,
    )
    assert get_severities_and_blames(cufrt.audit_program(program, ["a", "b"]).report) == {
        ("leak", 3): ("note", "compiler"),
        ("leak", 5): ("error", "compiler"),
        ("leak", 11): ("error", "compiler"),
    }


def test_the_thread_is_named_in_a_kernel_that_calls_nothing():
    source = """attributes(global) subroutine stray(a, x, y, z, b)
  integer :: a(1)
  integer, value :: x, y, z, b
  if (threadIdx%x == x .and. threadIdx%y == y .and. threadIdx%z == z) then
    if (blockIdx%y == b) a(1 + x) = 0
  end if
end subroutine
"""
    main = """use cudafor
use kernels
integer, device :: a(1)
call stray<<<dim3(1, 3, 1), dim3(5, 4, 3)>>>(a, 4, 3, 2, 2)
call stray<<<1, 1>>>(a, 1, 1, 1, 1)
end
"""
    path = write_file("stray.cuf", f"module kernels\ncontains\n{source}end module\n{main}")
    errors = cufrt.audit_program(path, checks="bounds").report.errors
    assert [finding.thread for finding in errors] == [
        Thread((1, 2, 1), (4, 3, 2)),
        Thread((1, 1, 1), (1, 1, 1)),
    ]


def test_a_descriptor_leak_in_c_blames_the_program():
    completed = run_cufrt(
        "audit", compile_c_program("int main(void) { for (int i = 0; i < 3; i++) NEW(48); }")
    )
    assert "error: leak [blame: program]" in completed.stderr
    assert "--policy" not in completed.stderr


def test_a_host_descriptor_from_python_blames_the_program():
    with (
        cufrt.audit() as audit,
        cufrt.empty(4, space="device") as array,
        cufrt.describe(array, "host") as on_host,
        contextlib.suppress(cufrt.MisuseError),
    ):
        cufrt.check_launch(on_host)
    assert [(f.kind, f.blame) for f in audit.findings] == [("host-descriptor", "program")]


def test_errors_caused_by_repacking_blame_the_compiler():
    report = cufrt.audit_program([EXAMPLES / "repack.cuf", *REPACK]).report
    assert {(f.kind, f.blame) for f in report.errors} == {
        (kind, "compiler") for kind in ("host-access", "host-data", "host-descriptor")
    }


def test_host_data_blames_the_compiler_only_if_flang_placed_it():
    source = """program mixed
  use kernels
  type :: holder
    real, allocatable :: mass(:)
  end type
  type(holder) :: set
  real :: plain(4)
  allocate(set%mass(4))
  call fill<<<1, 4>>>(set%mass)
  call fill<<<1, 4>>>(plain)
end program
"""
    report = cufrt.audit_program(
        [write_file("mixed.cuf", KERNEL + source), "-gpu=mem:managed"]
    ).report
    assert {f.source: f.blame for f in report.findings if f.kind == "host-data"} == {
        "call fill<<<1, 4>>>(set%mass)": "compiler",
        "call fill<<<1, 4>>>(plain)": "program",
    }


def test_data_that_flang_passed_to_the_host_free_blames_the_compiler():
    source = """module results
contains
  function ones(n) result(r)
    integer, managed, allocatable :: r(:)
    allocate(r(n))
    r = 1
  end function
end module
use results
print *, sum(ones(2))
end
"""
    report = cufrt.audit_program(write_file("result.cuf", source)).report
    assert {f.blame for f in report.findings if f.kind == "data-leak"} == {"compiler"}


def test_a_check_blames_the_program_for_a_pointer_that_no_rule_would_map():
    report = cufrt.check([EXAMPLES / "omp_pointer.f90", "-fopenmp"])
    assert get_severities_and_blames(report) == {("unmapped-pointer", 12): ("error", "program")}


def test_generated_names_are_replaced_by_descriptions():
    arrays = cufrt.check(EXAMPLES / "arrays.f90").placements
    assert [row.name for row in arrays] == ["fixed", "automatic", "a temporary", "a temporary"]
    assert list(map(get_display_name, ["ro.2xi4.0", "grid%cells", "ro", "_x$1", ""])) == [
        "an array constant",
        "grid%cells",
        "ro",
        "_x$1",
        "",
    ]


@pytest.mark.parametrize(
    ("line", "argument"),
    [
        ("print *, 1 + ! \x1b[2J \x9b2J", "-O0"),
        ("print *, 4294967296.0e99 ! \x1b[2J \x9b2J", "-O0"),
        ("include '\x1b[2J'", "-O0"),
        ("print *, 1", "\x1b[2J.f90"),
    ],
    ids=["error", "warning", "include", "file name"],
)
def test_diagnostics_escape_terminal_control_sequences(line, argument):
    output = run_cufrt("check", write_file("bad.f90", f"{line}\nend\n"), argument).stderr
    assert "[2J" in output
    assert not {"\x1b", "\x9b"} & set(output)
