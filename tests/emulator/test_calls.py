"""Tests parameters, calls, branches and the stack."""

from ctypes import c_int8, c_int32

from emulator.harness import ILLEGAL_ADDRESS, INVALID_PC

STACK_SIZE = 0
COUNT = ", .param .u32 count"
SECOND_WORD = """
    .func (.param .b32 word) second_word(.param .b64 address) {
        .reg .b64 %a; .reg .b32 %w;
        ld.param.b64 %a, [address]; ld.b32 %w, [%a+4]; st.param.b32 [word], %w; ret;
    }
"""


def format_call(function, argument, bits=64, prototype=""):
    """Returns PTX that calls `function` with `argument`, and stores the result in %r1."""
    return f"""{{ .param .b{bits} in; .param .b32 out; st.param.b{bits} [in], {argument};
        call (out), {function}, (in) {prototype}; ld.param.b32 %r1, [out]; }}"""


def test_an_aggregate_parameter_is_copied_at_the_launch_and_may_have_its_address_taken(cuda):
    body = f"""
        ld.param.s8 %r1, [small]; ld.param.b32 %r2, [large+3996]; st.v2.b32 [%rd0], {{%r1, %r2}};
        mov.b64 %rd2, large; ld.param.b32 %r1, [%rd2+8]; st.b32 [%rd0+8], %r1;
        cvta.param.u64 %rd2, %rd2; {format_call("second_word", "%rd2")} st.b32 [%rd0+12], %r1;
    """
    parameters = ", .param .u8 small, .param .align 8 .b8 large[4000]"
    kernel = cuda.register_kernel(body, declarations=SECOND_WORD, parameters=parameters)
    words, large = cuda.allocate_managed([0] * 4), (c_int32 * 1000)(*range(1000))
    assert kernel.launch(words, c_int8(-3), large) == 0
    large[:] = [0] * 1000
    assert (cuda.DeviceSynchronize(), list(words)) == (0, [-3, 999, 2, 1])


def test_a_function_may_take_the_address_of_its_parameter(cuda):
    by_value = f"""
        .func (.param .b32 word) by_value(.param .align 8 .b8 pair[8]) {{
            .reg .b64 %a; .reg .b32 %r1;
            mov.b64 %a, pair; cvta.local.u64 %a, %a; {format_call("second_word", "%a")}
            st.param.b32 [word], %r1; ret;
        }}
    """
    body = """
        .param .align 8 .b8 in[8]; .param .b32 out; st.param.v2.b32 [in], {5, 6};
        call.uni (out), by_value, (in); ld.param.b32 %r1, [out]; st.b32 [%rd0], %r1;
    """
    assert cuda.register_kernel(body, declarations=SECOND_WORD + by_value).run_and_read_words(
        1
    ) == [6]


def test_an_indirect_call_must_target_a_function(cuda):
    body = f"""
        shape: .callprototype (.param .b32 _) _ (.param .b64 _);
        mul.wide.u32 %rd2, %r0, 8; mov.u64 %rd3, table; add.u64 %rd2, %rd2, %rd3;
        ld.global.u64 %rd2, [%rd2]; {format_call("%rd2", "%rd0", prototype=", shape")}
        st.b32 [%rd0], %r1;
    """
    kernel = cuda.register_kernel(
        body, declarations=SECOND_WORD + ".global .u64 table[2] = {second_word};"
    )
    words = cuda.allocate_managed([0, 8])
    assert (kernel.run_kernel(words), words[0]) == (0, 8)
    assert kernel.run_kernel(words, block=2) == INVALID_PC


def test_an_indexed_branch_must_target_one_of_its_labels(cuda):
    body = """
        targets: .branchtargets one, zero;
        brx.idx %r0, targets;
        zero: st.u32 [%rd1], 10; ret;
        one: st.u32 [%rd1], 11;
    """
    kernel = cuda.register_kernel(body)
    assert kernel.run_and_read_words(2, block=2) == [11, 10]
    assert kernel.run_kernel(cuda.allocate_managed([0] * 3), block=3) == INVALID_PC


def test_alloca_is_bounded_by_the_stack_limit(cuda):
    allocate = "stacksave.u64 %rd4; alloca.u64 %rd3, %rd2, 8; st.local.u8 [%rd3], 1;"
    body = f"ld.param.u32 %rd2, [count]; {allocate} stackrestore.u64 %rd4; {allocate}"
    kernel = cuda.register_kernel(body, parameters=COUNT)
    assert kernel.run_kernel(0, c_int32(1024)) == 0
    assert cuda.DeviceSetLimit(STACK_SIZE, 4000) == 0
    assert kernel.run_kernel(0, c_int32(4000)) == 0
    assert cuda.DeviceReset() == 0
    assert kernel.run_kernel(0, c_int32(1025)) == ILLEGAL_ADDRESS


def test_recursion_is_bounded_by_the_stack_limit(cuda):
    depth = f"""
        .func (.param .b32 found) depth(.param .b32 left) {{
            .reg .b32 %r1; .reg .pred %done;
            ld.param.b32 %r1, [left]; setp.eq.u32 %done, %r1, 0; @%done bra end;
            sub.u32 %r1, %r1, 1; {format_call("depth", "%r1", 32)} add.u32 %r1, %r1, 1;
            end: st.param.b32 [found], %r1; ret;
        }}
    """
    body = f"ld.param.u32 %r1, [count]; {format_call('depth', '%r1', 32)} st.u32 [%rd0], %r1;"
    kernel = cuda.register_kernel(body, declarations=depth, parameters=COUNT)
    assert kernel.run_and_read_words(1, c_int32(20)) == [20]
    assert kernel.run_kernel(0, c_int32(1000), block=2) == ILLEGAL_ADDRESS
    assert (cuda.DeviceReset(), cuda.DeviceSetLimit(STACK_SIZE, 1 << 16)) == (0, 0)
    assert kernel.run_and_read_words(1, c_int32(1000)) == [1000]


def test_static_frames_may_exceed_the_stack_limit(cuda):
    callee = ".func callee() { .local .b8 inner[3000]; st.local.u8 [inner+2999], 1; ret; }"
    body = ".local .b8 outer[5000]; call callee; call callee; st.local.u8 [outer+4999], 1;"
    assert cuda.register_kernel(body, declarations=callee).run_kernel(0) == 0


def test_a_frame_is_invalid_after_its_function_returns(cuda):
    escape = """
        .func (.param .b64 address) escape() {
            .local .b32 escaped; .reg .b64 %a;
            cvta.local.u64 %a, escaped; st.param.b64 [address], %a; ret;
        }
    """
    body = ".param .b64 out; call (out), escape; ld.param.b64 %rd2, [out]; ld.u32 %r1, [%rd2];"
    assert cuda.register_kernel(body, declarations=escape).run_kernel(0) == ILLEGAL_ADDRESS
