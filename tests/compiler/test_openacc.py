"""OpenACC's findings, rejections and reports. The programs `correct/acc_*` test its results."""

import pytest
from compiler.test_emulated_programs import audit_on_emulator
from support import PROGRAMS, Program, list_findings, normalize_lines, run_command, write_file

import cufrt


@pytest.mark.parametrize("name", ["acc_components.f90", "acc_declare.f90"])
def test_a_build_for_a_gpu_moves_the_same_data(name):
    program = Program(PROGRAMS / "correct" / name)
    result = audit_on_emulator(program.inputs)
    assert (result.report.status, result.report.findings) == (0, []), result.stderr
    program.check_output(result.stdout)


SCENARIOS = """\
subroutine leaves_mapped()
  real :: local(4)
  !$acc enter data create(local)
end subroutine
program faults
  type holder
    real, allocatable :: x(:)
  end type
  type(holder) :: h
  real :: a(8), total
  real, allocatable :: b(:)
  character(20) :: fault
  call get_command_argument(1, fault)
  a = 1; b = a; h%x = a
  select case (fault)
  case ('update')
    !$acc update self(a)
  case ('default')
    !$acc kernels default(present)
    a = 2
    !$acc end kernels
  case ('part')
    !$acc enter data copyin(a(1:2))
    !$acc enter data copyin(a(2:3))
  case ('freed')
    !$acc enter data create(b)
    deallocate(b)
  case ('returned')
    call leaves_mapped()
  case ('unattached')
    !$acc enter data copyin(h%x)
    !$acc kernels copy(h)
    h%x(1) = 2
    !$acc end kernels
  case ('outside')
    !$acc serial copy(a(1:2))
    a(size(b)) = 2
    !$acc end serial
  case ('uninitialized')
    !$acc serial create(a) copyout(total)
    total = a(1) + 1
    !$acc end serial
  case ('reshaped')
    !$acc kernels
    b = a(1:2)
    !$acc end kernels
  case ('none')
    do i = 1, 3
      !$acc data copyin(a) copyout(b(1:2))
      !$acc update device(a(1:1))
      !$acc end data
    end do
  end select
end program
"""


@pytest.fixture(scope="module")
def audit_scenario(tmp_path_factory):
    directory = tmp_path_factory.mktemp("openacc")
    cufrt.build(
        [write_file(directory / "faults.f90", SCENARIOS), "-fopenacc"], directory / "faults"
    )
    return lambda scenario: cufrt.audit_program(directory / "faults", [scenario]).report


@pytest.mark.parametrize(
    ("scenario", "kind", "line"),
    [
        ("update", "not-present", 17),
        ("default", "not-present", 19),
        ("part", "not-present", 24),
        ("freed", "stale-mapping", 27),
        ("returned", "stale-mapping", 4),
        ("unattached", "host-data", 32),
        ("outside", "out-of-bounds", 37),
        ("uninitialized", "uninitialized-read", 41),
        ("reshaped", "kernel-crash", 44),
    ],
)
def test_an_error_is_found_at_its_line(audit_scenario, scenario, kind, line):
    assert list_findings(audit_scenario(scenario)) == [(kind, line, 1)]


def test_the_report_gives_the_bytes_that_each_directive_moved(audit_scenario):
    moved = {
        (each.line, each.executions, each.bytes_to_device, each.bytes_to_host)
        for each in audit_scenario("none").directives
    }
    assert moved == {(49, 3, 96, 24), (50, 3, 12, 0)}


def test_a_module_declares_its_variables_for_other_files_too():
    state = """module state
      integer :: factor = 5
      !$acc declare copyin(factor)
    contains
      integer function twice(i)
        !$acc routine seq
        integer, value :: i
        twice = 2 * i
      end function
    end module
    """
    main = """use state
    integer :: seen(2)
    factor = 1
    !$acc serial
    seen = [factor, scaled()]
    !$acc end serial
    print *, seen
    contains
    integer function scaled()
      scaled = twice(factor)
    end function
    end
    """
    cufrt.build(
        [write_file("state.f90", state), write_file("main.f90", main), "-fopenacc"], "program"
    )
    assert normalize_lines(run_command(["./program"]).stdout) == ["5 10"]


@pytest.mark.parametrize(
    ("lines", "line", "reason"),
    [
        ("real, save :: a(2)\n!$acc declare link(a)", 3, "`link` clause"),
        ("!$acc routine seq bind(other)", 1, "`bind` clause"),
        ("!$acc set device_type(host)", 2, "only on the device"),
        ("!$acc serial\ncall other()\n!$acc end serial", 3, "needs `!.acc routine`"),
        (
            "real, allocatable :: a(:)\n!$acc serial\nallocate(a(2))\n!$acc end serial",
            4,
            "only if it is PRIVATE",
        ),
    ],
)
def test_an_unsupported_feature_is_rejected_with_its_line(lines, line, reason):
    source = write_file("s.f90", f"subroutine s()\n{lines}\nend subroutine\n")
    with pytest.raises(cufrt.CufrtError, match=rf"s.f90:{line}\b.*{reason}"):
        cufrt.build([source, "-c", "-fopenacc"], "s.o")
