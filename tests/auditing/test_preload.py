"""`audit --preload`, against a small stub of another CUDA Fortran runtime."""

import pytest
from support import EXAMPLES, list_findings, run_checked, run_cufrt, write_file

import cufrt

# As flang's own CUDA runtime does, it refers to the parts of the Fortran runtime that it builds on.
OTHER_RUNTIME = r"""
#include <stdio.h>
#include <stdlib.h>
extern char _ZN7Fortran7runtime17allocatorRegistryE __attribute__((weak));
extern char _FortranAAllocatableAllocate __attribute__((weak));
void *builds_on[] = {&_ZN7Fortran7runtime17allocatorRegistryE, &_FortranAAllocatableAllocate};
void *_FortranACUFAllocDescriptor(size_t bytes) { puts("theirs"); return malloc(bytes); }
void _FortranACUFFreeDescriptor(void *descriptor) { free(descriptor); }
void _FortranACUFRegisterAllocator(void) {}
int _FortranACUFAllocatableAllocate(void) { return 99; }
void _FortranACUFOfTheFuture(void) {}
"""
PROGRAM = """#include <stdlib.h>
void *_FortranACUFAllocDescriptor(size_t, const char *, int), _FortranACUFOfTheFuture(void);
void _FortranACUFFreeDescriptor(void *, const char *, int);
int cudaDeviceSynchronize(void) __attribute__((weak));
int main(int count, char **words) {
  for (int i = 0; i < atoi(words[1]); i++) {
    _FortranACUFFreeDescriptor(_FortranACUFAllocDescriptor(72, __FILE__, __LINE__), "", 0);
    _FortranACUFAllocDescriptor(72, __FILE__, __LINE__);
  }
  EXTRA;
}
"""
FORTRAN = """
use iso_c_binding
interface
  subroutine register() bind(c, name="_FortranACUFRegisterAllocator")
  end
  integer function cuda_allocate(a, stream, pinned, has_stat, message, file, line) &
      bind(c, name="_FortranACUFAllocatableAllocate")
    integer, allocatable :: a
    integer(8), value :: stream, pinned, has_stat, message, file, line
  end
end interface
integer, allocatable :: a
call register()
print '(i0, l2)', cuda_allocate(a, 0_8, 0_8, 1_8, 0_8, 0_8, 0_8), allocated(a)
end
"""


@pytest.fixture
def shared_runtime(tmp_path):
    run_checked(
        ["cc", "-shared", "-fPIC", write_file("other.c", OTHER_RUNTIME), "-o", "libother.so"]
    )
    return [tmp_path / "libother.so"]


def link_program(inputs, extra=""):
    run_checked(["cc", f"-DEXTRA={extra}", write_file("app.c", PROGRAM), *inputs, "-o", "app"])
    return "./app"


def test_preload_replaces_a_shared_runtime(shared_runtime):
    program = link_program(shared_runtime)
    assert run_checked([program, "1"]) == "theirs\n" * 2
    with pytest.raises(cufrt.CufrtError, match="give --preload"):
        cufrt.audit_program(program, ["3"])
    completed = run_cufrt("audit", "--preload", "--json", "run.json", program, "--", "3")
    assert (completed.returncode, completed.stdout) == (1, "")
    assert list_findings(cufrt.load_report("run.json")) == [("leak", 8, 3)]


def test_preload_passes_through_a_script_and_keeps_the_users_ld_preload(shared_runtime):
    script = f"{link_program(shared_runtime)} 2; echo $LD_PRELOAD"
    run = cufrt.audit_program(
        "sh", ["-c", script], preload=True, environment={"LD_PRELOAD": "libm.so.6"}
    )
    assert (run.stdout, list_findings(run.report)) == ("libcufrt.so:libm.so.6\n", [("leak", 8, 2)])


def test_preload_uses_the_programs_own_fortran_runtime(shared_runtime):
    force_link = "-Wl,--undefined=_FortranAAllocatableAllocate"  # a weak reference is not enough
    run_checked(
        ["flang-22", write_file("app.f90", FORTRAN), *shared_runtime, force_link, "-o", "app"]
    )
    assert cufrt.audit_program("./app", preload=True).stdout == "0 T\n"


def test_an_unimplemented_entry_point_is_named_in_a_note(shared_runtime):
    program = link_program(shared_runtime, "_FortranACUFOfTheFuture()")
    report = cufrt.audit_program(program, ["0"], preload=True).report
    assert report.findings == []
    assert "cufrt lacks _FortranACUFOfTheFuture," in report.notes[0]


@pytest.mark.parametrize(
    ("flags", "message"), [([], "cannot replace"), (["-s"], "--preload had no effect")]
)
def test_a_static_runtime_is_an_error_and_never_a_clean_audit(flags, message):
    program = link_program([write_file("other.c", OTHER_RUNTIME), *flags])
    with pytest.raises(cufrt.CufrtError, match=message):
        cufrt.audit_program(program, ["3"], preload=True)


def test_a_stripped_static_runtime_over_shared_cuda_gets_a_note():
    program = link_program([write_file("other.c", OTHER_RUNTIME), "-s"], "cudaDeviceSynchronize()")
    assert (
        "only its CUDA calls" in cufrt.audit_program(program, ["3"], preload=True).report.notes[0]
    )


def test_sources_are_rejected():
    with pytest.raises(cufrt.CufrtError, match="takes an executable"):
        cufrt.audit_program(EXAMPLES / "clean.cuf", preload=True)
