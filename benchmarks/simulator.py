"""The simulated device against serial Fortran, and an audit against a plain run."""

from pathlib import Path

from goals import CUFRT, EXAMPLES, PROGRAMS, Session, make_output_reader

import cufrt
from cufrt.compiler.targets.sim.target import uses_avx2

SIZES = (1 << 16, 1 << 24)
STENCIL = sorted((EXAMPLES / "stencil").glob("*.cuf"))
_LOOPS = {
    "serial saxpy": "serial-saxpy",
    "kernel": "kernel",
    "kernel loop": "cuf-loop",
    "serial transpose": "serial-transpose",
    "tiled transpose": "transpose",
}


def _measure_small_launches(session: Session, program: Path) -> None:
    audited, elements = session.make_audit_environment(), str(1 << 25)  # two arrays of 128 MiB
    by_mprotect = {**audited, "CUFRT_SIM_TRAP": "mprotect"}
    variants = {
        "in a queue": make_output_reader(program, "launch", "64", environment=audited),
        "with its wait": make_output_reader(
            program, "launch-and-wait", elements, environment=audited
        ),
        "with its wait, by `mprotect`": make_output_reader(
            program, "launch-and-wait", elements, environment=by_mprotect
        ),
    }
    for name, seconds in session.compare_variants(
        "a small launch", variants, simulated=True
    ).items():
        max_microseconds = 5 if name == "in a queue" else 100
        session.add_goal(f"a small launch {name}", seconds * 1e6, " µs", at_most=max_microseconds)


def measure_simulator(session: Session) -> None:
    program = session.work / "kernels"
    # Kernels get AVX2 where the CPU has it, so the serial loops must too.
    vectors = ["-Xflang", "-target-feature", "-Xflang", "+avx2"] if uses_avx2() else []
    cufrt.build([PROGRAMS / "kernels.cuf", "-O2", "-w", *vectors], program, target="sim")
    for size in SIZES:
        case = f"{size:,} elements"
        variants = {
            name: make_output_reader(program, mode, str(size)) for name, mode in _LOOPS.items()
        }
        saxpy, kernel, loop, serial, tiled = session.compare_variants(case, variants).values()
        for row in session.rows:
            row.simulated = not row.name.startswith("serial")
        session.add_goal("kernel against serial", kernel / saxpy, case=case, at_most=3)
        session.add_goal("kernel loop against serial", loop / saxpy, case=case, at_most=3)
        session.add_goal("tiled against serial", tiled / serial, case=case, at_most=15)
    _measure_small_launches(session, program)


def measure_audit_overhead(session: Session) -> None:
    program = session.work / "stencil"
    cufrt.build([*STENCIL, "-O2", "-w"], program, target="sim")

    def compare_with_audit(checks: str, steps: int) -> list[float]:
        arguments = ("1024", str(steps))
        audit = ("audit", "--checks", checks)
        variants = {
            "alone": session.make_command_timer(program, *arguments),
            f"`cufrt {' '.join(audit)}`": session.make_command_timer(
                CUFRT, *audit, program, "--", *arguments
            ),
        }
        case = f"the stencil example, {steps} steps"
        return list(session.compare_variants(case, variants, simulated=True).values())

    compare_with_audit("all", 50)
    alone, audited = compare_with_audit("none", 300)
    session.add_goal("`--checks none` against no audit", audited / alone, at_most=1.1)
