"""Tests registration, module variables, and the effect of `cudaDeviceReset` on both."""

from ctypes import c_int32

import pytest

from emulator.harness import (
    ATTACH_GLOBAL,
    INFER_DIRECTION,
    INVALID_HANDLE,
    INVALID_VALUE,
    capture_fatal_message,
)

INVALID_FUNCTION, SYMBOL_NOT_FOUND = 98, 500
BEGIN_REGISTRATION = "module = Module(cuda, format_kernel_ptx('')); "


def test_initializers_contain_numbers_and_addresses(cuda):
    packed = ", ".join(f"{0xFF << 8 * byte:#x}(generic(numbers)+8)" for byte in range(8))
    declarations = f"""
        .global .u32 numbers[4] = {{10, 11, 12}};
        .const .f32 half = 0f3F000000;
        .global .u64 pointers[2] = {{generic(numbers)+4, generic(half)}};
        .global .align 8 .u8 packed[8] = {{{packed}}};
    """
    body = """
        ld.global.u64 %rd2, [pointers]; ld.u32 %r1, [%rd2];
        ld.global.u64 %rd2, [pointers+8]; ld.u32 %r2, [%rd2];
        ld.global.u64 %rd2, [packed]; ld.u32 %r3, [%rd2];
        ld.global.u32 %r4, [numbers+12];
        st.v4.u32 [%rd0], {%r1, %r2, %r3, %r4};
    """
    assert cuda.register_kernel(body, declarations=declarations).run_and_read_words(4) == [
        11,
        0x3F000000,
        12,
        0,
    ]


def test_the_host_accesses_variables_by_symbol_and_a_reset_restores_them(cuda):
    module = cuda.register_kernel(
        "ld.const.u32 %r1, [step+4]; red.global.add.u32 [total], %r1; red.add.u32 [seen], 1;",
        declarations=""".const .u32 step[2] = {1, 2}; .global .u32 total = 100;
            .global .attribute(.managed) .u32 seen = 7;""",
        variables=["step", "total"],
        managed=["seen"],
    )
    step, total, word = module.symbols["step"], module.symbols["total"], (c_int32 * 1)(5)
    assert module.call("InitModule") & 0xFF == 1
    seen = c_int32.from_address(module.symbols["seen"][0])
    assert cuda.call_for_result("GetSymbolSize", step) == 8
    assert cuda.MemcpyToSymbol(step, word, 4, 5, INFER_DIRECTION) == INVALID_VALUE
    assert cuda.MemcpyToSymbol(step, word, 4, 4, INFER_DIRECTION) == 0
    assert module.launch(0) == 0
    assert cuda.MemcpyFromSymbol(word, total, 4, 0, INFER_DIRECTION) == 0
    assert (word[0], seen.value) == (105, 8)

    assert (cuda.DeviceReset(), module.run_kernel(0)) == (0, 0)
    assert (cuda.read_words(cuda.call_for_result("GetSymbolAddress", total), 1), seen.value) == (
        [102],
        8,
    )


def test_a_reset_reuses_addresses_and_destroys_handles(cuda):
    def allocate():
        return [
            cuda.call_for_result("Malloc", 8),
            cuda.call_for_result("MallocManaged", 8, ATTACH_GLOBAL),
        ]

    first, stream, event = (
        allocate(),
        cuda.call_for_result("StreamCreate"),
        cuda.call_for_result("EventCreate"),
    )
    assert cuda.DeviceReset() == 0
    assert cuda.Free(first[0]) == INVALID_VALUE
    assert (cuda.StreamQuery(stream), cuda.EventQuery(event)) == (INVALID_HANDLE, INVALID_HANDLE)
    assert allocate() == first


def test_an_undefined_symbol_and_an_unregistered_module_are_errors(cuda):
    module = cuda.register_kernel("", variables=["absent"])
    assert cuda.GetSymbolSize((c_int32 * 2)(), module.symbols["absent"]) == SYMBOL_NOT_FOUND
    module.call("UnregisterFatBinary")
    assert module.launch(0) == INVALID_FUNCTION


@pytest.mark.parametrize("function", ["RegisterFunction", "RegisterVar", "RegisterManagedVar"])
def test_adding_a_symbol_after_registration_ends_is_fatal(function):
    script = f"module.call('RegisterFatBinaryEnd'); module.register('{function}', 'k')"
    message = capture_fatal_message(BEGIN_REGISTRATION + script)
    assert f"__cuda{function} comes after __cudaRegisterFatBinaryEnd" in message


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("cuda.call_for_result('GetDeviceCount')", "cudaGetDeviceCount"),
        ("module.call('InitModule')", "Module"),
    ],
)
def test_starting_the_runtime_during_registration_is_fatal(script, name):
    assert f"{name} starts the runtime between" in capture_fatal_message(
        BEGIN_REGISTRATION + script
    )


def test_an_unknown_instruction_is_fatal():
    assert "`pmevent`" in capture_fatal_message("cuda.register_kernel('pmevent 1;').launch(0)")
