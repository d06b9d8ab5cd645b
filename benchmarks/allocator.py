"""The C ABI against glibc, mimalloc, jemalloc, LeakSanitizer and heaptrack."""

import shutil
from ctypes.util import find_library
from pathlib import Path

from goals import CUFRT, PROGRAMS, Session, make_output_reader

from cufrt.bench import harness
from cufrt.compiler.driver.link_flags import get_compile_flags, get_link_flags
from cufrt.errors import CufrtError

PATTERNS = {
    "at-once": "freed at once",
    "4096-live": "4,096 live",
    "mixed-sizes": "mixed sizes",
    "5000-sites": "5,000 sites",
    "random-order": "random order",
    "million-live": "a million live",
    "other-thread": "freed by another thread",
}
INSTALL_HINT = (
    "install the reference tools with `apt-get install libmimalloc2.0 libjemalloc2 heaptrack`"
)


def _compile_program(source: str, flags: list[str], output: Path) -> Path:
    common = ["-O2", "-g1", "-fno-builtin", "-pthread"]
    harness.run_command(["cc", *common, PROGRAMS / source, *flags, "-o", output])
    return output


def compile_pairs(session: Session) -> tuple[Path, Path, Path]:
    """Builds pairs.c for cufrt, for malloc and for LeakSanitizer, and returns the three paths."""
    return (
        _compile_program(
            "pairs.c",
            ["-DCUFRT", *get_compile_flags(), *get_link_flags()],
            session.work / "cufrt-pairs",
        ),
        _compile_program("pairs.c", [], session.work / "plain"),
        _compile_program("pairs.c", ["-fsanitize=leak"], session.work / "lsan"),
    )


def _make_preload_environment(name: str) -> dict[str, str]:
    library = find_library(name)
    if not library:
        raise CufrtError(f"{name} is missing: {INSTALL_HINT}")
    return {"LD_PRELOAD": library}


def _measure_two_threads(session: Session, cufrt_program: Path) -> None:
    variants = {
        "one thread": make_output_reader(
            cufrt_program, "at-once", environment=session.make_audit_environment()
        ),
        "two threads": make_output_reader(
            cufrt_program, "two-threads", environment=session.make_audit_environment()
        ),
    }
    one, two = session.compare_variants("a pair, freed at once", variants).values()
    session.add_goal("two threads: pairs a second, against one", one / two, at_least=1.8)


def measure_pairs(session: Session) -> None:
    cufrt_program, malloc_program, lsan = compile_pairs(session)
    no_allocator = _compile_program(
        "no_allocator.c", ["-shared", "-fPIC", *get_compile_flags()], session.work / "idle"
    )
    for pattern, case in PATTERNS.items():
        if pattern == "other-thread" and session.cpu_time:
            continue
        variants = {
            "cufrt": make_output_reader(
                cufrt_program, pattern, environment=session.make_audit_environment("all")
            ),
            "glibc": make_output_reader(malloc_program, pattern),
            "mimalloc": make_output_reader(
                malloc_program, pattern, environment=_make_preload_environment("mimalloc")
            ),
            "jemalloc": make_output_reader(
                malloc_program, pattern, environment=_make_preload_environment("jemalloc")
            ),
            "LeakSanitizer": make_output_reader(lsan, pattern),
            "no allocator": make_output_reader(
                cufrt_program, pattern, environment={"LD_PRELOAD": str(no_allocator)}
            ),
        }
        cufrt_seconds, *untracked, tracked, _ = session.compare_variants(case, variants).values()
        session.add_goal(
            "time against the best malloc", cufrt_seconds / min(untracked), case=case, at_most=1
        )
        session.add_goal(
            "speed against LeakSanitizer", tracked / cufrt_seconds, case=case, at_least=6
        )
    if not session.cpu_time:
        _measure_two_threads(session, cufrt_program)


def _measure_record_bytes(session: Session, cufrt_program: Path) -> None:
    count = 10**7
    harness.run_command([cufrt_program, "leak", str(count)], session.make_audit_environment())
    (ledger,) = (session.work / "ledgers").iterdir()
    thread_record_bytes = 40 / 64  # the owning thread's record of each run of 64 slots
    bytes_per_descriptor = ledger.stat().st_size / count + thread_record_bytes
    session.add_goal("records for each live descriptor", bytes_per_descriptor, " bytes", at_most=8)


def measure_leaks(session: Session) -> None:
    cufrt_program, malloc_program, lsan = compile_pairs(session)
    if not shutil.which("heaptrack"):
        raise CufrtError(f"heaptrack is missing: {INSTALL_HINT}")
    million, ten_million, capture = str(10**6), str(10**7), session.work / "capture"

    def time_heaptrack() -> float:
        recording = session.make_command_timer(
            "heaptrack", "-o", capture, malloc_program, "leak", ten_million
        )()
        captures = session.work.glob("capture.*")
        return recording + session.make_command_timer("heaptrack_print", "-l", "1", *captures)()

    audit = (CUFRT, "audit", "--device", "sim", cufrt_program, "--", "leak")
    variants = {
        "`cufrt audit`": session.make_command_timer(*audit, ten_million, allowed_statuses=(1,)),
        "`cufrt audit`, of 1 million": session.make_command_timer(
            *audit, million, allowed_statuses=(1,)
        ),
        "LeakSanitizer": session.make_command_timer(
            lsan, "leak", ten_million, allowed_statuses=(23,)
        ),
        "heaptrack": time_heaptrack,
        "glibc, with no auditor": session.make_command_timer(malloc_program, "leak", ten_million),
    }
    cufrt_seconds, smaller, sanitizer, tracker, _ = session.compare_variants(
        "leak 10 million and report", variants
    ).values()
    session.add_goal("speed against LeakSanitizer", sanitizer / cufrt_seconds, at_least=3)
    session.add_goal("speed against heaptrack", tracker / cufrt_seconds, at_least=3)
    session.add_goal("time of 10 million against 1 million", cufrt_seconds / smaller, at_most=10)
    _measure_record_bytes(session, cufrt_program)
