"""Measures the goals for launches, and the goals that need a GPU."""

import os
from pathlib import Path

from goals import Session
from python_api import make_statement_timer

from cufrt.bench import suite
from cufrt.bench.harness import Row
from cufrt.devices import get_build_target, resolve_device
from cufrt.runtime.exchange import import_cupy


def _add_launch_goals(session: Session, steps: dict[str, Row], device: str) -> None:
    by_value, explicit = steps["by-value"], steps[suite.EXPLICIT]
    device_name = "the GPU" if device == "cuda" else "the simulated device"
    label = f"{by_value.group}, `by-value` on {device_name}"
    session.add_goal(
        f"{label}: descriptors allocated", by_value.counts["descriptors"], "", at_most=0
    )
    extra_calls = by_value.counts[suite.CALLS_PER_LAUNCH] - explicit.counts[suite.CALLS_PER_LAUNCH]
    session.add_goal(f"{label}: CUDA calls beyond explicit shape", extra_calls, "", at_most=0)
    slowdown = min(by_value.seconds) / min(explicit.seconds)
    max_slowdown = 1.05 if device == "cuda" else 1.1
    session.add_goal(f"{label}: time against explicit shape", slowdown, at_most=max_slowdown)
    if device == "cuda":
        speedup = min(steps[suite.UPSTREAM].seconds) / min(by_value.seconds)
        session.add_goal(f"{label}: speed against upstream", speedup, at_least=10)


def measure_device(session: Session) -> None:
    """Measures launches and placements.

    On the simulated device, rows are marked as simulated and the goals for a GPU are skipped.
    """
    device, prebuilt = resolve_device(None), os.environ.get("CUFRT_BENCH_PROGRAMS")
    directory = Path(prebuilt or session.work)
    if not prebuilt:
        suite.build_programs(directory, get_build_target(device), (), (), session.print_progress)
        session.rounds *= 3  # the runs are short, and the goals leave little margin for noise
    session.cpu_time = device == "sim"  # as the programs time themselves
    loops = suite.measure_time_loop(directory, device, session.rounds, session.print_progress)
    placements = suite.measure_placements(directory, device, session.rounds, session.print_progress)
    session.rows += [*loops, *placements]
    for grid in suite.GRIDS:
        _add_launch_goals(session, {row.name: row for row in loops if row.group == grid}, device)
    if device != "cuda":
        return
    pair = {
        row.name: min(row.seconds) for row in placements if row.group == "allocate and free, rank 3"
    }
    session.add_goal(
        "GPU: pooled pair, speed against cudaMallocManaged",
        pair[suite.UNPOOLED] / pair[suite.POOLED],
        at_least=100,
    )
    cuda = import_cupy().cuda
    variants = {
        "cufrt pair": make_statement_timer("cufrt.alloc_descriptor(72).free()", 200_000),
        "CuPy's managed pool": make_statement_timer(
            "pool.malloc(72)", 200_000, pool=cuda.MemoryPool(cuda.malloc_managed)
        ),
    }
    cufrt_seconds, cupy = session.compare_variants("Python, on the GPU", variants).values()
    session.add_goal(
        "GPU: Python pair, speed against CuPy's managed pool", cupy / cufrt_seconds, at_least=2
    )
