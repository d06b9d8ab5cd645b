"""The examples print and report what their comments promise."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from support import (
    CUFRT,
    EXAMPLES,
    list_findings,
    list_kinds,
    normalize_lines,
    run_checked,
    run_command,
    run_cufrt,
)

import cufrt

REPACK = ["-frepack-arrays", "-frepack-arrays-contiguity=whole"]
CASES = {
    "leak_loop.cuf": ([], ["100300"]),
    "clean.cuf": ([], ["10100"]),
    "host_descriptor.cuf": ([], ["210"]),
    "acc_present.cuf": (["-fopenacc"], ["1800"]),
    "repack.cuf": (REPACK, ["36"]),
    "components.cuf": ([EXAMPLES / "show_space.c", "-gpu=mem:managed"], ["host", "managed"]),
}


def get_inputs(name):
    return [EXAMPLES / name, *CASES.get(name, [[]])[0]]


def test_leak_loop_from_the_command_line_leaves_no_temporary_files():
    shutil.copy(EXAMPLES / "leak_loop.cuf", ".")
    process = run_cufrt("audit", "--json", "out.json", "leak_loop.cuf")
    assert (process.returncode, process.stdout) == (1, "100300\n")
    assert "leak_loop.cuf:22: error: leak" in process.stderr
    assert "22 | call advance<<<2, 64>>>(field)" in process.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["leak_loop.cuf", "out.json"]
    report = json.loads(Path("out.json").read_text())
    assert (report["format"], report["device"]) == (1, "sim")
    assert report["descriptors"] == {
        "allocated": 2001,
        "freed": 0,
        "peak_live": 2001,
        "pool_bytes": 2097152,
    }
    (leak,) = report["findings"]
    assert [leak[key] for key in ("kind", "file", "line", "count", "bytes", "never_launched")] == [
        "leak",
        "leak_loop.cuf",
        22,
        2000,
        144000,
        1000,
    ]
    assert {(row["decided"], row["compiler"], row["observed"]) for row in report["placements"]} == {
        ("managed",) * 3
    }
    live = [count for _, count in report["timeline"][0]["points"]]
    assert live == sorted(live)
    assert len(set(live)) > 10


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("clean.cuf", []),
        ("host_descriptor.cuf", [("host-descriptor", 18, 1)]),
        ("acc_present.cuf", [("leak", 7, 50)]),
    ],
)
def test_findings_under_the_compiler_policy(name, expected):
    result = cufrt.audit_program(get_inputs(name))
    assert (normalize_lines(result.stdout), list_findings(result.report)) == (
        CASES[name][1],
        expected,
    )
    assert all(
        finding.never_launched == 50 for finding in result.report.findings if finding.kind == "leak"
    )


@pytest.mark.parametrize("policy", ["compiler", "scoped"])
def test_stale_data_names_the_allocation_and_the_free(policy):
    report = cufrt.audit_program(get_inputs("stale_data.cuf"), policy=policy).report
    (stale,) = [finding for finding in report.findings if finding.kind != "leak"]
    assert (stale.kind, stale.line, stale.kernel, stale.name) == ("stale-data", 18, "clear", "a")
    assert [(site.role, site.line) for site in stale.sites] == [("allocated", 14), ("freed", 16)]


@pytest.mark.parametrize(
    ("name", "kind"), [("stale_data.cuf", "stale-data"), ("host_descriptor.cuf", "host-descriptor")]
)
def test_outside_an_audit_the_error_stops_the_program(name, kind):
    cufrt.build(get_inputs(name), "program", policy="compiler")
    process = run_command(["./program"])
    assert (process.returncode, process.stdout, process.stderr.startswith(f"cufrt: {kind}: ")) == (
        1,
        "",
        True,
    )


def test_a_repacked_device_dummy_shows_all_three_errors():
    result = cufrt.audit_program(get_inputs("repack.cuf"))
    assert normalize_lines(result.stdout) == ["36"]
    assert {("host-access", 9, 1), ("host-data", 10, 1), ("host-descriptor", 10, 1)} <= set(
        list_findings(result.report)
    )


@pytest.mark.parametrize("name", CASES)
def test_scoped_fixes_each_example(name):
    result = cufrt.audit_program(get_inputs(name), policy="scoped")
    assert (normalize_lines(result.stdout), result.report.findings) == (CASES[name][1], [])


def test_conservative_fixes_the_openacc_leak_but_frees_nothing():
    assert (
        list_kinds(cufrt.audit_program(get_inputs("acc_present.cuf"), policy="conservative").report)
        == []
    )
    assert list_findings(
        cufrt.audit_program(get_inputs("host_descriptor.cuf"), policy="conservative").report
    ) == [("leak", 18, 1)]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (get_inputs("acc_present.cuf"), [("needless-managed", 7)]),
        (
            get_inputs("repack.cuf"),
            [("device-repack", 5), ("device-repack", 9), ("host-descriptor", 10), ("leak", 20)],
        ),
        (get_inputs("components.cuf"), [("component-placement", 15)]),
        (get_inputs("host_descriptor.cuf"), [("host-descriptor", 18)]),
        (get_inputs("leak_loop.cuf"), [("leak", 22)]),
        ([EXAMPLES / "omp_pointer.f90", "-fopenmp"], [("unmapped-pointer", 12)]),
    ],
)
def test_check_reports_the_expected_findings(arguments, expected):
    assert [(kind, line) for kind, line, _ in list_findings(cufrt.check(arguments))] == expected


def test_check_of_arrays_gives_notes_on_stdout_and_passes():
    process = run_cufrt("check", EXAMPLES / "arrays.f90", "--json", "out.json")
    assert (process.returncode, process.stderr, process.stdout.count("note: array-placement")) == (
        0,
        "",
        2,
    )
    rows = [
        (row.line, row.decided, row.compiler, row.observed)
        for row in cufrt.load_report("out.json").placements
    ]
    assert rows == [
        (5, "stack", "stack", None),
        (6, "heap", "stack", None),
        (8, "stack", "heap", None),
        (9, "heap", "heap", None),
    ]


def test_the_stencil_builds_with_make_and_audits_clean():
    shutil.copytree(EXAMPLES / "stencil", ".", dirs_exist_ok=True)
    run_checked(["make", "-j2", f"FC={shlex.join(CUFRT)} build"])
    assert run_checked(["./stencil"]) == "heat 1000.000, of which across the cut 455.452\n"
    assert cufrt.audit_program("stencil").report.findings == []


def test_the_stencil_in_any_order_shows_flangs_errors():
    result = cufrt.audit_program(sorted((EXAMPLES / "stencil").glob("*.cuf"), reverse=True))
    assert "heat 1000.000" in result.stdout
    assert list_kinds(result.report) == ["host-descriptor", "leak"]
