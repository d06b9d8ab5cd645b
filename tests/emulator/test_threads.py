"""Tests thread interleaving, barriers and atomics."""

import struct

import pytest

from emulator.harness import ILLEGAL_INSTRUCTION, capture_fatal_message

RACY_INCREMENT = "ld.u32 %r1, [%rd0]; add.u32 %r1, %r1, 1; st.u32 [%rd0], %r1;"


@pytest.mark.parametrize("shape", [{"block": 32}, {"grid": 32}], ids=["lanes", "blocks"])
def test_a_race_loses_updates(cuda, shape):
    assert 0 < cuda.register_kernel(RACY_INCREMENT).run_and_read_words(1, **shape)[0] < 32


def test_the_seed_determines_the_thread_schedule(cuda, monkeypatch):
    kernel = cuda.register_kernel("atom.add.u32 %r1, [%rd0+256], 1; st.u32 [%rd1], %r1;")
    orders = []
    for seed in "121":
        monkeypatch.setenv("EMULATOR_SEED", seed)
        cuda.DeviceReset()
        orders.append(kernel.run_and_read_words(65, block=64)[:64])
    assert orders[0] == orders[2] != orders[1]
    assert sorted(orders[1]) == list(range(64))


def test_each_thread_may_spin_on_a_later_one_in_any_warp_or_block(cuda):
    body = """
        mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 40, %r0; sub.u32 %r1, 119, %r1;
        spin: ld.volatile.u32 %r2, [%rd0]; setp.ne.u32 %p0, %r2, %r1; @%p0 bra spin;
        fence.acq_rel.gpu; membar.gl; red.add.u32 [%rd0], 1;
    """
    assert cuda.register_kernel(body).run_and_read_words(1, grid=3, block=40) == [120]


def test_x_is_the_fastest_varying_index(cuda):
    body = """
        mov.u32 %r1, %ctaid.z; mov.u32 %r2, %nctaid.y; mov.u32 %r3, %ctaid.y;
        mad.lo.u32 %r1, %r1, %r2, %r3; mov.u32 %r2, %tid.z; mad.lo.u32 %r1, %r1, 2, %r2;
        mov.u32 %r2, %ntid.y; mov.u32 %r3, %tid.y; mad.lo.u32 %r1, %r1, %r2, %r3;
        mad.lo.u32 %r1, %r1, 5, %r0; mad.wide.u32 %rd2, %r1, 4, %rd0;
        mov.u32 %r2, %laneid; st.u32 [%rd2], %r2;
    """
    lanes = cuda.register_kernel(body).run_and_read_words(240, grid=(1, 3, 2), block=(5, 4, 2))
    assert lanes == [thread % 32 for thread in range(40)] * 6


@pytest.mark.parametrize("barrier", ["bar.sync 0;", ""])
def test_an_exchange_through_shared_memory_requires_a_barrier(cuda, barrier):
    body = f"""
        mov.u64 %rd2, tile; mad.wide.u32 %rd3, %r0, 4, %rd2; st.shared.u32 [%rd3], %r0;
        {barrier}
        mad.wide.s32 %rd3, %r0, -4, %rd2; ld.shared.u32 %r1, [%rd3+252]; st.u32 [%rd1], %r1;
    """
    words = cuda.register_kernel(body, declarations=".shared .u32 tile[64];").run_and_read_words(
        64, block=64
    )
    assert (words == list(reversed(range(64)))) == bool(barrier)


def test_reducing_barriers_count_only_the_threads_that_have_not_exited(cuda):
    body = """
        ld.u32 %r1, [%rd0]; setp.ge.u32 %p0, %r0, 50; @%p0 exit;
        setp.lt.u32 %p1, %r0, 7;
        bar.red.popc.u32 %r1, 0, !%p1;
        bar.red.and.pred %p2, 0, !%p0; selp.u32 %r2, 1, 0, %p2;
        barrier.red.and.aligned.pred %p2, 0, %p1; selp.u32 %r3, 1, 0, %p2;
        barrier.cta.red.or.pred %p2, 0, %p1; selp.u32 %r4, 1, 0, %p2;
        st.v4.u32 [%rd0], {%r1, %r2, %r3, %r4};
    """
    assert cuda.register_kernel(body).run_and_read_words(4, block=100) == [43, 1, 0, 1]


def test_a_warp_may_not_diverge_between_two_aligned_barriers(cuda):
    kernel = cuda.register_kernel("setp.eq.u32 %p0, %r0, 0;\n @%p0 bar.sync 0;\n @!%p0 bar.sync 0;")
    assert kernel.run_kernel(0, block=2) == ILLEGAL_INSTRUCTION


def test_a_deadlock_is_reported():
    body = "setp.eq.u32 %p0, %r0, 0; @%p0 barrier.sync 0; @!%p0 barrier.sync 1;"
    assert "deadlock" in capture_fatal_message(
        f"cuda.register_kernel({body!r}).run_kernel(0, block=2)"
    )


def test_atomics_return_the_old_value_and_store_the_new(cuda):
    def get_f32_bits(value):
        return struct.unpack("i", struct.pack("f", value))[0]

    # The instruction, its operands, and the two words before and after.
    cases = [
        ("add.u32 %r1", "5", [-2, 9], [3, 9]),
        ("add.u64 %rd2", "1", [-1, 0], [0, 1]),
        ("add.f32 %r1", "0f3F000000", [get_f32_bits(1), 0], [get_f32_bits(1.5), 0]),
        ("add.f32 %r1", "0f00000001", [1, 0], [0, 0]),
        ("add.f64 %rd2", "0d3FF0000000000000", [0, 0x3FF00000], [0, 0x40000000]),
        ("add.noftz.f16 %rs1", "%rs0", [0x70003C00, 0], [0x70004000, 0]),
        ("add.noftz.bf16 %rs1", "%rs0", [0x70003C00, 0], [0x70003C80, 0]),
        ("min.s32 %r1", "-3", [2, 0], [-3, 0]),
        ("min.u32 %r1", "-3", [2, 0], [2, 0]),
        ("max.s64 %rd2", "4", [-1, -1], [4, 0]),
        ("max.u64 %rd2", "4", [-1, -1], [-1, -1]),
        ("and.b32 %r1", "6", [12, 0], [4, 0]),
        ("or.b64 %rd2", "6", [12, 1], [14, 1]),
        ("xor.b32 %r1", "6", [12, 0], [10, 0]),
        ("inc.u32 %r1", "3", [2, 0], [3, 0]),
        ("inc.u32 %r1", "3", [3, 0], [0, 0]),
        ("dec.u32 %r1", "3", [2, 0], [1, 0]),
        ("dec.u32 %r1", "3", [0, 0], [3, 0]),
        ("dec.u32 %r1", "3", [9, 0], [3, 0]),
        ("exch.b64 %rd2", "8", [1, 1], [8, 0]),
        ("acq_rel.sys.global.cas.b32 %r1", "1, 8", [1, 0], [8, 0]),
        ("relaxed.cta.cas.b64 %rd2", "1, 8", [1, 1], [1, 1]),
    ]
    body, initial, expected = "mov.b16 %rs0, 0x3C00;", [], []
    for index, (instruction, operands, old, new) in enumerate(cases):
        result = instruction.split()[1]
        bits = {"%rs1": 16, "%r1": 32, "%rd2": 64}[result]
        body += f"atom.{instruction}, [%rd0+{16 * index}], {operands};"
        body += f"st.b{bits} [%rd0+{16 * index + 8}], {result};\n"
        initial += [*old, 0, 0]
        expected += new + {16: [old[0] & 0xFFFF, 0], 32: [old[0], 0], 64: old}[bits]
    words = cuda.allocate_managed(initial)
    assert cuda.register_kernel(body).run_kernel(words) == 0
    assert list(words) == expected


def test_atomics_of_128_bits(cuda):
    body = """
        .reg .b128 expected, desired, old;
        mov.b64 %rd2, 1; mov.b64 %rd3, 2;
        mov.b128 expected, {%rd2, %rd3}; mov.b128 desired, {%rd3, %rd2};
        atom.relaxed.sys.cas.b128 old, [%rd0], expected, desired;
        mov.b128 {%rd4, %rd5}, old; st.v2.b64 [%rd0+16], {%rd4, %rd5};
    """
    words = cuda.allocate_managed([1, 0, 2, 0, 0, 0, 0, 0])
    assert cuda.register_kernel(body).run_kernel(words) == 0
    assert list(words) == [2, 0, 1, 0, 1, 0, 2, 0]
