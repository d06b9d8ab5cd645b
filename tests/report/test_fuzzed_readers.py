"""For any input, each reader returns a result or raises its documented exception."""

import contextlib
import json
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from report.test_reports import FORMAT_1
from support import EXAMPLES, list_kinds

import cufrt
from cufrt.auditing.ledger_report import build_merged_report
from cufrt.report.diff import compare_reports
from cufrt.report.gating import apply_gating
from cufrt.report.merge import merge_reports
from cufrt.report.views import terminal
from cufrt.report.views.html import save_html
from cufrt.report.views.sarif import save_sarif


def render_all_views(report):
    cufrt.save_report(report, "out.json")
    save_html(report, "out.html")
    save_sarif(report, "out.sarif")
    merged = apply_gating(merge_reports([report, report], "ab"), [], report)
    assert "cufrt: " in terminal.join_lines(
        [*terminal.format_report(merged), *terminal.format_diff(compare_reports(report, merged))]
    )


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ledger")
    cufrt.audit_program(EXAMPLES / "stale_data.cuf", device="sim", ledger_directory=directory)
    return next(directory.rglob("*.ledger")).read_bytes()


def read_ledger(content):
    Path("x.ledger").write_bytes(content)
    return build_merged_report([Path("x.ledger")])


def test_a_corrupt_ledger_is_read_or_rejected(ledger):
    assert list_kinds(read_ledger(ledger)) == ["leak", "stale-data"]
    used = [offset for offset, byte in enumerate(ledger) if byte not in (0, 255)]
    outcomes = Counter()

    @settings(max_examples=400)
    @given(st.data())
    def read_corrupt_copy(data):
        content = bytearray(ledger)
        for offset in data.draw(st.lists(st.sampled_from(used), min_size=1, max_size=3)):
            content[offset] = data.draw(st.sampled_from([0, 1, 64, 127, 255]))
        length = data.draw(st.just(len(content)) | st.integers(0, len(content)))
        try:
            render_all_views(read_ledger(content[:length]))
            outcomes["read"] += 1
        except cufrt.CufrtError:
            outcomes["rejected"] += 1

    read_corrupt_copy()
    assert min(outcomes["read"], outcomes["rejected"]) >= 10, outcomes


def iterate_entries(node):
    for key in range(len(node)) if isinstance(node, list) else list(node):
        yield node, key
        if isinstance(node[key], list | dict):
            yield from iterate_entries(node[key])


EDGE_VALUES = [None, True, -1, 0, 10**400, 1e308, float("nan"), "", "\0", "\ud800", [], [[]], {}]


@pytest.mark.parametrize("value", EDGE_VALUES, ids=lambda value: ascii(value)[:10])
def test_a_report_with_any_field_replaced_is_read_or_rejected(value):
    content, tried = json.loads(FORMAT_1.read_text()), set()
    render_all_views(cufrt.load_report(FORMAT_1))
    for node, key in list(iterate_entries(content)):
        if (shape := (type(node), len(node), key, type(node[key]))) in tried:
            continue
        tried.add(shape)
        original, node[key] = node[key], value
        Path("x.json").write_text(json.dumps(content))
        node[key] = original
        with contextlib.suppress(cufrt.CufrtError):
            render_all_views(cufrt.load_report("x.json"))
    assert len(tried) > 40


NUMBERS = st.sampled_from([0, 1, 2, 8, -1, -8, 2**31, 2**62, -(2**63)]) | st.integers(-100, 100)


@settings(max_examples=400)
@given(
    st.sampled_from(["host", "managed", 0, 8, 2**63]),
    NUMBERS,
    st.integers(0, 255),
    st.binary(min_size=3, max_size=3),
    st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), max_size=3),
)
@example("host", 8, 1, b"\x1c\0\0", [(1, 2**62, 2**62)])
def test_a_descriptor_in_raw_memory_is_read_or_rejected(base, length, rank, codes, dims):
    with cufrt.empty(8, space=base if isinstance(base, str) else "host") as array:
        address = array.address if isinstance(base, str) else base
        header = struct.pack(
            "<QqiB", address, length, 20240719, len(dims) if rank % 8 else rank
        ) + bytes([codes[0], codes[1] % 4, codes[2]])
        memory = np.frombuffer(
            header + b"".join(struct.pack("<qqq", *dim) for dim in dims) + bytes(400), np.uint8
        )
        with contextlib.suppress(ValueError, cufrt.CufrtError):
            view = cufrt.DescriptorView(memory.ctypes.data)
            assert "DescriptorView" in repr(view)
            data = view.numpy()
            if data.size:
                assert len(data[(-1,) * data.ndim + (...,)].tobytes()) == length
