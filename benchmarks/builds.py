"""Times `cufrt build` against stock flang, and times `cufrt check`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from goals import CUFRT, EXAMPLES, PROGRAMS, Session, get_self_and_child_cpu_time
from simulator import STENCIL

import cufrt
from cufrt.compiler.flang.toolchain import find_toolchain

_KERNEL = """  attributes(global) subroutine scale(a, b)
    real :: a(:,:), b(:,:)
    b(1, 1) = a(1, 1)
  end subroutine
"""
_LAUNCHING = """  subroutine step{n}(a, count)
    real, device :: a(:,:)
    real, device, allocatable :: b(:,:)
    integer :: count
    real :: work(count)
    allocate(b(count, 2))
    call scale<<<1, 32>>>(a(:, 1:{n}), b)
    work = {n}
    print *, sum(work + 1)
  end subroutine
"""
_PLAIN = """  subroutine step{n}(a, count)
    real :: a(:,:)
    real, allocatable :: b(:,:)
    integer :: count
    real :: work(count)
    allocate(b(count, 2))
    b = a(:, 1:2) * {n}
    work = b(:, 1) + b(:, 2)
    print *, sum(work + 1)
  end subroutine
"""
_MAIN = """program small
  use long
  real :: a(8, 2) = 1
  call step1(a, 8)
end program
"""
# Without -cuda, flang treats the two directives as comments, and compiles the same loop.
_KERNEL_LOOP = """  subroutine step{n}(a, b, count)
    real :: a(:), b(:)
    !@cuf attributes(device) :: a, b
    integer :: count, i
    !$cuf kernel do <<<*, *>>>
    do i = 2, count - 1
      a(i) = a(i) + {n} * (b(i - 1) + b(i + 1))
      if (a(i) < 0) a(i) = 0
    end do
  end subroutine
"""


def _write_long_source(path: Path, procedure: str, lines: int, prologue: str = "") -> Path:
    procedures = (procedure.format(n=n) for n in range(1, lines // procedure.count("\n")))
    path.write_text(f"module long\ncontains\n{prologue}{''.join(procedures)}end module\n")
    return path


def _write_launch_source(session: Session, lines: int) -> Path:
    return _write_long_source(session.work / f"launches{lines}.cuf", _LAUNCHING, lines, _KERNEL)


def _compare_with_flang(session: Session, case: str, inputs: list[str | Path], cuda: bool) -> None:
    arguments: list[str | Path] = [
        *inputs,
        "-O2",
        "-w",
        "-J",
        session.work,
        "-o",
        session.work / "built",
    ]
    cufrt_command: list[str | Path] = [
        CUFRT,
        "build",
        "--target",
        "sim",
        *(["-cuda"] if cuda else []),
    ]
    variants = {
        "`cufrt build`": session.make_command_timer(*cufrt_command, *arguments),
        "flang, on the same loops" if cuda else "flang": session.make_command_timer(
            find_toolchain().flang, *arguments
        ),
    }
    cufrt_seconds, flang_seconds = session.compare_variants(case, variants).values()
    session.add_goal(
        "time against flang", cufrt_seconds / flang_seconds, case=case, at_most=2 if cuda else 1.3
    )


@dataclass
class _TimedCall:
    """Times `function` in this process, and records Python's share of its CPU time."""

    session: Session
    function: Callable[[], object]
    python_share: float = 0

    def __call__(self) -> float:
        started, (own_before, tools_before) = (
            self.session.read_clock(),
            get_self_and_child_cpu_time(),
        )
        self.function()
        own, tools = get_self_and_child_cpu_time()
        self.python_share = (own - own_before) / (own - own_before + tools - tools_before)
        return self.session.read_clock() - started


def _measure_python_share(session: Session) -> None:
    def make_build_call(*inputs: str | Path) -> _TimedCall:
        arguments = [*inputs, "-w", "-J", session.work]
        return _TimedCall(
            session, lambda: cufrt.build(arguments, session.work / "built", target="sim")
        )

    jobs = {
        "30 lines": make_build_call(EXAMPLES / "leak_loop.cuf"),
        "the stencil example": make_build_call(*STENCIL),
        "1,000 lines of launches": make_build_call(_write_launch_source(session, 1000), "-c"),
    }
    session.compare_variants("`cufrt.build()`", jobs)
    for name, job in jobs.items():
        session.add_goal(f"Python's share of {name}", 100 * job.python_share, "%", at_most=50)


def measure_builds(session: Session) -> None:
    small = _write_long_source(session.work / "small.f90", _PLAIN, 30)
    small.write_text(small.read_text() + _MAIN)
    large = _write_long_source(session.work / "plain.f90", _PLAIN, 1000)
    loops = _write_long_source(session.work / "loops.f90", _KERNEL_LOOP, 510)
    _compare_with_flang(session, "no CUDA: 30 lines", [small, "-c"], cuda=False)
    _compare_with_flang(session, "no CUDA: 30 lines, linked", [small], cuda=False)
    _compare_with_flang(session, "no CUDA: 1,000 lines", [large, "-c"], cuda=False)
    _compare_with_flang(session, "three kernels", [PROGRAMS / "checked.F90", "-c"], cuda=True)
    _compare_with_flang(session, "fifty kernel loops", [loops, "-c"], cuda=True)
    _measure_python_share(session)
    audit = session.make_command_timer(
        CUFRT, "audit", "--device", "sim", EXAMPLES / "leak_loop.cuf", allowed_statuses=(1,)
    )
    best = min(audit() for _ in range(session.rounds))
    session.add_goal("build and audit 30 lines", best, " s", at_most=2)


def measure_check_command(session: Session) -> None:
    def make_check_call(lines: int) -> _TimedCall:
        source = _write_launch_source(session, lines)
        return _TimedCall(session, lambda: cufrt.check([source, "-w"]))

    session.rounds = 1  # a run this long averages out its own noise
    make_check_call(100)()  # loads the compiler, which would understate the growth ratio
    jobs = {"2,000 lines": make_check_call(2000), "20,000 lines": make_check_call(20000)}
    short, long = session.compare_variants("`cufrt check`", jobs).values()
    session.add_goal("20,000 lines", long, " s", at_most=10)
    session.add_goal("20,000 lines against 2,000", long / short, at_most=12)
    for name, job in jobs.items():
        slowdown = 1 / (1 - job.python_share)
        session.add_goal(f"{name}, against the flang tools that it calls", slowdown, at_most=3)
