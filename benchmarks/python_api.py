"""The Python runtime against CuPy's pool, and the cost of starting up."""

import ctypes
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from allocator import compile_pairs
from goals import CUFRT, Session, make_output_reader

import cufrt
from cufrt.runtime.exchange import import_cupy

BATCH_SIZE = 10_000


def make_statement_timer(
    code: str, repeats: int, item_count: int = 1, **names: Any
) -> Callable[[], float]:
    timer = timeit.Timer(code, timer=time.thread_time, globals={"cufrt": cufrt, **names})
    return lambda: timer.timeit(repeats) / repeats / item_count


def _make_host_pool() -> Any:
    """Returns CuPy's pinned pool over a host allocator: its only pool that runs without a GPU."""
    pinned = import_cupy().cuda.pinned_memory

    def allocate_buffer(nbytes: int) -> Any:
        memory = pinned.PinnedMemory(0)
        buffers.append(ctypes.create_string_buffer(nbytes))
        memory.ptr, memory.size = ctypes.addressof(buffers[-1]), nbytes
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(memory))  # CUDA must never be asked to free it
        return pinned.PinnedMemoryPointer(memory, 0)

    buffers: list[Any] = []
    return pinned.PinnedMemoryPool(allocate_buffer)


def measure_calls(session: Session) -> None:
    variants = {
        "a pair, with its call site": make_statement_timer(
            "cufrt.alloc_descriptor(72, space='managed').free()", 200_000
        ),
        "a pair from CuPy's pool": make_statement_timer(
            "pool.malloc(72)", 200_000, pool=_make_host_pool()
        ),
        "each descriptor of a batch": make_statement_timer(
            f"cufrt.DescriptorBatch({BATCH_SIZE}, 72).free()", 300, BATCH_SIZE
        ),
        "a pair from C": make_output_reader(
            compile_pairs(session)[0], "4096-live", environment=session.make_audit_environment()
        ),
        "`describe` and free": make_statement_timer(
            "cufrt.describe(a).free()", 50_000, a=np.zeros((4, 3), order="F")
        ),
    }
    pair, cupy, batch, in_c, describe = session.compare_variants("Python", variants).values()
    session.add_goal("a pair: speed against CuPy's pool", cupy / pair, at_least=2)
    session.add_goal("a batch: time against C", batch / in_c, at_most=3)
    session.add_goal("`describe` and free", describe * 1e6, " µs", at_most=3)


def measure_start_up(session: Session) -> None:
    (session.work / "test_nothing.py").write_text("def test_arithmetic():\n    assert 1 + 1 == 2\n")
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        str(session.work / "test_nothing.py"),
    ]
    variants = {
        "`import numpy`": session.make_command_timer(sys.executable, "-P", "-c", "import numpy"),
        "`import cufrt`": session.make_command_timer(sys.executable, "-P", "-c", "import cufrt"),
        "`import cufrt` and a first allocation": session.make_command_timer(
            sys.executable, "-P", "-c", "import cufrt; cufrt.alloc_descriptor(72).free()"
        ),
        "`cufrt --help`": session.make_command_timer(CUFRT, "--help"),
        "pytest": session.make_command_timer(*pytest),
        "pytest without the plugin": session.make_command_timer(*pytest, "-p", "no:cufrt"),
    }
    times = session.compare_variants("start-up", variants)
    for name in ("`import cufrt`", "`cufrt --help`"):
        session.add_goal(
            f"{name}: beyond importing NumPy",
            (times[name] - times["`import numpy`"]) * 1e3,
            " ms",
            at_most=50,
        )
    session.add_goal(
        "an unused pytest plugin",
        (times["pytest"] - times["pytest without the plugin"]) * 1e3,
        " ms",
        at_most=20,
    )
