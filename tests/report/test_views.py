"""The terminal, HTML and SARIF views of a report."""

import io
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sarif_pydantic import Sarif

from cufrt.report.advice import get_advice
from cufrt.report.gating import apply_gating, parse_suppression
from cufrt.report.kinds import REMEDIES
from cufrt.report.merge import merge_reports
from cufrt.report.model import (
    Directive,
    Finding,
    Frame,
    Placement,
    RelatedSite,
    Report,
    Series,
    Thread,
)
from cufrt.report.views import terminal
from cufrt.report.views.charts import compute_ticks
from cufrt.report.views.html import save_html
from cufrt.report.views.sarif import save_sarif

OVERRUN = Finding(
    "out-of-bounds",
    "error",
    "my src/kernels.cuf",
    10,
    count=14,
    message="kernel `dbl` uses `x(51)`",
    source="mine = x(i)",
    sites=[
        RelatedSite("allocated", "pool.cuf", 8, "allocate(p(n))", (Frame("main.cuf", 3, "setup"),))
    ],
    stack=[Frame("main.cuf", 22, "step")],
    thread=Thread((2, 1, 1), (19, 1, 1)),
    blame="program",
)
AGREES = Placement("descriptor", "a.cuf", 1, "kept", "stack", "stack", procedure="step")
DISAGREES = Placement("descriptor", "a.cuf", 2, "moved", "stack", "managed", launched=False)
RUN = Report(
    device="sim",
    findings=[OVERRUN],
    placements=[AGREES, DISAGREES],
    timeline=[
        Series("a.cuf", 1, [(0.0, 0), (0.0437, 1993)]),
        Series("pool.cuf", 8, [(0.0, 0), (0.04, 3)], kind="data"),
    ],
)


def render_text(report, verbose=False):
    return terminal.join_lines(terminal.format_report(report, verbose))


class Page(HTMLParser):
    """The page's tags and attributes, and each text with the tag that came before it."""

    def __init__(self, report):
        super().__init__()
        self.names, self.texts, self._tag = set(), [], ""
        save_html(report, "page.html")
        self.feed(Path("page.html").read_text())

    def handle_starttag(self, tag, attributes):
        self._tag = tag
        self.names |= {tag, *(name for name, _ in attributes)}

    def handle_endtag(self, tag):
        self._tag = ""

    def handle_data(self, data):
        self.texts.append((self._tag, data))

    def get_texts(self, tag):
        return [text for inside, text in self.texts if inside == tag]


def load_sarif_run(report):
    save_sarif(report, "out.sarif")
    (run,) = Sarif.model_validate_json(Path("out.sarif").read_text()).runs
    return run


def test_a_finding_comes_first_with_its_blame_thread_and_callers():
    assert render_text(RUN).splitlines()[2:9] == [
        "my src/kernels.cuf:10: error: out-of-bounds (14 times) [blame: program]",
        "  kernel `dbl` uses `x(51)`",
        "     10 | mine = x(i)",
        "          first in thread (19, 1, 1) of block (2, 1, 1)",
        "          called from main.cuf:22 in `step`",
        "      8 | allocate(p(n))    <- allocated in pool.cuf",
        "          called from main.cuf:3 in `setup`",
    ]


def test_a_run_shows_the_placements_that_disagree_and_a_check_shows_all():
    assert ("moved" in render_text(RUN), "kept" in render_text(RUN)) == (True, False)
    assert "kept" in render_text(RUN, verbose=True)
    rows = [
        line.split() for line in render_text(Report(placements=RUN.placements)).splitlines()[2:5]
    ]
    assert [[row[column] for column in (1, 3, 6, 7)] for row in rows] == [
        ["procedure", "name", "launched", "released"],
        ["step", "kept", "-", "-"],
        ["-", "moved", "no", "-"],
    ]


def test_long_lists_are_summarised_unless_verbose():
    deep = [Frame("a.cuf", line, "descend") for line in range(1, 31)]
    report = Report(
        device="sim",
        findings=[
            Finding("data-leak", "error", "a.cuf", 1, stack=deep),
            *(Finding("leak", "note", "a.cuf", line) for line in range(100, 200)),
        ],
        directives=[Directive("a.f90", line, "openmp", 1, line << 20) for line in range(40)],
    )
    default_text, verbose_text = render_text(report), render_text(report, verbose=True)
    assert "and 22 more callers" in default_text
    assert "and 97 more leak notes, at a.cuf:103, a.cuf:104, a.cuf:105 and 94 more" in default_text
    assert re.findall(r"(\d+) MiB", default_text) == ["39", "38", "37", "36", "35"]
    assert "and 34 more directives" in default_text
    assert [verbose_text.count(word) for word in ("descend", "note: leak", "OpenMP")] == [
        30,
        100,
        40,
    ]
    assert Page(report).get_texts("td")[:5] == ["a.f90:39", "OpenMP", "1", "39 MiB", "0 bytes"]


def test_many_ranks_are_summarised():
    reports = [
        Report(rank=str(n), findings=[Finding("leak", "error", "a", 1, n)], notes=["it crashed"])
        for n in range(1, 501)
    ] + [Report(rank=str(n)) for n in range(501, 1001)]
    text = render_text(merge_reports(reports, [""] * 1000))
    assert "500 on 500; 499 on 499; 498 on 498; 497 on 497; at most 496 on 496 others;" in text
    assert "none on 501, 502, 503, 504, 505, 506 and 494 more" in text
    assert "it crashed (ranks 1, 2, 3, 4, 5, 6 and 494 more)" in text


@pytest.mark.parametrize("device", ["sim", None])
@pytest.mark.parametrize("policy", ["", "compiler", "conservative", "scoped", "compiler, scoped"])
def test_advice_suggests_neither_the_active_policy_nor_a_policy_for_a_program_error(policy, device):
    report = Report(policy=policy, device=device)
    for kind in REMEDIES:
        for_program, for_compiler, unknown = (
            get_advice(Finding(kind, "error", "a.cuf", 1, blame=blame), report)
            for blame in ("program", "compiler", None)
        )
        assert "policy" not in for_program
        assert not set(re.findall(r"--policy ([\w-]+)", for_compiler + unknown)) & {
            *policy.split(", ")
        }
        if kind in ("leak", "host-descriptor", "invalid-free") and "scoped" not in policy:
            assert "--policy scoped" in for_compiler


def test_the_page_has_code_spans_callers_and_a_chart_for_each_kind_of_series():
    page = Page(RUN)
    assert page.get_texts("code") == ["dbl", "x(51)", "step", "setup"]
    assert page.get_texts("li") == ["called from main.cuf:22 in ", "called from main.cuf:3 in "]
    assert page.get_texts("h2") == [
        "Findings",
        "Live descriptors by site",
        "Live data allocations by site",
        "Placements that disagree",
    ]
    times = [f"{number} ms" for number in range(0, 51, 10)]
    counts = ["0", "500", "1,000", "1,500", "2,000"]
    assert page.get_texts("text") == [*counts, *times, "0", "1", "2", "3", *times]


@given(st.floats(0, 1e9))
def test_ticks_are_few_and_round_and_cover_the_range(largest):
    ticks = compute_ticks(largest, 1e-6)
    assert (ticks[0], 2 <= len(ticks) <= 8, ticks[-1] >= largest * (1 - 1e-9)) == (0, True, True)
    assert re.fullmatch(r"[125]\.000000e.*", f"{ticks[1]:e}")


def test_an_independent_library_reads_the_sarif():
    accepted = Finding("leak", "note", "/src/a.cuf", 0, message="never freed")
    report = Report(device="sim", findings=[OVERRUN, accepted], notes=["it crashed"], status=139)
    run = load_sarif_run(apply_gating(report, [parse_suppression("leak")], None))
    overrun, leak = run.results
    assert [rule.id for rule in run.tool.driver.rules] == ["out-of-bounds", "leak"]
    assert [(r.rule_id, r.level.value) for r in run.results] == [
        ("out-of-bounds", "error"),
        ("leak", "note"),
    ]
    location = overrun.locations[0].physical_location
    assert (location.artifact_location.uri, location.region.start_line) == (
        "my%20src/kernels.cuf",
        10,
    )
    assert "thread (19, 1, 1) of block (2, 1, 1). Blame: the program." in overrun.message.text
    (allocation,) = overrun.related_locations
    assert allocation.physical_location.region.start_line == 8
    assert [
        [frame.location.physical_location.region.start_line for frame in stack.frames]
        for stack in overrun.stacks
    ] == [[10, 22], [8, 3]]
    location = leak.locations[0].physical_location
    assert (location.artifact_location.uri, location.region) == ("file:///src/a.cuf", None)
    assert (len(overrun.suppressions), len(leak.suppressions)) == (0, 1)
    assert run.invocations[0].execution_successful is False


HOSTILE = '"><script>alert(1)</script>\x1b[2J[bold](x)\u202e{{ 7 * 7 }}'
HOSTILE_REPORT = Report(
    device=HOSTILE,
    command=[HOSTILE],
    notes=[HOSTILE],
    findings=[
        Finding(
            "leak",
            "error",
            HOSTILE,
            1,
            source=HOSTILE,
            message=f"{HOSTILE} `{HOSTILE}`",
            stack=[Frame(HOSTILE, 1, HOSTILE)],
        )
    ],
    placements=[Placement("descriptor", HOSTILE, 1, HOSTILE, reason=HOSTILE)],
    timeline=[Series(HOSTILE, 1, [(0.0, 0), (1.0, 10)])],
)


def test_user_text_is_escaped_in_the_self_contained_page():
    page = Page(HOSTILE_REPORT)
    assert "polyline" in page.names
    assert not {"script", "src", "href", "link"} & page.names
    assert "".join(text for _, text in page.texts).count(HOSTILE) == 14


def test_user_text_is_escaped_in_sarif():
    (result,) = load_sarif_run(HOSTILE_REPORT).results
    assert "\\[bold\\](x)\u202e{{{{ 7 * 7 }}}}" in result.message.text
    uri = result.locations[0].physical_location.artifact_location.uri
    assert (unquote(uri), bool(re.fullmatch(r"[\w%/]+", uri))) == (HOSTILE, True)


def test_user_text_is_escaped_in_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    screen = Terminal()
    terminal.write_lines(terminal.format_report(HOSTILE_REPORT), screen)
    assert "\\x1b[2J[bold](x)\\u202e" in screen.getvalue()
    assert "\x1b[2J" not in screen.getvalue()
