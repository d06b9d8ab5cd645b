import shutil

import pytest
from support import EXAMPLES

TESTS = """
import cufrt, pytest

@pytest.fixture
def box():
    with cufrt.alloc_descriptor(8) as descriptor:
        yield descriptor

def test_fixture_leaks(cufrt_audit):
    cufrt.alloc_descriptor(72)

@pytest.mark.cufrt_audit
def test_marker_leaks():
    cufrt.alloc_descriptor(72)

@pytest.mark.cufrt_audit(allow="leak")
def test_allowed_leak():
    cufrt.alloc_descriptor(72)

def test_clean(cufrt_audit, box):
    cufrt.alloc_descriptor(72).free()
    assert cufrt_audit.findings == []

def test_unaudited_leak():
    cufrt.alloc_descriptor(72)
"""


@pytest.mark.parametrize(
    ("options", "failed"),
    [([], 2), (["--cufrt-audit"], 3), (["-o", "cufrt_audit=true", "-n", "2"], 3)],
)
def test_findings_fail_a_test_with_their_sites(pytester, options, failed):
    pytester.makepyfile(test_it=TESTS)
    result = pytester.runpytest_subprocess(*options)
    result.assert_outcomes(failed=failed, passed=5 - failed)
    result.stdout.fnmatch_lines_random(
        [
            "cufrt: device sim (simulated; not a GPU)",
            "*test_it.py:9: error: leak*",
            "*9 | cufrt.alloc_descriptor(72)*",
        ]
    )


def test_a_tests_own_failure_takes_precedence_over_findings(pytester):
    pytester.makepyfile(
        "import cufrt\ndef test_it(cufrt_audit):\n    cufrt.alloc_descriptor(8)\n    assert 1 == 2"
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*assert 1 == 2*"])


def test_a_gpu_test_skips_visibly_or_fails_on_request(pytester):
    pytester.makepyfile("import pytest\n@pytest.mark.cufrt_gpu\ndef test_it(): assert 0")
    skipped = pytester.runpytest_subprocess("-rs", "--cufrt-device=sim")
    skipped.assert_outcomes(skipped=1)
    skipped.stdout.fnmatch_lines(["*needs a real GPU*"])
    pytester.runpytest_subprocess("--cufrt-require-gpu").assert_outcomes(errors=1)


def test_cufrt_program_builds_and_audits_fortran_sources(pytester):
    shutil.copy(EXAMPLES / "leak_loop.cuf", pytester.mkdir("deep"))
    tests = """
        def test_flang(cufrt_program):
            cufrt_program("leak_loop.cuf")

        def test_scoped(cufrt_program):
            assert cufrt_program("leak_loop.cuf", "-O2", policy="scoped").stdout == "100300\\n"

        def test_unchecked(cufrt_program):
            assert cufrt_program("leak_loop.cuf", check=False).report.findings[0].count == 2000
    """
    pytester.makepyfile(**{"deep/test_it": tests})
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=1, passed=2)
    result.stdout.fnmatch_lines(["*leak_loop.cuf:22: error: leak*"])
