"""Tests that uninitialized memory is poisoned, and that every access is checked."""

import ctypes
import signal

import pytest

from emulator.harness import (
    ATTACH_GLOBAL,
    ILLEGAL_ADDRESS,
    INVALID_ADDRESS_SPACE,
    INVALID_VALUE,
    LAUNCH_FAILURE,
    MISALIGNED,
    run_in_subprocess,
)

VARIABLES = """
    .shared .align 4 .b8 tile[8];
    .extern .shared .align 16 .b8 dynamic[];
    .const .align 4 .b8 table[8];
    .global .align 16 .b8 triple[12];
"""
FRAME = ".local .align 4 .b8 frame[8];"
HEAP = """
    .extern .func (.param .b64 address) malloc(.param .b64 bytes);
    .extern .func free(.param .b64 address);
"""
# Maps PTX code to its expected error. %rd0 points to 8 bytes of managed memory, and the launch has
# 8 bytes of dynamic shared memory.
ACCESSES = {
    "st.global.u32 [%rd0+4], 1;": 0,
    "st.global.u32 [%rd0+8], 1;": ILLEGAL_ADDRESS,
    "ld.u8 %rs1, [%rd0+-1];": ILLEGAL_ADDRESS,
    "ld.shared.u32 %r1, [tile+8];": ILLEGAL_ADDRESS,
    "ld.shared.u32 %r1, [dynamic+4];": 0,
    "ld.shared.u32 %r1, [dynamic+8];": ILLEGAL_ADDRESS,
    "ld.local.u32 %r1, [frame+8];": ILLEGAL_ADDRESS,
    "ld.const.u32 %r1, [table+8];": ILLEGAL_ADDRESS,
    "mov.u64 %rd2, data; ld.param.u32 %r1, [%rd2+8];": ILLEGAL_ADDRESS,
    "ld.global.v4.u32 {%r1, %r2, %r3, %r7}, [triple];": 0,
    "ld.global.v4.u32 {%r1, %r2, %r3, %r4}, [triple]; st.u32 [%rd0], %r4;": ILLEGAL_ADDRESS,
    "ld.global.u32 %r1, [%rd0+2];": MISALIGNED,
    "ld.shared.v2.u32 {%r1, %r2}, [tile];": MISALIGNED,
    "ld.local.u64 %rd2, [frame];": MISALIGNED,
    "cvta.shared.u64 %rd2, tile; ld.u32 %r1, [%rd2];": 0,
    "cvta.const.u64 %rd2, table; cvta.to.const.u64 %rd2, %rd2; ld.const.u32 %r1, [%rd2];": 0,
    "cvta.local.u64 %rd2, frame; cvta.to.local.u64 %rd2, %rd2; ld.local.u32 %r1, [%rd2];": 0,
    "mov.u64 %rd2, tile; ld.u32 %r1, [%rd2];": ILLEGAL_ADDRESS,
    "mov.u64 %rd2, table; ld.u32 %r1, [%rd2];": ILLEGAL_ADDRESS,
    "mov.u64 %rd2, frame; ld.shared.u32 %r1, [%rd2];": ILLEGAL_ADDRESS,
    "mov.u64 %rd2, frame; cvta.shared.u64 %rd2, %rd2; ld.u32 %r1, [%rd2];": ILLEGAL_ADDRESS,
    "cvta.to.shared.u64 %rd2, %rd0;": 0,
    "cvta.to.shared.u64 %rd2, %rd0; ld.shared.u32 %r1, [%rd2];": ILLEGAL_ADDRESS,
    "cvta.to.const.u64 %rd2, %rd0; ld.const.u32 %r1, [%rd2];": ILLEGAL_ADDRESS,
    "cvta.shared.u64 %rd2, tile; ld.shared.u32 %r1, [%rd2];": INVALID_ADDRESS_SPACE,
    "cvta.shared.u64 %rd2, tile; ld.global.u32 %r1, [%rd2];": INVALID_ADDRESS_SPACE,
    "cvta.const.u64 %rd2, table; st.u32 [%rd2], 1;": INVALID_ADDRESS_SPACE,
    "cvta.param.u64 %rd2, data; st.u32 [%rd2], 1;": INVALID_ADDRESS_SPACE,
    "cvta.local.u64 %rd2, frame; red.add.u32 [%rd2], 1;": INVALID_ADDRESS_SPACE,
}


def is_poison(word):
    return abs(word) > 1 << 16


def test_each_access_is_checked_for_bounds_alignment_and_space(cuda):
    """One kernel contains all of `ACCESSES`, and its second argument selects one."""
    body = FRAME + "ld.param.u32 %r6, [choice];"
    for index, access in enumerate(ACCESSES):
        body += f"setp.ne.u32 %p0, %r6, {index}; @%p0 bra skip{index}; {access} skip{index}:\n"
    kernel = cuda.register_kernel(body, declarations=VARIABLES, parameters=", .param .u32 choice")
    errors = {}
    for index, access in enumerate(ACCESSES):
        errors[access] = kernel.run_kernel(
            cuda.allocate_managed([0, 0]), ctypes.c_int(index), shared=8
        )
        cuda.DeviceReset()
    assert errors == ACCESSES


def test_new_allocations_are_poisoned(cuda):
    allocations = [("Malloc", 64), ("MallocManaged", 64, ATTACH_GLOBAL), ("MallocHost", 64)]
    for allocation in allocations:
        assert all(map(is_poison, cuda.read_words(cuda.call_for_result(*allocation), 16)))


def test_shared_memory_local_memory_and_registers_are_poisoned_in_every_block(cuda):
    body = """
        ld.shared.u32 %r1, [tile]; ld.shared.u32 %r2, [dynamic]; ld.local.u32 %r3, [frame];
        st.shared.u32 [tile], 0; st.shared.u32 [dynamic], 0; st.local.u32 [frame], 0;
        mov.u32 %r5, %ctaid.x; mad.wide.u32 %rd2, %r5, 16, %rd0;
        st.v4.u32 [%rd2], {%r1, %r2, %r3, %r4};
    """
    words = cuda.register_kernel(FRAME + body, declarations=VARIABLES).run_and_read_words(
        4 * 300, grid=300, shared=4
    )
    assert all(map(is_poison, words))


def test_a_kernel_can_access_host_memory_only_while_it_is_registered(cuda, capfd):
    kernel, host = cuda.register_kernel("st.u32 [%rd0], 7;"), (ctypes.c_int * 1)()
    assert cuda.HostRegister(host, 4, 0) == 0
    assert (kernel.run_kernel(host), host[0]) == (0, 7)
    assert cuda.HostUnregister(host) == 0
    assert kernel.run_kernel(host) == ILLEGAL_ADDRESS
    assert "k, block (0,0,0), thread (0,0,0), PTX line" in capfd.readouterr().err


def test_a_kernel_cannot_access_freed_memory(cuda):
    address = cuda.call_for_result("Malloc", 4)
    assert cuda.Free(address) == 0
    assert cuda.register_kernel("st.u32 [%rd0], 7;").run_kernel(address) == ILLEGAL_ADDRESS


@pytest.mark.parametrize(
    "script",
    [
        "address = cuda.call_for_result('Malloc', 4)",
        "address = cuda.allocate_managed([0]); cuda.Free(address)",
    ],
    ids=["device", "freed managed"],
)
def test_the_host_faults_on_device_memory_and_freed_managed_memory(script):
    process = run_in_subprocess(f"{script}; ctypes.string_at(address, 1)")
    assert process.returncode == -signal.SIGSEGV


def test_a_managed_allocation_of_zero_bytes_is_rejected(cuda):
    assert cuda.MallocManaged((ctypes.c_uint64 * 1)(), 0, ATTACH_GLOBAL) == INVALID_VALUE


def test_the_device_heap_is_poisoned_and_bounded_and_detects_a_double_free(cuda):
    heap_size = 2
    allocate = """{ .param .b64 bytes; .param .b64 address; st.param.b64 [bytes], 600;
        call (address), malloc, (bytes); ld.param.b64 %rd2, [address]; }"""
    free = "{ .param .b64 address; st.param.b64 [address], %rd3; call free, (address); }"
    body = f"""
        {allocate} mov.u64 %rd3, %rd2; ld.u32 %r1, [%rd2+596]; st.u32 [%rd0], %r1;
        {allocate} st.u32 [%rd0+4], %rd2;
        {free} {allocate} ld.u32 %r1, [%rd2]; st.u32 [%rd0+8], %r1;
        {free} {free}
    """
    assert cuda.DeviceSetLimit(heap_size, 1000) == 0
    words = cuda.allocate_managed([1, 1, 1])
    assert cuda.register_kernel(body, declarations=HEAP).run_kernel(words) == LAUNCH_FAILURE
    assert (is_poison(words[0]), words[1], is_poison(words[2])) == (True, 0, True)
