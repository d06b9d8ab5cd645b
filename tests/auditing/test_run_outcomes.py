"""The report records how a run ended, and the source line that ended it."""

import pytest
from support import PROGRAMS, compile_c_program, list_findings, list_kinds, run_cufrt, write_file

import cufrt

ENDINGS = """program endings
  character(9) :: ending
  integer, pointer :: nowhere => null()
  real, device :: d(2)
  d = 0
  call get_command_argument(1, ending)
  print '(a)', 'so far'
  if (ending == 'crash') nowhere = 1
  if (ending == 'overflow') call descend(1)
  if (ending == 'hang') call sleep(60)
contains
  recursive subroutine descend(depth)
    integer :: depth, frame(1000)
    frame = depth
    if (depth > 0) call descend(frame(2) + 1)
  end subroutine
end program
"""


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    directory = tmp_path_factory.mktemp("endings")
    return cufrt.build(
        write_file(directory / "endings.cuf", ENDINGS), directory / "endings", target="sim"
    )


def test_a_timeout_preserves_stdout_and_is_not_reported_as_clean(endings):
    completed = run_cufrt("audit", "--timeout", "1", endings, "--", "hang")
    assert (completed.returncode, completed.stdout) == (137, "so far\n")
    assert "time limit" in completed.stderr
    assert "no findings" not in completed.stderr


def test_a_host_crash_reports_its_line_and_preserves_stdout(endings):
    run = cufrt.audit_program(endings, ["crash"])
    assert (run.stdout, run.report.status) == ("so far\n", 139)
    assert list_findings(run.report) == [("host-crash", 8, 1)]


def test_a_stack_overflow_is_reported_as_such(endings):
    (finding,) = cufrt.audit_program(endings, ["overflow"]).report.findings
    assert (finding.kind, "the stack overflowed" in finding.message) == ("host-crash", True)
    assert 12 <= finding.line <= 15


def test_an_out_of_bounds_copy_names_its_array_and_bounds():
    report = cufrt.audit_program(PROGRAMS / "faulty" / "copy_past_end.cuf", policy="scoped").report
    assert "`d(100, 9)`, but the bounds are (1:100, 1:8)" in str(report.findings)


HANDLED_SIGSEGV = """#include <setjmp.h>
#include <sys/mman.h>
static sigjmp_buf back;
static char *page;
static void recover(int signal) { RECOVERY; }
int main(void) {
  signal(SIGSEGV, recover);
  volatile char *data = CUF(MemAlloc)(8, 0, __FILE__, __LINE__);
  page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!sigsetjmp(back, 1)) *(volatile char *)page = 1;
  puts("recovered");
  *data = 1;
  CUF(MemFree)((void *)data, 0, __FILE__, __LINE__);
}
"""


@pytest.mark.parametrize("recovery", ["mprotect(page, 4096, PROT_WRITE)", "siglongjmp(back, 1)"])
def test_a_signal_that_the_program_handles_is_not_a_crash_and_keeps_the_trap_active(recovery):
    run = cufrt.audit_program(compile_c_program(HANDLED_SIGSEGV, flags=[f"-DRECOVERY={recovery}"]))
    assert (run.stdout, run.report.status) == ("recovered\n", 0)
    assert list_findings(run.report) == [("host-access", 12, 1)]


TWO_VARIANT_SOURCE = """subroutine NAME()
#ifdef LEAKS
  real, device, pointer :: lost(:)
  allocate(lost(4))
#else
  real, device, allocatable :: tidy(:)
  allocate(tidy(4))
#endif
end subroutine
"""


def test_one_source_built_twice_has_distinct_sites():
    source = write_file("twice.CUF", TWO_VARIANT_SOURCE)
    cufrt.build([source, "-c", "-DNAME=tidies"], "tidies.o")
    cufrt.build([source, "-c", "-DNAME=leaks", "-DLEAKS"], "leaks.o")
    main = write_file("main.f90", "call tidies()\ncall leaks()\nend\n")
    report = cufrt.audit_program([main, "tidies.o", "leaks.o"]).report
    assert list_findings(report) == [("data-leak", 4, 1)]
    assert {("lost", 3), ("tidy", 6)} <= {
        (placement.name, placement.line) for placement in report.placements
    }


MISUSED_KERNELS = """module m
contains
  attributes(global) subroutine votes(a)
    integer :: a(*)
    a(threadIdx%x) = ballot_sync(1, 1)
  end subroutine
  attributes(global) subroutine stops()
    error stop 'gave up'
  end subroutine
end module
use m
use cudafor
integer, device :: a(2)
call votes<<<1, 2>>>(a)
i = cudaDeviceSynchronize()
call stops<<<1, 1>>>()
print '(3l1)', cudaDeviceSynchronize() /= 0, cudaGetLastError() /= 0, cudaDeviceSynchronize() /= 0
end
"""


def test_a_lane_outside_its_mask_is_reported_and_a_kernel_error_is_sticky():
    run = cufrt.audit_program(write_file("misused.cuf", MISUSED_KERNELS), policy="scoped")
    assert (run.stdout, list_kinds(run.report)) == ("TTT\n", ["barrier-divergence", "kernel-crash"])
    assert "not in the mask" in str(run.report.findings)
    assert "gave up" in str(run.report.findings)
