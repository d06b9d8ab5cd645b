"""The benchmarks' tables, and how they are written to a page. No timing is checked here."""

import importlib
import re
import sys
from pathlib import Path

import pytest
from support import ROOT, run_command, write_file

from cufrt.bench.harness import Row

RUN = [sys.executable, ROOT / "benchmarks" / "run.py"]


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_cases_share_a_table_and_missed_goals_are_bold(load):
    session = load("goals").Session(Path(), rounds=2)
    for case, seconds in (("small", 1e-9), ("large", 3e-6)):
        session.rows += [
            Row(case, "cufrt", [9.0, seconds], simulated=True),
            Row(case, "peer", [2e-9]),
        ]
        session.add_goal("ratio", seconds / 2e-9 / 10, case=case, at_most=1)
    session.add_goal("speed", 3, at_least=3)

    text = load("tables").format_markdown(session)

    assert [line for line in text.splitlines() if line.startswith("| ")] == [
        "| case | cufrt | peer | ratio (at most 1x) |",
        "| small | 1 ns † | 2 ns | 0.05x |",
        "| large | 3 µs † | 2 ns | **150x** |",
        "| work | measured | goal |",
        "| speed | 3x | at least 3x |",
    ]
    assert "says nothing about a GPU" in text


def test_an_update_replaces_only_its_own_group(load):
    page = (
        "a\n<!-- measured: one -->\n{}\n<!-- end -->\nb\n<!-- measured: two -->\nc\n<!-- end -->\n"
    )
    path = Path(write_file("page.md", page.format("old")))

    load("tables").replace_section(path, "one", r"new \1")

    assert path.read_text() == page.format(r"new \1")


def test_the_docs_have_a_section_for_each_group(load):
    sections = re.findall("<!-- measured: (.*) -->", (ROOT / "docs" / "performance.md").read_text())
    assert sections == list(load("run").GROUPS)


def test_a_page_without_a_section_is_rejected_before_any_measurement():
    completed = run_command([*RUN, "pairs", "--update", write_file("page.md", "text")])
    assert (completed.returncode, completed.stdout) == (1, "")
    assert "page.md has no section for pairs" in completed.stderr
