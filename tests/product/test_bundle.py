"""Makes the bundle for the simulated device, and runs it as a node would.

`NODE_PYTHON` names the node's interpreter. `.ci/run` sets it to Python 3.12.
"""

import os
import re
import sys
from pathlib import Path

import pytest
from support import ROOT, run_checked, run_command

pytestmark = pytest.mark.slow


def test_the_bundle_is_small_and_passes_with_only_python_numpy_and_cupy():
    python = os.environ.get("NODE_PYTHON", sys.executable)
    script = ROOT / "scripts" / "make_gpu_bundle.py"
    run_checked([sys.executable, script, "--target", "sim", "--python", python], timeout=900)
    assert Path("cufrt-gpu-bundle.tar.xz").stat().st_size < 50 * 10**6
    run_checked(["tar", "xf", "cufrt-gpu-bundle.tar.xz"])
    run_checked([python, "-m", "venv", "node"])
    run_checked(["node/bin/python", "-m", "pip", "install", "numpy", "cupy-cuda13x"])

    node = ["node/bin/python", "cufrt-gpu-bundle/run.py", "--rounds", "1"]
    completed = run_command(node, {"CUFRT_FLANG": "/no/flang"})

    assert completed.returncode == 0, completed.stdout[-3000:] + completed.stderr[-3000:]
    results = Path("cufrt-gpu-results")
    names = {path.name for path in results.iterdir()}
    assert names == {"tests.xml", "tests.txt", "benchmarks.json", "benchmarks.txt"}
    assert re.search(r"\b\d{3} passed", (results / "tests.txt").read_text())
    assert "`copy_interior`" in (results / "benchmarks.txt").read_text()

    audit = [
        "node/bin/python",
        "-m",
        "cufrt",
        "audit",
        "cufrt-gpu-bundle/programs/leak_loop.cuf-compiler",
    ]
    site = Path("cufrt-gpu-bundle/site").absolute()
    completed = run_command(
        audit, {"PYTHONPATH": str(site), "LD_LIBRARY_PATH": str(site / "cufrt" / "lib")}
    )
    assert (completed.returncode, "error: leak" in completed.stderr) == (1, True), completed.stderr
