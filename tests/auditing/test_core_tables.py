"""The tables that the core and Python share: error causes and options."""

import re

import pytest
from cufrt._core import ffi, lib
from support import ROOT

from cufrt.environment import get_option, get_variable_name
from cufrt.report.kinds import REMEDIES


def format_error(report):
    message = ffi.new("char[]", lib.MAX_MESSAGE_BYTES)
    lib.cufrt_format_error(message, report, b"field")
    return ffi.string(message)


@pytest.mark.parametrize("cause", range(lib.CAUSE_COUNT))
def test_each_cause_has_a_known_kind_and_only_known_placeholders(cause):
    assert ffi.string(lib.cufrt_error_causes[cause].kind).decode() in REMEDIES
    assert re.fullmatch(rb"[^{}]+", format_error(ffi.new("ErrorReport *", {"cause": cause})))


def test_a_users_text_is_not_a_placeholder():
    fields = {"cause": lib.CAUSE_KERNEL_STOP, "kernel": b"step", "text": b"{bytes} %s|x"}
    assert format_error(ffi.new("ErrorReport *", fields)) == b"kernel `step` stopped: {bytes} %s|x"


def test_a_record_with_unterminated_texts_is_formatted_within_the_buffer():
    report = ffi.from_buffer("ErrorReport *", bytearray(b"x" * ffi.sizeof("ErrorReport")))
    for report.cause in range(lib.CAUSE_COUNT):
        assert 0 < len(format_error(report)) < lib.MAX_MESSAGE_BYTES


def test_the_docs_name_each_public_option():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    public = [index for index in range(lib.OPTION_COUNT) if lib.cufrt_options[index].is_public]
    assert [name for name in map(get_variable_name, public) if f"`{name}" not in docs] == []


def test_an_empty_variable_gives_the_default(monkeypatch):
    monkeypatch.setenv("CUFRT_DEVICE", "")
    assert get_option(lib.OPTION_DEVICE) == "auto"
    monkeypatch.setenv("CUFRT_DEVICE", "sim")
    assert get_option(lib.OPTION_DEVICE) == "sim"
