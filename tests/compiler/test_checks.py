"""The simulated device's checks. A program in programs/checks marks each line that has an error."""

import pytest
from support import PROGRAMS, list_kinds, list_programs, run_cufrt, write_file

import cufrt


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("program", list_programs("checks"), ids=str)
def test_exactly_the_marked_lines_are_found(program, optimisation):
    report = cufrt.audit_program([program.path, optimisation], policy="scoped").report
    assert {(f.kind, f.line) for f in report.findings} == {mark[:2] for mark in program.marks}
    assert report.status == 0


@pytest.mark.parametrize("program", list_programs("corrected"), ids=str)
def test_a_corrected_program_has_no_finding(program):
    result = cufrt.audit_program(program.inputs, policy="scoped")
    program.check_output(result.stdout)
    assert result.report.findings == []


def test_a_built_executable_gets_the_requested_checks():
    cufrt.build(PROGRAMS / "checks" / "races.cuf", "program", target="sim")
    assert list_kinds(cufrt.audit_program("./program").report) == ["data-race"]
    assert list_kinds(cufrt.audit_program("./program", checks=" Races,unset").report) == [
        "data-race"
    ]
    assert list_kinds(cufrt.audit_program("./program", checks=["bounds", "sync"]).report) == []
    assert run_cufrt("audit", "--checks", "none", "./program").returncode == 0
    assert "unknown check 'race s'" in run_cufrt("audit", "--checks", "race s", "./program").stderr


def test_a_bad_subscript_is_reported_with_its_array_its_thread_and_its_callers():
    report = cufrt.audit_program(PROGRAMS / "checks" / "bounds.cuf", policy="scoped").report
    (finding,) = (f for f in report.findings if f.name == "table")
    assert "`table(5)`, but the bounds are (1:4)" in finding.message
    assert (finding.thread.block, finding.thread.thread) == ((1, 1, 1), (5, 1, 1))
    assert [frame.function for frame in finding.stack] == ["in_module_data", "the main program"]


def test_a_suppression_may_name_a_caller():
    source = PROGRAMS / "faulty" / "leak_needs_caller.cuf"
    cufrt.build(source, "program", target="sim")
    assert (
        run_cufrt("audit", "--suppress", f"data-leak:{source.name}:24", "./program").returncode == 1
    )
    assert (
        run_cufrt("audit", "--suppress", f"data-leak:{source.name}:20", "./program").returncode == 0
    )


def test_many_allocations_during_setup_are_not_growth():
    text = """type level
real, device, allocatable :: a(:)
end type
type(level), managed :: levels(300)
do i = 1, 300
  allocate(levels(i)%a(8))
end do
do step = 1, 300
  !$cuf kernel do <<<*, *>>>
  do i = 1, 8
    levels(1)%a(i) = step
  end do
end do
end
"""
    source = write_file("p.cuf", "integer :: step\n" + text)
    report = cufrt.audit_program(source, policy="scoped").report
    assert report.findings == []
    assert max(live for s in report.timeline if s.kind == "data" for _, live in s.points) >= 300


def test_a_program_continues_after_multiplying_uninitialized_data_by_zero():
    text = """real, device :: narrow(2)
real(8), device :: wide(2)
real(8) :: weight, total, fresh
weight = command_argument_count()
total = 1
fresh = 0
!$cuf kernel do <<<*, *>>>
do i = 1, 2
  total = total + weight * narrow(i)
  total = total + weight * wide(i)
end do
!$cuf kernel do <<<*, *>>>
do i = 1, 2
  fresh = fresh + wide(i)
end do
print *, total == 1, abs(fresh) > 1
end
"""
    result = cufrt.audit_program(write_file("p.cuf", text))
    assert [(f.kind, f.line) for f in result.report.findings] == [
        ("uninitialized-read", 9),
        ("uninitialized-read", 10),
    ]
    assert result.stdout.split() == ["T", "T"]


def test_a_stack_ends_at_a_main_program_that_was_inlined():
    work = """subroutine work
real, device :: a(4)
real :: host(4)
!$cuf kernel do <<<*, *>>>
do i = 1, 4
  a(i) = a(i) + 1
end do
host = a
end
"""
    sources = [
        write_file("work.cuf", work),
        write_file("start.f90", "program start\ncall work\nend\n"),
    ]
    (finding,) = cufrt.audit_program([*sources, "-O3"]).report.findings
    assert [frame.function for frame in finding.stack] == ["work", "the main program"]
