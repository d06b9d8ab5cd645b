"""Tests `vprintf` in device code."""

import struct
from ctypes import addressof, memmove

import pytest

from emulator.harness import ILLEGAL_ADDRESS, LAUNCH_FAILURE


@pytest.fixture
def printf_kernel(cuda):
    """A kernel whose threads each print the format at %rd0 + 256, with the arguments at %rd0."""
    declarations = (
        ".extern .func (.param .b32 count) vprintf(.param .b64 text, .param .b64 values);"
    )
    body = """
        .param .b64 text; .param .b64 values; .param .b32 count;
        add.u64 %rd2, %rd0, 256; st.param.b64 [text], %rd2; st.param.b64 [values], %rd0;
        call (count), vprintf, (text, values);
        ld.u8 %rs1, [%rd0+255]; setp.ne.u16 %p0, %rs1, 0; @%p0 trap;
    """
    return cuda.register_kernel(body, declarations=declarations)


def create_request(cuda, text, arguments=b"", trap=False):
    memory = cuda.allocate_managed([0] * 128)
    content = arguments.ljust(255, b"\0") + bytes([trap]) + text.encode()
    memmove(memory, content, len(content))
    return memory


def test_conversions_read_naturally_aligned_arguments(cuda, printf_kernel, capfd):
    word, unterminated = cuda.allocate_managed([0x6968]), cuda.allocate_managed([0x64636261])
    values = [-7, -(2**40), 0.1, ord("x"), addressof(word), 4, addressof(unterminated), 3, 255, 2.5]
    text = "%d %lld %.9g %c %s %.*s %0*x %-6.2f|100%%\n"
    assert (
        printf_kernel.run_kernel(create_request(cuda, text, struct.pack("iqdiPiPiid", *values)))
        == 0
    )
    assert capfd.readouterr().out == "-7 -1099511627776 0.1 x hi abcd 0ff 2.50  |100%\n"


def test_output_is_flushed_at_a_synchronization_and_is_not_interleaved(cuda, printf_kernel, capfd):
    assert printf_kernel.launch(create_request(cuda, "whole\n"), block=40) == 0
    while cuda.StreamQuery(0):
        pass
    assert capfd.readouterr().out == ""
    assert cuda.DeviceSynchronize() == 0
    assert capfd.readouterr().out == "whole\n" * 40


def test_at_most_32_arguments_are_read(cuda, printf_kernel, capfd):
    assert printf_kernel.run_kernel(create_request(cuda, "%d" * 33)) == 0
    assert capfd.readouterr().out == "0" * 32 + "%d"


def test_output_before_a_trap_is_flushed(cuda, printf_kernel, capfd):
    assert (
        printf_kernel.run_kernel(create_request(cuda, "before the trap", trap=True))
        == LAUNCH_FAILURE
    )
    assert capfd.readouterr().out == "before the trap"


def test_a_string_must_be_in_memory_that_the_device_can_read(cuda, printf_kernel):
    assert (
        printf_kernel.run_kernel(create_request(cuda, "%s", struct.pack("P", id(cuda))))
        == ILLEGAL_ADDRESS
    )
