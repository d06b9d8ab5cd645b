"""Tests the warp-collective instructions."""

from emulator.harness import ILLEGAL_INSTRUCTION

AS_NUMBER = "selp.u32 %r1, 1, 0, %p1;"
# Maps PTX code to each lane's expected %r1. On entry, %p0 is `lane < 5` and %r2 is `lane / 4`.
RESULTS = {
    "shfl.sync.idx.b32 %r1, %r0, 3, 31, -1;": lambda lane: 3,
    "shfl.sync.idx.b32 %r1, %r0, 11, 0x181F, -1;": lambda lane: lane // 8 * 8 + 3,
    "shfl.sync.up.b32 %r1, %r0, 2, 0x1800, -1;": lambda lane: lane - 2 * (lane % 8 >= 2),
    "shfl.sync.down.b32 %r1, %r0, 2, 0x181F, -1;": lambda lane: lane + 2 * (lane % 8 < 6),
    "shfl.sync.bfly.b32 %r1, %r0, 5, 31, -1;": lambda lane: lane ^ 5,
    "shfl.sync.down.b32 %r1|%p1, %r0, 30, 31, -1;" + AS_NUMBER: lambda lane: lane < 2,
    "vote.sync.ballot.b32 %r1, %p0, -1;": lambda lane: 31,
    "vote.sync.all.pred %p1, %p0, -1;" + AS_NUMBER: lambda lane: 0,
    "vote.sync.any.pred %p1, %p0, -1;" + AS_NUMBER: lambda lane: 1,
    "vote.sync.uni.pred %p1, %p0, -1;" + AS_NUMBER: lambda lane: 0,
    "selp.b32 %r3, 31, -32, %p0; vote.sync.all.pred %p1, %p0, %r3;" + AS_NUMBER: lambda lane: (
        lane < 5
    ),
    "match.any.sync.b32 %r1, %r2, -1;": lambda lane: 15 << lane // 4 * 4,
    "match.all.sync.b32 %r1|%p1, %r2, -1;": lambda lane: 0,
    "match.all.sync.b64 %r1|%p1, %rd0, -1;": lambda lane: 2**32 - 1,
    "redux.sync.add.u32 %r1, %r0, -1;": lambda lane: sum(range(32)),
    "redux.sync.max.s32 %r1, %r2, -1;": lambda lane: 7,
    "mov.u32 %r1, 0; @%p0 activemask.b32 %r1;": lambda lane: 31 * (lane < 5),
    "activemask.b32 %r1;": lambda lane: 2**32 - 1,
    "mov.u32 %r1, %lanemask_lt;": lambda lane: 2**lane - 1,
}


def test_each_warp_instruction_computes_the_expected_value_in_each_lane(cuda):
    body = "setp.lt.u32 %p0, %r0, 5; shr.u32 %r2, %r0, 2;\n"
    for index, code in enumerate(RESULTS):
        body += f"{code} st.u32 [%rd1+{128 * index}], %r1;\n"
    words = iter(cuda.register_kernel(body).run_and_read_words(32 * len(RESULTS), block=32))
    results = {code: [next(words) % 2**32 for _ in range(32)] for code in RESULTS}
    assert results == {code: list(map(result, range(32))) for code, result in RESULTS.items()}


def test_exited_lanes_do_not_block_and_supply_poison_values(cuda):
    body = """
        ld.u32 %r1, [%rd0]; setp.lt.u32 %p0, %r0, 3; @!%p0 exit;
        bar.warp.sync -1; vote.sync.ballot.b32 %r1, %p0, -1; shfl.sync.idx.b32 %r2, %r0, 9, 31, -1;
        st.v2.u32 [%rd0], {%r1, %r2};
    """
    ballot, shuffled = cuda.register_kernel(body).run_and_read_words(2, block=20)
    assert (ballot, abs(shuffled) > 1000) == (7, True)


def test_a_lane_outside_its_own_mask_is_an_error(cuda):
    assert cuda.register_kernel("bar.warp.sync 1;").run_kernel(0, block=2) == ILLEGAL_INSTRUCTION


def test_activemask_does_not_wait_for_a_lane_that_spins_on_it(cuda):
    body = """
        setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;
        activemask.b32 %r1; st.volatile.u32 [%rd0], %r1;
        spin: ld.volatile.u32 %r1, [%rd0]; setp.eq.u32 %p0, %r1, 0; @%p0 bra spin;
    """
    assert cuda.register_kernel(body).run_and_read_words(1, block=3) == [6]
