"""Runs the docs' examples. In a `console` block, each line of output must be part of a real one,
and the exit status must be 1 if that output reports an error, and otherwise 0. A block that starts
with a `file:` comment is saved for the commands after it, and a `diff` block is applied."""

import dataclasses
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT, normalize_lines, run_checked, run_command, write_file

from cufrt.report import model
from cufrt.report.kinds import REMEDIES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```$")
REPORTS_FAILURE = re.compile(r": error: |cufrt: \d+ error|\d+ failed")


def run_commands(block):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for example in re.split(r"(?m)^\$ ", block)[1:]:
        command, *expected = example.splitlines()
        completed = run_command(["bash", "-c", command], path)
        output = "\n".join(normalize_lines(completed.stdout + completed.stderr))
        assert completed.returncode == int(any(map(REPORTS_FAILURE.search, expected))), output
        for line in normalize_lines("\n".join(expected)):
            assert line in output


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(console|python)", page.read_text())],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page):
    shutil.copytree(EXAMPLES, "examples", ignore=shutil.ignore_patterns("*.o", "*.mod"))
    for language, block in BLOCK.findall(page.read_text()):
        if named := re.match(r"\S+ file: (\S+)", block):
            write_file(named[1], block)
        elif language == "python":
            run_checked([sys.executable, write_file("example.py", block)])
        elif language == "diff":
            run_checked(["git", "apply"], input=block)
        elif language == "console":
            run_commands(block)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_link_targets_exist(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    text = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name}) |" not in text] == []


def test_the_readme_gives_the_measured_range_against_leaksanitizer():
    table = (ROOT / "docs" / "performance.md").read_text().partition("measured: pairs")[2]
    speeds = re.findall(r"(?m)([\d.]+)x\** \|$", table.partition("\n\n")[0])
    min_speedup, max_speedup = min(map(float, speeds)), max(map(float, speeds))
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert f"{min_speedup:.1f} to {max_speedup:.1f} times as fast as LeakSanitizer" in readme


def test_every_kind_of_finding_is_explained():
    text = (ROOT / "docs" / "findings.md").read_text()
    assert [kind for kind in REMEDIES if f"`{kind}`" not in text] == []


def test_every_field_of_a_report_is_described():
    text = (ROOT / "docs" / "report-format.md").read_text()
    records = filter(dataclasses.is_dataclass, vars(model).values())
    fields = {field.name for record in records for field in dataclasses.fields(record)}
    assert {name for name in fields if f"`{name}`" not in text} == set()


@pytest.mark.parametrize("header", ["Python, in `cufrt/`", "C, in `csrc/`"])
def test_the_architecture_lists_exactly_the_source_directories(header):
    text = (ROOT / "docs" / "architecture.md").read_text()
    rows = text.partition(header)[2].partition("\n\n")[0].splitlines()[2:]
    named = {name for row in rows for name in row.split("|")[1].split("`")[1::2]}
    root = ROOT / header.split("`")[1]
    assert [name for name in named if not (root / name).exists()] == []
    sources = (path for path in root.glob("*/*") if path.suffix in (".py", ".c", ".h"))
    assert {path.parent.name for path in sources} <= {name.split("/")[0] for name in named}
