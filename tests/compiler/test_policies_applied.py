import pytest
from support import EXAMPLES, list_findings, list_kinds, normalize_lines, run_cufrt, write_file

import cufrt
from cufrt.compiler.placement import descriptor_storage
from cufrt.policy import Decision, Scoped


class NeverManaged(Scoped):
    def descriptor(self, facts):
        return Decision("stack", "wrong on purpose")


class AlwaysManaged(Scoped):
    def descriptor(self, facts):
        return Decision("managed", "wrong on purpose")


def test_a_policy_that_is_wrong_in_either_direction_is_detected_at_run_time():
    assert list_findings(
        cufrt.audit_program(EXAMPLES / "leak_loop.cuf", policy=NeverManaged).report
    ) == [("host-descriptor", 22, 1000)]
    report = cufrt.audit_program(EXAMPLES / "clean.cuf", policy=AlwaysManaged).report
    assert list_kinds(report) == ["leak"]
    assert all(finding.never_launched == finding.count for finding in report.findings)


def test_the_probe_detects_a_decision_that_was_not_applied(monkeypatch):
    monkeypatch.setattr(descriptor_storage, "_move_to_stack", lambda module, site, call: call)
    report = cufrt.audit_program(
        [EXAMPLES / "acc_present.cuf", "-fopenacc"], policy="conservative"
    ).report
    assert ("placement-mismatch", 7, 1) in list_findings(report)
    assert [(row.decided, row.observed) for row in report.placements] == [("stack", "managed")]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("return Decision('stack', 'mine')", 1, "host-descriptor"),
        ("return 'stack'", 2, "leak_loop.cuf:15: the policy returned 'stack'"),
        ("return 1 / 0", 2, "the policy raised ZeroDivisionError"),
    ],
)
def test_a_policy_from_a_file(body, status, message):
    write_file(
        "mine.py",
        f"from cufrt.policy import *\nclass Mine(Scoped):\n  def descriptor(self, facts): {body}\n",
    )
    process = run_cufrt("audit", "--policy", "mine.py:Mine", EXAMPLES / "leak_loop.cuf")
    assert (process.returncode, message in process.stderr, "Traceback" in process.stderr) == (
        status,
        True,
        False,
    )


ELSEWHERE = """
module elsewhere
  type :: bag
    real :: fixed(2)
    real, allocatable :: items(:)
  end type
contains
  subroutine regrow(a)
    real, allocatable :: a(:)
    deallocate(a)
    allocate(a(7))
    a(:) = 1
  end subroutine
  subroutine empty(b)
    type(bag) :: b
    deallocate(b%items)
  end subroutine
end module
"""
COMPONENTS = """
use cufrt
use elsewhere
type(bag) :: one, two
real, allocatable :: plain(:)
do i = 1, 3
  allocate(one%items(2))
  one%items = [1., 2., 3.]
  print *, cufrt_space(one%fixed), cufrt_space(one%items), nint(sum(one%items(:)))
  call move_alloc(one%items, plain)
  call move_alloc(plain, two%items)
  call regrow(two%items)
  one = two
  print *, cufrt_space(one%items), size(one%items)
  call empty(one)
  deallocate(two%items)
  call local()
end do
contains
  subroutine local()
    type(bag) :: scoped
    scoped%items = [4.]
    print *, cufrt_space(scoped%items)
  end subroutine
end
"""


@pytest.mark.parametrize("policy", ["conservative", "scoped"])
def test_every_release_of_a_managed_component_reaches_its_owner(policy):
    inputs = [
        write_file("elsewhere.cuf", ELSEWHERE),
        write_file("main.cuf", COMPONENTS),
        "-gpu=mem:managed",
    ]
    result = cufrt.audit_program(inputs, policy=policy)
    assert normalize_lines(result.stdout) == ["0 3 6", "3 7", "3"] * 3
    assert set(list_kinds(result.report)) <= ({"leak"} if policy == "conservative" else set())
    assert result.report.data.live_bytes == 0


def test_a_component_can_be_freed_by_code_that_plain_flang_compiled():
    from support import run_checked

    run_checked(
        [
            "flang-22",
            "-c",
            "-fPIC",
            write_file(
                "plain.f90", "subroutine drop(a)\nreal, allocatable :: a(:)\ndeallocate(a)\nend\n"
            ),
        ]
    )
    main = (
        "interface\nsubroutine drop(a)\nreal, allocatable :: a(:)\nend\nend interface\ntype t\n"
        "real, allocatable :: a(:)\nend type\ntype(t) :: x\nallocate(x%a(5))\ncall drop(x%a)\nend\n"
    )
    report = cufrt.audit_program(
        [write_file("main.cuf", main), "plain.o", "-gpu=mem:managed"], policy="scoped"
    ).report
    assert (report.findings, report.data.total_bytes, report.data.live_bytes) == ([], 20, 0)


ARRAYS = """
program p
  do i = 1, 3
    call work(4000000)
  end do
contains
  subroutine work(n)
    real :: automatic(n), small(2)
    small = 1
    automatic = 2
    call show(small + 1)
    print *, nint(automatic(n))
  end subroutine
end
subroutine show(a)
  real :: a(2)
  real :: local
  print *, abs(loc(a) - loc(local)) < 100000
end
"""


def test_place_arrays_moves_an_array_that_would_overflow_the_stack_and_a_small_temporary():
    source = write_file(
        "arrays.f90",
        ARRAYS.replace("4000000", "400000000").replace(
            "automatic = 2", "automatic(1) = 2; automatic(n) = 2"
        ),
    )
    assert cufrt.audit_program(source, policy="scoped").report.status == 139
    assert (
        normalize_lines(cufrt.audit_program(source, policy="scoped", place_arrays=True).stdout)
        == ["T", "2"] * 3
    )
    limits = cufrt.policy.ArrayLimits(small_bytes=4)
    assert (
        normalize_lines(
            cufrt.audit_program(source, policy="scoped", place_arrays=True, limits=limits).stdout
        )
        == ["F", "2"] * 3
    )


def test_device_code_keeps_its_arrays_and_host_dummies_are_still_repacked():
    source = write_file(
        "s.cuf",
        "attributes(global) subroutine k()\nreal :: a(9)\na(1) = 1\nend\nsubroutine s(x)\n"
        "real :: x(:)\nx(1) = 1\nend\n",
    )
    report = cufrt.check([source, "-frepack-arrays"])
    assert [(row.rule, row.decided) for row in report.placements] == [("repack", "repacked")]


def test_a_descriptor_for_bind_c_code_is_managed_for_the_call():
    write_file(
        "look.c",
        "#include <cufrt.h>\n#include <stdio.h>\nvoid look(void *d) { cufrt_probe_result r; "
        'cufrt_probe(d, &r); printf("%d\\n", r.space); }\n',
    )
    write_file(
        "main.cuf",
        "interface\nsubroutine look(a) bind(c)\nreal, device :: a(:)\nend\nend interface\n"
        "real, device :: a(4)\ncall look(a)\nend\n",
    )
    result = cufrt.audit_program(["main.cuf", "look.c"], policy="scoped")
    assert (result.stdout, result.report.findings) == ("3\n", [])


MAPS = """
type :: holder
  real, pointer :: values(:)
  real, allocatable :: owned(:)
end type
type :: bare
  real, pointer :: values(:)
end type
type(holder) :: mixed
type(bare) :: b
!$omp target map(to: mixed) map(from: t)
t = mixed%owned(1)
!$omp end target
!$omp target map(to: b) map(from: n)
n = size(b%values)
!$omp end target
!$omp target data map(to: b%values)
!$omp target map(from: t)
t = b%values(1)
!$omp end target
!$omp end target data
!$omp target teams distribute parallel do map(from: t)
do i = 1, 3
  t = b%values(i)
end do
end
"""


def test_mappers_that_deep_copy_and_regions_that_read_through_an_unmapped_pointer():
    report = cufrt.check([write_file("maps.f90", MAPS), "-fopenmp"])
    assert [
        (finding.line, finding.name, "deep-copies" in finding.message)
        for finding in report.findings
    ] == [(11, "mixed%values", True), (22, "b%values", False)]
