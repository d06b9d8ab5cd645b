"""The programs in tests/programs, whose comments say what they print and what is wrong."""

import pytest
from support import (
    PROGRAMS,
    list_findings,
    list_kinds,
    list_programs,
    normalize_lines,
    run_command,
    write_file,
)

import cufrt

FLANG_FINDING_KINDS = {"leak", "host-descriptor"}


@pytest.mark.parametrize("program", list_programs("correct") + list_programs("faulty"), ids=str)
def test_under_scoped_only_the_programs_own_errors_remain(program):
    result = cufrt.audit_program(program.inputs, policy="scoped")
    program.check_output(result.stdout)
    program.check_findings(result.report)


@pytest.mark.parametrize("program", list_programs("correct"), ids=str)
def test_optimised_and_under_flangs_placement_a_correct_program_prints_the_same(program):
    result = cufrt.audit_program([*program.inputs, "-O2", "-g"])
    program.check_output(result.stdout)
    assert result.report.status == 0
    assert set(list_kinds(result.report)) <= FLANG_FINDING_KINDS


@pytest.mark.parametrize("target", ["sim", "sm_90"])
@pytest.mark.parametrize("program", list_programs("rejected"), ids=str)
def test_an_unsupported_program_is_rejected_with_its_line(program, target):
    (reason,) = program.read_comments("rejected")
    with pytest.raises(cufrt.CufrtError, match=rf"{program.path.name}:\d+.*{reason}"):
        cufrt.build(program.inputs, "program", target=target)


@pytest.mark.parametrize(
    "environment", [{"CUFRT_POOL": "off"}, {"CUFRT_SIM_TRAP": "mprotect"}], ids=str
)
@pytest.mark.parametrize(
    "program",
    [p for p in list_programs("faulty") if str(p) in ("host_touch", "stale_uses")],
    ids=str,
)
def test_pool_and_trap_options_change_no_finding(program, environment):
    result = cufrt.audit_program(program.inputs, policy="scoped", environment=environment)
    program.check_findings(result.report)


def test_outside_an_audit_an_error_stops_the_program_with_its_sites():
    cufrt.build(PROGRAMS / "faulty" / "double_free.cuf", "program")
    process = run_command(["./program"])
    assert process.returncode == 1
    assert all(
        part in process.stderr
        for part in ("double-free", "double_free.cuf:6", "double_free.cuf:3", "double_free.cuf:5")
    )


def test_flangs_deallocate_of_a_device_pointer_is_reported_and_the_run_continues():
    source = write_file(
        "p.cuf",
        "real, device, pointer :: p(:)\nallocate(p(3))\ndeallocate(p)\nprint *, 'after'\nend\n",
    )
    result = cufrt.audit_program(source)
    assert ("invalid-free", 3, 1) in list_findings(result.report)
    assert normalize_lines(result.stdout) == ["after"]


LATE = """
module m
contains
  attributes(global) subroutine set(a)
    integer :: a(:)
    a(1) = a(1) + 1
  end subroutine
end module
use cudafor
use m
integer, managed :: a(1), b(1)
integer(8) :: one, two
i = cudaStreamCreate(one); i = cudaStreamCreate(two)
a = 0; b = 0
do i = 1, 200
  call set<<<1, 1, 0, one>>>(a)
end do
call set<<<1, 1, 0, two>>>(b)
print *, a, b
i = cudaStreamSynchronize(two)
print *, a, b
i = cudaStreamSynchronize(0)
print *, a, b
end
"""


def test_work_completes_late_and_scoped_adds_no_wait():
    assert normalize_lines(
        cufrt.audit_program(write_file("late.cuf", LATE), policy="scoped").stdout
    ) == [
        "0 0",
        "0 1",
        "200 1",
    ]


STOPPING = """
module m
contains
  subroutine work(a, last)
    real, device :: a(:)
    logical :: last
    if (last) stop
  end subroutine
end module
use m
real, device :: a(8, 2)
do i = 1, {calls}
  call work(a(1:size(a, 1) - i, 1), i == {calls})
end do
end
"""


@pytest.mark.parametrize("calls", [1, 4])
def test_at_a_stop_only_the_finished_calls_have_leaked(calls):
    report = cufrt.audit_program(write_file("stop.cuf", STOPPING.format(calls=calls))).report
    assert list_findings(report) == [("leak", 13, calls - 1)] * (calls > 1)


def test_a_managed_function_result_given_to_the_hosts_free():
    source = write_file(
        "result.cuf",
        """module m
contains
  function make() result(r)
    real, managed, allocatable :: r(:)
    allocate(r(3))
    r(:) = 2
  end function
end module
use m
print '(f0.1)', sum(make())
end
""",
    )
    assert ("invalid-free", 10, 1) in list_findings(cufrt.audit_program(source).report)
    fixed = cufrt.audit_program(source, policy="scoped")
    assert (fixed.stdout, fixed.report.findings) == ("6.0\n", [])


def test_a_programs_own_procedure_is_not_taken_for_a_warp_vote():
    source = write_file(
        "own.cuf",
        """module m
contains
  attributes(device) integer function ballot(n)
    integer, value :: n
    ballot = 40 + n
  end function
  attributes(global) subroutine k(out)
    integer :: out
    out = ballot(2)
  end subroutine
end module
use m
integer, device :: out
call k<<<1, 1>>>(out)
i = out
print *, i
end
""",
    )
    assert normalize_lines(cufrt.audit_program(source).stdout) == ["42"]


def test_a_vote_of_another_file_survives_several_source_rewrites():
    own = """module own
contains
  attributes(device) integer function ballot(n)
    integer, value :: n
    ballot = 40 + n
  end function
end module
"""
    main = """module m
  use cudafor
  use own
contains
  attributes(global) subroutine k(out, a)
    integer :: out, a(2)
    out = ballot(2) + __shfl(100, 1) + sum(a)
    if (allThreads(out > 0) .and. out > 0) out = out + 1000
    out = out + activemask()
  end subroutine
end module
use m
integer, device :: out, a(2)
a = 2
call k<<<1, 1>>>(out, a)
i = out
print *, i
end
"""
    sources = [write_file("own.cuf", own), write_file("main.cuf", main)]
    assert normalize_lines(cufrt.audit_program(sources, policy="scoped").stdout) == ["1147"]


def test_an_error_in_a_rewritten_source_names_the_users_file_and_line():
    source = write_file(
        "k.cuf",
        "attributes(global) subroutine k(a)\r\nreal a\r\na=__shfl(a, 1)\r\na = .true.\r\nend\r\n",
    )
    with pytest.raises(cufrt.BuildError, match=r"k\.cuf:4:1: error") as failure:
        cufrt.build([source, "-c"])
    assert "rewritten.cuf" not in str(failure.value)
    assert "__shfl" not in str(failure.value)


MANY_OBJECTS = """
module m
  type cell
    integer, managed, allocatable :: v(:)
  end type
contains
  attributes(global) subroutine k(cells)
    type(cell) :: cells(:)
    cells(1)%v(1) = 1
  end subroutine
end module
use m
type(cell), managed, allocatable :: cells(:)
allocate(cells({count}))
allocate(cells(1)%v(1))
call k<<<1, 1>>>(cells)
end
"""


@pytest.mark.parametrize(("count", "notes"), [(4096, 0), (4097, 1)])
def test_a_launch_check_that_reaches_its_limit_adds_a_note(count, notes):
    source = write_file("many.cuf", MANY_OBJECTS.format(count=count))
    report = cufrt.audit_program(source, policy="scoped").report
    assert report.findings == []
    assert sum("checked only as far as 4096" in note for note in report.notes) == notes
