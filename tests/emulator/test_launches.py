"""Tests launch limits and sticky errors."""

from ctypes import c_int32, c_uint64

import pytest

from emulator.harness import (
    ILLEGAL_ADDRESS,
    INVALID_CONFIGURATION,
    INVALID_PTX,
    INVALID_VALUE,
    LAUNCH_FAILURE,
    MISALIGNED,
)

MAX_DYNAMIC_SHARED, COOPERATIVE_LAUNCH_TOO_LARGE = 8, 720


def make_shared_memory_kernel(kernel_bytes, callee_bytes):
    return {
        "declarations": f".func f() {{ .shared .b8 b[{callee_bytes}]; st.shared.u8 [b], 1; ret; }}",
        "body": f".shared .b8 a[{kernel_bytes}]; st.shared.u8 [a], 1; call f;",
    }


def test_an_invalid_geometry_is_rejected_with_a_non_sticky_error(cuda):
    kernel = cuda.register_kernel("")
    shapes = [(0, 1), (1, 0), (1, 1025), (1, (32, 33, 1)), (1, (1, 1, 65)), ((1, 65536, 1), 1)]
    for grid, block in shapes:
        assert kernel.launch(0, grid=grid, block=block) == INVALID_CONFIGURATION
    assert (cuda.GetLastError(), cuda.GetLastError()) == (INVALID_CONFIGURATION, 0)
    assert kernel.run_kernel(0, block=1024) == 0


def test_all_blocks_of_a_cooperative_launch_must_be_resident(cuda):
    kernel, options = (
        cuda.register_kernel(""),
        {"block": 1024, "function": "LaunchCooperativeKernel"},
    )
    assert kernel.launch(0, grid=8, **options) == 0
    assert kernel.launch(0, grid=9, **options) == COOPERATIVE_LAUNCH_TOO_LARGE


@pytest.mark.parametrize("directive", [".maxntid 16, 4", ".reqntid 64"])
def test_a_kernel_may_limit_its_block(cuda, directive):
    kernel = cuda.register_kernel("", directives=directive)
    assert (kernel.launch(0, block=64), kernel.launch(0, block=65)) == (0, INVALID_VALUE)


def test_static_shared_memory_is_summed_over_callees(cuda):
    assert cuda.register_kernel(**make_shared_memory_kernel(24 << 10, 24 << 10)).run_kernel(0) == 0
    assert (
        cuda.register_kernel(
            **make_shared_memory_kernel(24 << 10, 25 << 10), is_valid=False
        ).launch(0)
        == INVALID_PTX
    )


def test_large_dynamic_shared_memory_requires_an_opt_in(cuda):
    kernel = cuda.register_kernel(**make_shared_memory_kernel(512, 512))
    assert kernel.launch(0, shared=47 << 10) == 0
    assert kernel.launch(0, shared=(47 << 10) + 1) == INVALID_VALUE
    stub = kernel.symbols["k"]
    assert cuda.FuncSetAttribute(stub, MAX_DYNAMIC_SHARED, 227 << 10) == INVALID_VALUE
    assert cuda.FuncSetAttribute(stub, MAX_DYNAMIC_SHARED, 226 << 10) == 0
    assert kernel.run_kernel(0, shared=226 << 10) == 0


@pytest.mark.parametrize(("size", "error"), [(4088, 0), (4089, INVALID_PTX)])
def test_parameters_may_take_4096_bytes(cuda, size, error):
    kernel = cuda.register_kernel("", parameters=f", .param .align 8 .b8 large[{size}]")
    assert kernel.launch(0, (c_int32 * 1024)()) == error


def test_attributes_report_the_shared_constant_and_local_sizes(cuda):
    declarations = """
        .const .b8 table[400];
        .shared .b8 unused[64];
        .func f() { .shared .b8 b[32]; .local .b8 inner[48]; st.shared.u8 [b], 1; ret; }
    """
    body = ".shared .b8 a[256]; .local .b8 outer[2000]; st.shared.u8 [a], 1; call f; call f;"
    kernel, attributes = cuda.register_kernel(body, declarations=declarations), (c_uint64 * 64)()
    assert cuda.FuncGetAttributes(attributes, kernel.symbols["k"]) == 0
    assert attributes[:3] == [288, 400, 2048]


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("trap;", LAUNCH_FAILURE),
        ("st.u32 [%rd0+8], 1;", ILLEGAL_ADDRESS),
        ("st.u32 [%rd0+1], 1;", MISALIGNED),
    ],
)
def test_a_kernel_error_is_sticky_until_a_reset(cuda, body, error):
    kernel, words = cuda.register_kernel(body), cuda.allocate_managed([0, 0])
    assert (kernel.launch(words, block=64), cuda.Memset(words, 1, 8)) == (0, 0)
    assert cuda.GetLastError() == 0
    assert cuda.DeviceSynchronize() == error
    assert [cuda.GetLastError(), cuda.GetLastError(), cuda.Free(words)] == [error] * 3
    assert (kernel.launch(words), list(words)) == (error, [0, 0])
    assert (cuda.DeviceReset(), cuda.GetLastError(), cuda.DeviceSynchronize()) == (0, 0, 0)
