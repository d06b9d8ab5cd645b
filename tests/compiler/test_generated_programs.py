"""Seeded mixes of the ways in which a descriptor reaches a kernel."""

import random

import pytest
from support import list_kinds, write_file

import cufrt

MODULE = """
module pieces
  implicit none
  type :: holder
    integer, device, allocatable :: cells(:)
  end type
  integer, device, allocatable, target :: global(:)
contains
  attributes(global) subroutine add(a, amount)
    integer :: a(:)
    integer, value :: amount
    if (threadIdx%x <= size(a)) a(threadIdx%x) = mod(3 * a(threadIdx%x) + amount, 1009)
  end subroutine
  attributes(global) subroutine add_to_allocatable(a, amount)
    integer, allocatable :: a(:)
    integer, value :: amount
    a(threadIdx%x) = mod(a(threadIdx%x) + amount, 1009)
  end subroutine
  subroutine through_dummy(a, amount)
    integer, device :: a(:)
    integer :: amount
    if (mod(amount, 4) == 0) return
    call add<<<1, 16>>>(a, amount)
  end subroutine
  subroutine through_optional(a, amount)
    integer, device, optional :: a(:)
    integer :: amount
    if (present(a)) call add<<<1, 16>>>(a, amount)
  end subroutine
  subroutine through_local(a, amount)
    integer, device :: a(:)
    integer, device, allocatable :: work(:)
    integer :: amount
    allocate(work(size(a)))
    work = a
    call add<<<1, 16>>>(work, amount)
    if (mod(amount, 3) == 0) return
    a = work
  end subroutine
  recursive subroutine halves(a, amount)
    integer, device :: a(:)
    integer :: amount
    call add<<<1, 16>>>(a, amount)
    if (size(a) > 1) call halves(a(1:size(a) / 2), amount + 1)
  end subroutine
end module
"""
VARIABLES = ["fixed", "grown", "global", "object%cells", "view", "plane(:, 2)"]
CALLS = ["add<<<1, 16>>>", "through_dummy", "through_optional", "through_local", "halves"]


def generate_statement(rng):
    variable = rng.choice(VARIABLES)
    if "(" not in variable and rng.random() < 0.5:
        variable += rng.choice(["(2:7)", "(1:8:stride)", "(8:1:-stride)", "(mod(step, 4) + 1:)"])
    amount = f"{rng.randrange(50)} + mod(step, 7)"
    return rng.choices(
        [
            f"call {rng.choice(CALLS)}({variable}, {amount})",
            f"view => {rng.choice(['grown', 'global', 'fixed'])}",
            "call add_to_allocatable<<<1, "
            f"8>>>({rng.choice(['grown', 'global', 'object%cells'])}, {amount})",
            f"if (mod(step, {rng.randrange(2, 5)}) == 0) cycle",
            f"call through_optional(amount={amount})",
        ],
        weights=[12, 2, 2, 1, 1],
    )[0]


def generate_source(seed, statement_count):
    rng = random.Random(seed)
    body = "\n".join(generate_statement(rng) for _ in range(statement_count))
    results = "\n".join(f"host = {variable}\nprint *, host" for variable in VARIABLES)
    return write_file(
        "generated.cuf",
        f"""{MODULE}
use pieces
integer, device, target :: fixed(8), plane(8, 3)
integer, device, allocatable, target :: grown(:)
integer, device, pointer :: view(:)
type(holder) :: object
integer :: host(8), step, steps, stride
read *, steps
stride = 1 + min(steps, 1)
allocate(grown(8), global(8), object%cells(8))
fixed = 1; plane = 2; grown = 3; global = 4; object%cells = 5
view => grown
do step = 1, steps
{body}
end do
{results}
end
""",
    )


@pytest.mark.parametrize("seed", range(8))
def test_scoped_prints_the_same_as_flang_with_no_findings(seed):
    inputs = [generate_source(seed, 25), "-w", *["-O2"] * (seed % 2)]
    compiler_result, scoped_result = (
        cufrt.audit_program(inputs, policy=policy, stdin="300") for policy in ("compiler", "scoped")
    )
    assert (scoped_result.stdout, scoped_result.report.findings, scoped_result.report.status) == (
        compiler_result.stdout,
        [],
        0,
    )
    assert len(set(scoped_result.stdout.split())) > 5
    assert {"leak"} <= set(list_kinds(compiler_result.report)) <= {"host-descriptor", "leak"}


def test_the_pool_is_as_large_after_a_million_steps_as_after_a_hundred_thousand():
    cufrt.build([generate_source(100, 3), "-w"], "program", policy="scoped")
    shorter, longer = (
        cufrt.audit_program("program", stdin=str(steps), checks="none").report
        for steps in (10**5, 10**6)
    )
    assert longer.descriptors.allocated > 500_000
    assert (longer.descriptors.pool_bytes, longer.findings) == (shorter.descriptors.pool_bytes, [])
