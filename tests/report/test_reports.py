import json
import re
import shutil
from pathlib import Path

import pytest
from support import EXAMPLES, run_cufrt, write_file

import cufrt
from cufrt.cli import main
from cufrt.report.gating import apply_gating, parse_suppression
from cufrt.report.merge import merge_reports
from cufrt.report.model import Directive, Finding, Frame, Placement, Report
from cufrt.report.views import terminal

FORMAT_1 = Path(__file__).with_name("fixtures") / "format-1.json"


def make_leak(line=5, count=10, file="src/a.cuf", source="call k<<<1, 1>>>(a)", **overrides):
    return Finding("leak", "error", file, line, count, source=source, **overrides)


def select_stored_fields(stored, saved):
    """Returns `saved` restricted to the fields of `stored`, since a later release may add some."""
    if isinstance(stored, dict):
        return {key: select_stored_fields(value, saved[key]) for key, value in stored.items()}
    if isinstance(stored, list):
        return [select_stored_fields(*pair) for pair in zip(stored, saved, strict=True)]
    return saved


def test_a_format_1_report_round_trips():
    cufrt.save_report(cufrt.load_report(FORMAT_1), "again.json")
    stored = json.loads(FORMAT_1.read_text())
    assert select_stored_fields(stored, json.loads(Path("again.json").read_text())) == stored
    assert "stale_data.cuf:18: error: stale-data" in run_cufrt("report", FORMAT_1).stdout


def test_a_report_with_only_the_required_fields_loads_in_any_encoding():
    text = json.dumps(
        {
            "format": 1,
            "device": "sim",
            "findings": [{"kind": "leak", "severity": "error", "file": "a", "line": 1}],
        }
    )
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        Path("r.json").write_text(text, encoding)
        assert cufrt.load_report("r.json").exit_status == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FORMAT_1.read_text()[:500], "truncated"),
        ("", "truncated"),
        ("[" * 100_000, "not a cufrt report"),
        ('{"name": "other"}', "not a cufrt report"),
        ('{"format": 2}', "format 2, from a newer cufrt"),
        ('{"format": 1, "findings": [{"kind": 3}]}', "$.findings[0].kind"),
    ],
    ids=range(6),
)
def test_an_invalid_report_is_rejected(content, message):
    completed = run_cufrt("report", write_file("bad.json", content))
    assert (completed.returncode, message in completed.stderr, completed.stderr.count("\n")) == (
        2,
        True,
        1,
    )


def test_a_failed_write_leaves_the_old_report(monkeypatch):
    write_file("out.json", "old")

    def fail_halfway(path, data):
        path.write_text("partial")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail_halfway)
    with pytest.raises(cufrt.CufrtError, match="No space left"):
        cufrt.save_report(Report(), "out.json")
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("rule", "suppressed"),
    [
        ("leak", True),
        ("LEAK:a.cuf", True),
        ("*:src/*:5", True),
        ("leak:./src/a.cuf:5", True),
        ("leak:a.cuf:6", False),
        ("leak:rc/a.cuf", False),
        ("data-leak", False),
    ],
)
def test_suppressions_count_their_uses(rule, suppressed):
    report = apply_gating(Report(findings=[make_leak()]), [parse_suppression(rule)], None)
    assert (report.exit_status, len(report.suppressed), report.suppressions[0].uses) == (
        not suppressed,
        suppressed,
        10 * suppressed,
    )


@pytest.mark.parametrize(
    ("findings", "failing"),
    [
        ([make_leak(line=50, source="CALL k<<<1,1>>> (a) ! moved")], []),
        ([make_leak(count=9)], []),
        ([make_leak(count=11)], [11]),
        ([make_leak(source="call other<<<1, 1>>>(a)")], [10]),
        ([make_leak(line=2, count=3), make_leak(line=9)], [3]),
    ],
)
def test_only_new_or_grown_findings_fail_against_a_baseline(findings, failing):
    assert [
        finding.count
        for finding in apply_gating(
            Report(findings=findings), [], Report(findings=[make_leak()])
        ).findings
    ] == failing


def test_settings_come_from_pyproject_and_a_baseline_survives_moved_lines():
    Path("src").mkdir()
    shutil.copy(EXAMPLES / "leak_loop.cuf", "src/app.cuf")
    assert run_cufrt("audit", "src/app.cuf", "--json", "base.json").returncode == 1
    write_file(
        "pyproject.toml", '[tool.cufrt]\nbaseline = "base.json"\nsuppress = ["host-access"]\n'
    )
    source = write_file("src/app.cuf", "\n\n" + Path("src/app.cuf").read_text())
    completed = run_cufrt("audit", source)
    assert (
        completed.returncode,
        "1 known from the baseline" in completed.stderr,
        "host-access:*: unused" in completed.stderr,
    ) == (0, True, True)
    assert run_cufrt("audit", "app.cuf", cwd="src").returncode == 0
    completed = run_cufrt(
        "audit", write_file(source, source.read_text().replace("1, 1000", "1, 1001"))
    )
    assert (completed.returncode, "grown from 2000" in completed.stderr) == (1, True)
    write_file("pyproject.toml", "[tool.cufrt]\nsupress = []\n")
    assert "unknown field `supress`" in run_cufrt("audit", source).stderr


def test_a_diff_of_two_policies_lists_their_differences():
    for policy in ("compiler", "scoped"):
        run_cufrt(
            "audit", "--policy", policy, "--json", f"{policy}.json", EXAMPLES / "leak_loop.cuf"
        )
    better, worse, same = (
        run_cufrt("report", "--diff", f"{a}.json", f"{b}.json")
        for a, b in (("compiler", "scoped"), ("scoped", "compiler"), ("scoped", "scoped"))
    )
    assert (better.returncode, worse.returncode, same.returncode) == (0, 1, 0)
    assert all(part in better.stdout for part in ("gone: ", "decided managed -> stack"))
    assert ("new: " in worse.stdout, "no differences" in same.stdout) == (True, True)


def test_merging_is_associative():
    reports = [
        Report(rank=str(rank), findings=[make_leak(count=rank)] * bool(rank)) for rank in range(3)
    ]
    at_once, in_steps = (
        merge_reports(reports, "abc"),
        merge_reports([merge_reports(reports[:2], "ab"), reports[2]], "xy"),
    )
    assert at_once.findings == in_steps.findings
    assert "ranks differ: 2 on 2; 1 on 1; none on 0" in terminal.join_lines(
        terminal.format_report(at_once)
    )


def test_the_bytes_that_directives_moved_are_summed_over_ranks():
    both, one = Directive("a.f90", 4, "openmp", 2, 80, 8), Directive("a.f90", 9, "openacc", 1, 4)
    reports = [Report(directives=[both]), Report(directives=[both, one])]
    cufrt.save_report(merge_reports(reports, "ab"), "merged.json")
    assert cufrt.load_report("merged.json").directives == [
        Directive("a.f90", 4, "openmp", 4, 160, 16),
        one,
    ]


def test_a_suppression_may_name_a_caller():
    matching, other = (make_leak(stack=[Frame("user.cuf", line, "step")]) for line in (20, 24))
    report = apply_gating(
        Report(findings=[matching, other]), [parse_suppression("*:user.cuf:20")], None
    )
    assert (report.findings, report.suppressed) == ([other], [matching])


def test_a_baseline_distinguishes_the_callers_of_one_line():
    def make_report(**counts):
        return Report(
            findings=[
                make_leak(5, n, stack=[Frame("b", 1, caller)]) for caller, n in counts.items()
            ]
        )

    (grown,) = apply_gating(
        make_report(halo=12, setup=3), [], make_report(setup=12, halo=3)
    ).findings
    assert (grown.stack[0].function, grown.baseline_count) == ("halo", 3)


def make_placement(line, placement, name="a", file="a.cuf", **overrides):
    return Placement(
        "descriptor", file, line, name, placement, placement, **{"procedure": "step", **overrides}
    )


@pytest.mark.parametrize(
    ("after", "moves"),
    [
        ([make_placement(14, "managed"), make_placement(19, "stack")], []),
        ([make_placement(4, "managed", file="b.ll"), make_placement(9, "stack", file="b.ll")], []),
        ([make_placement(n, p, procedure="") for n, p in ((4, "managed"), (9, "stack"))], []),
        ([make_placement(4, "managed")], []),
        (
            [make_placement(4, "managed"), make_placement(9, "managed")],
            ["a.cuf:9: descriptor a in step: decided stack -> managed, compiler stack -> managed"],
        ),
        (
            [make_placement(9, "stack")],
            [
                "a.cuf:4: descriptor a in step: decided managed -> unlisted, "
                "compiler managed -> unlisted"
            ],
        ),
        (
            [make_placement(4, "managed", released=True), make_placement(9, "stack")],
            ["a.cuf:4: descriptor a in step: released no -> yes"],
        ),
    ],
)
def test_a_diff_fails_on_a_moved_placement_only_on_request(after, moves, capsys):
    before = [make_placement(4, "managed", released=False), make_placement(9, "stack")]
    cufrt.save_report(Report(placements=before), "good.json")
    cufrt.save_report(Report(placements=after), "now.json")
    assert main(["report", "--diff", "good.json", "now.json"]) == 0
    assert re.findall("moved: (.*)", capsys.readouterr().out) == moves
    assert main(["report", "--diff", "--fail-on-move", "good.json", "now.json"]) == bool(moves)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fail-on-move"], "give --diff too"),
        (["--json", "out", "--sarif", "./out"], "named for two outputs"),
        (["--sarif", "missing/out"], "its directory does not exist"),
        (["--diff", "--sarif", "out", str(FORMAT_1)], "terminal only"),
    ],
)
def test_invalid_report_options_are_rejected(options, message, capsys):
    assert main(["report", *options, str(FORMAT_1)]) == 2
    assert message in capsys.readouterr().err
