"""In a bundle: each program's output and findings match those on the simulated device."""

import json
import os
from pathlib import Path

import pytest

import cufrt

PROGRAM_DIRECTORY = Path(os.environ.get("CUFRT_PREBUILT_PROGRAMS", "/nonexistent"))
EXPECTED = (
    json.loads((PROGRAM_DIRECTORY / "expected.json").read_text())
    if PROGRAM_DIRECTORY.exists()
    else {}
)
FATAL_KINDS_ON_GPU = {"stale-data", "host-data", "host-access"}


@pytest.mark.skipif(not EXPECTED, reason="runs in the bundle that scripts/make_gpu_bundle.py makes")
@pytest.mark.parametrize("name", EXPECTED or [None])
def test_results_match_the_simulated_device(name):
    expected, result = EXPECTED[name], cufrt.audit_program(PROGRAM_DIRECTORY / name, timeout=60)
    # Some lines come from addr2line, which a node may lack.
    actual = sorted([finding.kind, finding.count] for finding in result.report.findings)
    fatal = {kind for kind, _ in expected["findings"]} & FATAL_KINDS_ON_GPU
    if fatal and result.report.device == "cuda":
        assert result.report.status != 0
        assert "host-access" in fatal or fatal & {kind for kind, _ in actual}
    else:
        assert (result.stdout.split(), actual) == (expected["stdout"].split(), expected["findings"])
