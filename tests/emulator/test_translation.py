"""Tests that the translator rejects unsupported PTX with a message that names the cause."""

import pytest

from emulator.harness import HEADER, format_kernel_ptx
from emulator.ptx.modules import read_module
from emulator.ptx.syntax import PtxError
from emulator.translator.image import translate_module


@pytest.mark.parametrize(
    ("ptx", "message"),
    [
        (format_kernel_ptx("pmevent 1;"), "PTX line 11: `pmevent`: unsupported instruction"),
        (
            format_kernel_ptx("add.odd.s32 %r1, %r0, 1;"),
            "`add.odd.s32`: unsupported modifier .odd",
        ),
        (format_kernel_ptx("add.rn.s32 %r1, %r0, 1;"), "unsupported modifier .rn"),
        (format_kernel_ptx("ld.v2.b32 %r1, [%rd0];"), "unsupported modifier .v2"),
        (format_kernel_ptx("add.s24 %r1, %r0, 1;"), "`add.s24`: expected one of .s16"),
        (format_kernel_ptx("bar.sync 1, 64;"), "`bar.sync`: operand count is 2, expected 1"),
        (format_kernel_ptx("mov.u32 %r1, %smid;"), "undefined symbol `%smid`"),
        (format_kernel_ptx("add.f32 %r1, %r0, 1;"), "the literal 0x1 is not of type f32"),
        (format_kernel_ptx(".odd 1;"), "unexpected token `.odd`"),
        (
            format_kernel_ptx("", directives=".explicitcluster"),
            "unexpected token `.explicitcluster`",
        ),
        (HEADER + ".global .texref t;", "unexpected token `.texref`"),
        (HEADER + ".extern .func absent();", "undefined function `absent`"),
        (HEADER + ".extern .global .u32 absent;", "undefined variable `absent`"),
        (
            format_kernel_ptx(
                "{ .param .b32 p; call f, (p); }", declarations=".func f(.param .b64 wide) { ret; }"
            ),
            "the call does not match the signature of `f`",
        ),
        (
            format_kernel_ptx("{ .param .b32 p; st.param.b64 [p], 0; }"),
            "8 bytes at offset 0 exceed the 4-byte parameter",
        ),
    ],
    ids=lambda value: value[:40] if "\n" not in value else "",
)
def test_a_rejection_names_its_cause(ptx, message):
    with pytest.raises(PtxError) as rejection:
        translate_module(read_module(ptx))
    assert message in str(rejection.value)


def test_debug_information_does_not_change_the_translation():
    plain = format_kernel_ptx("trap;\n\n")
    debug = format_kernel_ptx("trap;\n.loc 1 7 0\n").replace("sm_90", "sm_90, debug")
    debug += '.file 1 "a;b.cuf"\n.section .debug_info { .b8 1, 2\n .b64 k+4 }'
    assert translate_module(read_module(debug)) == translate_module(read_module(plain))
