"""Compares the simulated device's checks with tools that check the same loops on the host."""

import shutil

from goals import PROGRAMS, Session, make_output_reader

import cufrt
from cufrt.bench import harness
from cufrt.compiler.targets.sim.target import uses_avx2
from cufrt.errors import CufrtError

SOURCE = PROGRAMS / "checked.F90"
SWEEPS = (
    ("stencil", "stencil", 256),
    ("stencil", "stencil", 1024),
    ("stencil", "stencil", 2048),
    ("transpose with a barrier", "transpose", 1024),
    ("scattered reads", "gather", 1024),
)
"""Each case's label, its argument to the program, and the side length of the arrays."""
REQUIRED_TOOLS = ("gfortran", "valgrind", "time")


def _measure_peak_bytes(command: list[str], environment: dict[str, str]) -> int:
    output, _ = harness.run_command(
        ["time", "-f", "%M", "-o", "/dev/stdout", *command], environment
    )
    return int(output.split()[-1]) * 1024


def _measure_shadow_memory(session: Session, program: str) -> None:
    """Measures the checks' memory as a difference between two sizes, to exclude fixed costs."""
    extra = {
        side: _measure_peak_bytes(
            [program, "stencil", str(side)], session.make_audit_environment("all")
        )
        - _measure_peak_bytes(
            [program, "stencil", str(side)], session.make_audit_environment("none")
        )
        for side in (1024, 2048, 4096)
    }

    def compute_overhead_ratio(small: int, large: int) -> float:
        touched = 3 * 4 * (large**2 - small**2)  # three arrays of 4-byte elements
        return (extra[large] - extra[small]) / touched

    smaller, larger = compute_overhead_ratio(1024, 2048), compute_overhead_ratio(2048, 4096)
    session.add_goal("the records' memory, against the device memory touched", larger, at_most=3)
    session.add_goal(
        "that ratio, against the same at a quarter the size", larger / smaller, at_most=1.2
    )


def measure_checks(session: Session) -> None:
    if not all(map(shutil.which, REQUIRED_TOOLS)):
        raise CufrtError(
            f"install the reference tools with `apt-get install {' '.join(REQUIRED_TOOLS)}`"
        )
    cufrt_program, serial, sanitized = (
        str(session.work / name) for name in ("simulated", "serial", "sanitized")
    )
    cufrt.build([SOURCE, "-cuda", "-O2", "-w", "-J", session.work], cufrt_program, target="sim")
    gfortran = ["gfortran", "-O2", "-g", "-J", str(session.work), str(SOURCE)]
    if uses_avx2():  # as the kernels get
        gfortran.append("-mavx2")
    harness.run_command([*gfortran, "-o", serial])
    harness.run_command([*gfortran, "-fsanitize=thread", "-o", sanitized])
    for name, sweep, side in SWEEPS:
        arguments, case = (sweep, str(side)), f"{name}, {side} x {side}"
        variants = {
            "all checks": make_output_reader(
                cufrt_program, *arguments, environment=session.make_audit_environment("all")
            ),
            "`--checks none`": make_output_reader(
                cufrt_program, *arguments, environment=session.make_audit_environment("none")
            ),
            "no audit": make_output_reader(cufrt_program, *arguments),
            "ThreadSanitizer": make_output_reader("setarch", "-R", sanitized, *arguments),
            "Valgrind": make_output_reader("valgrind", "-q", serial, *arguments),
        }
        cufrt_seconds, _, _, sanitizer, valgrind = session.compare_variants(case, variants).values()
        if sweep == "stencil":
            session.add_goal(
                "speed against ThreadSanitizer", sanitizer / cufrt_seconds, case=case, at_least=2
            )
            session.add_goal(
                "speed against Valgrind", valgrind / cufrt_seconds, case=case, at_least=4
            )
    for row in session.rows:
        row.simulated = row.name not in ("ThreadSanitizer", "Valgrind")
    _measure_shadow_memory(session, cufrt_program)
