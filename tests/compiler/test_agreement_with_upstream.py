"""`check` and `conservative` against the rule that they model, and `check` against an audit."""

import pytest
from oracle.program import generate_program
from support import compile_c_program, list_findings, run_checked, write_file

import cufrt

OPTIONAL = """module kernels
  type mesh
    integer, device, allocatable :: cells(:)
  end type
  integer, device, allocatable :: weights(:)
contains
  attributes(global) subroutine mark(cells)
    integer, optional :: cells(:)
    if (present(cells)) cells(threadIdx%x) = 1
  end subroutine
  subroutine visit(grid)
    type(mesh) :: grid
    call mark<<<1, 2>>>(grid%cells)
    call mark<<<1, 2>>>(weights)
  end subroutine
end module
use kernels
type(mesh) :: grid
allocate(grid%cells(2), weights(2))
call visit(grid)
end
"""


def get_finding_lines(report, *kinds):
    return {finding.line for finding in report.findings if finding.kind in kinds}


def test_a_launch_is_followed_through_an_optional_dummy():
    report = cufrt.check(write_file("optional.cuf", OPTIONAL))
    assert list_findings(report) == [("host-descriptor", 13, 1), ("leak", 14, 1)]
    assert [finding.severity for finding in report.findings] == ["error", "note"]
    launched = [row for row in report.placements if row.launched]
    assert [(r.name, r.procedure, r.line, r.column, r.compiler, r.released) for r in launched] == [
        ("grid%cells", "visit", 13, 5, "stack", False),
        ("weights", "visit", 14, 5, "managed", False),
    ]


def test_conservative_leaves_a_scalars_descriptor_on_the_stack():
    source = """subroutine work()
      type bag
        integer, device, allocatable :: items(:)
      end type
      type(bag) :: one
      allocate(one%items(2))
    end subroutine
    call work(); call work()
    end"""
    report = cufrt.audit_program(write_file("scalar.cuf", source), policy="conservative").report
    assert [row.decided for row in report.placements if row.rule == "descriptor"] == ["stack"]
    assert (report.findings, report.descriptors.allocated) == ([], 0)


def test_a_device_dummy_that_goes_to_c_belongs_in_managed_memory():
    source = """subroutine forward(field)
      real(8), device, contiguous :: field(:,:)
      interface
        subroutine solve(field) bind(c)
          real(8), device :: field(:,:)
        end subroutine
      end interface
      call solve(field)
    end subroutine"""
    assert list_findings(cufrt.check(write_file("foreign.cuf", source))) == [
        ("host-descriptor", 8, 1)
    ]


def test_a_pointer_component_stays_on_the_host_in_managed_mode():
    source = """use cufrt
    type pair
      integer, allocatable :: owned(:)
      integer, pointer :: borrowed(:)
    end type
    type(pair) :: both
    allocate(both%owned(2), both%borrowed(2))
    print *, cufrt_space(both%owned) == cufrt_managed, cufrt_space(both%borrowed) == cufrt_host
    deallocate(both%borrowed)
    end"""
    run = cufrt.audit_program([write_file("pair.cuf", source), "-gpu=mem:managed"], policy="scoped")
    assert (run.stdout.split(), run.report.errors) == (["T", "T"], [])


def test_an_allocation_keeps_its_stream_and_device_data_can_be_made_managed():
    program = compile_c_program("""
    int _FortranAAllocatableAllocate(void *, int64_t *, bool, void *, const char *, int, void *);
    int cudaStreamCreate(void **);
    struct vector { void *base; size_t bytes; int version; char codes[4]; long dim[3]; };
    static void show(void *data, void *stream) {
      cufrt_probe_result seen;
      cufrt_probe(data, &seen);
      printf("%d %d ", CUF(GetAssociatedStream)(data) == stream, seen.space == CUFRT_MANAGED);
    }
    int main(void) {
      void *stream;
      struct vector plain = {NULL, 4, 20240719, {1, 9, 2, 4}, {1, 3, 4}}, cuda = plain;
      CUF(RegisterAllocator)();
      cudaStreamCreate(&stream);
      _FortranAAllocatableAllocate(&plain, (int64_t *)&stream, 0, 0, __FILE__, __LINE__, 0);
      CUF(AllocatableAllocate)(&cuda, (int64_t *)&stream, 0, 0, 0, __FILE__, __LINE__, 0);
      show(plain.base, stream);
      show(cuda.base, stream);
    }""")
    assert run_checked([program], env={"NV_CUDAFOR_DEVICE_IS_MANAGED": "0"}) == "1 0 1 0 "
    assert run_checked([program], env={"NV_CUDAFOR_DEVICE_IS_MANAGED": "1"}).split()[1::2] == [
        "1",
        "1",
    ]


@pytest.mark.parametrize("seed", [19, 22])
def test_check_predicts_the_audit_of_a_generated_program(seed):
    """In these, two launches share a descriptor, and one is built far from its launch."""
    inputs = [write_file("generated.cuf", generate_program(seed).cuda), "-w"]
    checked, audited = cufrt.check(inputs), cufrt.audit_program(inputs, checks="none").report
    assert (
        get_finding_lines(checked, "host-descriptor")
        == get_finding_lines(audited, "host-descriptor")
        != set()
    )
    assert (
        get_finding_lines(checked, "leak", "needless-managed")
        == get_finding_lines(audited, "leak")
        != set()
    )


def test_sampling_descriptors_gives_the_same_report_as_lowering_all(monkeypatch):
    inputs = [
        write_file("generated.cuf", generate_program(19).cuda),
        write_file("optional.cuf", OPTIONAL),
        "-w",
    ]
    sampled = cufrt.check(inputs)
    monkeypatch.setattr("cufrt.compiler.placement.descriptors.keep_samples", lambda *given: None)
    assert cufrt.check(inputs) == sampled
    assert {"stack", "managed"} <= {row.compiler for row in sampled.placements}
