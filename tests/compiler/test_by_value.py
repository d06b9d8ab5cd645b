"""The policy `by-value`: descriptors travel in a kernel's own parameters."""

import re

import pytest
from emulator import get_environment
from support import normalize_lines, run_checked, write_file

import cufrt

KERNELS = """module kernels
  type holder
    real, device, pointer :: view(:)
  end type
contains
  attributes(global) subroutine add(a, extra, p)
    real :: a(:, :)
    real, optional :: extra(:)
    real, device, pointer :: p(:)
    a(threadIdx%x, 2) = a(threadIdx%x, 2) + p(lbound(p, 1))
    if (present(extra)) a(threadIdx%x, 1) = extra(threadIdx%x)
  end subroutine
  attributes(global) subroutine make(p)
    real, device, allocatable :: p(:)
    allocate(p(3))
  end subroutine
end module
"""
MAIN = """use cudafor
use kernels
real, device :: a(2, 4)
real, device, allocatable :: c(:)
real, device, target :: b(4)
type(holder) :: h
real :: host(2, 4)
a = 0
b = [1.0, 2.0, 3.0, 4.0]
h%view => b(3:4)
call add<<<1, 2>>>(a(:, 1:4:2), p=h%view)
call add<<<1, 2>>>(a(:, 2:3), b(1:2), h%view)
call make<<<1, 1>>>(c)
host = a
print '(8f3.0, l2)', host, allocated(c)
end
"""
EXPECTED_OUTPUT = ["0. 0. 1. 2. 6. 6. 0. 0. T"]


def test_only_the_descriptor_that_a_kernel_changes_is_allocated():
    result = cufrt.audit_program(write_file("p.cuf", KERNELS + MAIN), policy="by-value")
    assert (normalize_lines(result.stdout), result.report.findings) == (EXPECTED_OUTPUT, [])
    assert result.report.descriptors.allocated == 1
    launched = [
        (p.line - 17, p.decided, p.observed) for p in result.report.placements if p.launched
    ]
    assert set(launched) == {
        (11, "parameter", "parameter"),
        (11, "parameter", None),  # the absent argument
        (12, "parameter", "parameter"),
        (13, "managed", "managed"),
    }


@pytest.mark.parametrize(
    ("of_kernels", "of_launches"), [("by-value", "scoped"), ("scoped", "by-value")]
)
def test_a_launch_and_its_kernel_may_have_different_policies(of_kernels, of_launches):
    cufrt.build([write_file("k.cuf", KERNELS), "-c"], "k.o", policy=of_kernels, target="sim")
    cufrt.build([write_file("m.cuf", MAIN), "k.o"], "program", policy=of_launches, target="sim")
    result = cufrt.audit_program("./program")
    assert (normalize_lines(result.stdout), result.report.findings) == (EXPECTED_OUTPUT, [])


def test_the_output_is_the_same_under_emulation():
    cufrt.build(write_file("p.cuf", KERNELS + MAIN), "program", target="sm_90")
    assert normalize_lines(run_checked(["./program"], env=get_environment())) == EXPECTED_OUTPUT


def test_the_ptx_reads_parameters_and_global_memory_directly():
    text = """attributes(global) subroutine twice(a, b)
real :: a(:, :), b(:)
a(threadIdx%x, blockIdx%x) = 2 * b(threadIdx%x)
end
end
"""
    ptx = cufrt.build(write_file("p.cuf", text), "program", target="sm_90").read_bytes()
    assert re.search(rb"\.param \.align 8 \.b8 \w+\[72\]", ptx)
    entry = ptx[ptx.index(b".entry") :].partition(b"ret;")[0]
    assert set(re.findall(rb"\b(?:ld|st)\.\w+", entry)) == {b"ld.param", b"ld.global", b"st.global"}


def test_descriptors_beyond_the_parameter_limit_are_copied():
    names = [f"a{number}" for number in range(24)]
    listed, sizes = ", &\n".join(names), " + &\n".join(f"size({name})" for name in names)
    text = f"""module m
contains
attributes(global) subroutine total(sums, {listed})
integer :: sums(1)
integer, dimension(:, :, :, :, :, :, :) :: {listed}
sums(1) = {sizes}
end
end
use m
integer, device :: a(1, 1, 1, 1, 1, 1, 2), sums(1)
call total<<<1, 1>>>(sums, {", ".join("a" for _ in names)})
i = sums(1)
print *, i
end
"""
    result = cufrt.audit_program(write_file("p.cuf", text), policy="by-value")
    assert (normalize_lines(result.stdout), result.report.findings) == (["48"], [])
    assert result.report.descriptors.allocated == 3


def test_the_launch_check_still_finds_freed_data():
    text = MAIN.replace("target :: b(4)", "target, allocatable :: b(:)")
    text = text.replace("b = [", "allocate(b(4))\nb = [").replace(
        "call add", "deallocate(b)\ncall add", 1
    )
    report = cufrt.audit_program(write_file("p.cuf", KERNELS + text), policy="by-value").report
    assert ("stale-data", "p") in {(finding.kind, finding.name) for finding in report.errors}
