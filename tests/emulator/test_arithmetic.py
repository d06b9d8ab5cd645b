"""Compares each arithmetic instruction with a Python reference, on random and edge operands."""

import math
import random
import struct
from ctypes import c_uint64

import numpy as np

from emulator import float_reference, integer_reference

SAMPLE_COUNT, SOURCES = 200, "abce"
ROW_BYTES = 8 * SAMPLE_COUNT
FLOAT_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -2.5, math.inf, -math.inf, math.nan]
STRUCT_CODES = {"f16": "e", "f32": "f", "f64": "d"}


def get_bit_width(kind):
    return int(kind.lstrip("usbf"))


def decode_value(bits, kind):
    if kind == "bf16":
        return decode_value(bits << 16, "f32")
    raw = (bits % 2 ** get_bit_width(kind)).to_bytes(get_bit_width(kind) // 8, "little")
    if kind in STRUCT_CODES:
        return struct.unpack(STRUCT_CODES[kind], raw)[0]
    return int.from_bytes(raw, "little", signed=kind[0] == "s")


def encode_float(value, kind):
    if kind == "bf16":
        return encode_float(value, "f32") >> 16
    return int.from_bytes(struct.pack(STRUCT_CODES[kind], value), "little")


def draw_operand(rng, kind):
    bits = get_bit_width(kind)
    if kind not in float_reference.FORMATS:
        edge = rng.choice([0, 2 ** (bits - 1)]) + rng.randint(-1, 1)
        return rng.choice([edge, rng.randrange(70), rng.getrandbits(bits)]) % 2**bits
    normal = rng.uniform(-1, 1) * 2 ** rng.randrange(15 if bits == 16 else 70)
    subnormal = rng.getrandbits(bits // 2 - 1)
    candidates = [encode_float(normal, kind), encode_float(rng.choice(FLOAT_EDGES), kind)]
    return rng.choice([*candidates, *candidates, subnormal, rng.getrandbits(bits)])


def format_case_ptx(code, sources, result, rows, result_row):
    """Returns PTX that loads the operands of `code` from `rows` and stores to `result_row`.

    The buffer has one row of samples for each (source, type) pair, and one for each result.
    """
    ptx = f"{{ .reg .b{get_bit_width(result)} d;"
    for name, kind in zip(SOURCES, sources, strict=False):
        offset = ROW_BYTES * rows.index((name, kind))
        width = get_bit_width(kind)
        ptx += f".reg .b{width} {name}; ld.b{width} {name}, [%rd1+{offset}];"
    ptx += code.format(**{name: name for name in SOURCES + "d"})
    return ptx + f"st.b{get_bit_width(result)} [%rd1+{ROW_BYTES * result_row}], d; }}\n"


def is_equal(actual, expected, kind):
    if kind not in float_reference.FORMATS:
        return (actual - int(expected)) % 2 ** get_bit_width(kind) == 0
    return repr(actual) == repr(float(expected))  # distinguishes signed zeros, but not NaNs


def find_mismatches(cuda, cases):
    """Runs all `cases` in one kernel, one thread per sample; returns a message per mismatch."""
    rng = random.Random(0)
    kinds = sorted({kind for sources, _, _ in cases.values() for kind in sources})
    rows = [(name, kind) for kind in kinds for name in SOURCES]
    inputs = [draw_operand(rng, kind) for _, kind in rows for _ in range(SAMPLE_COUNT)]
    body = "mad.wide.u32 %rd1, %r0, 8, %rd0;\n"
    for row, (code, (sources, result, _)) in enumerate(cases.items(), len(rows)):
        body += format_case_ptx(code, sources, result, rows, row)
    count = SAMPLE_COUNT * (len(rows) + len(cases))
    memory = (c_uint64 * count).from_buffer(cuda.allocate_managed([0] * 2 * count))
    memory[: len(inputs)] = inputs
    assert cuda.register_kernel(body).run_kernel(memory, block=SAMPLE_COUNT) == 0

    def read_row(row, kind):
        return [
            decode_value(bits, kind)
            for bits in memory[SAMPLE_COUNT * row : SAMPLE_COUNT * (row + 1)]
        ]

    operand_values, mismatches = {key: read_row(row, key[1]) for row, key in enumerate(rows)}, {}
    for row, (code, (sources, result, function)) in enumerate(cases.items(), len(rows)):
        columns = [operand_values[key] for key in zip(SOURCES, sources, strict=False)]
        for actual, *operands in zip(read_row(row, result), *columns, strict=True):
            expected = function(*operands)
            if expected is not None and not is_equal(actual, expected, result):
                mismatches[code] = f"{operands} gave {actual}, expected {expected}"
    return mismatches


def test_integer_instructions(cuda):
    assert find_mismatches(cuda, integer_reference.CASES) == {}


def test_float_instructions(cuda):
    with np.errstate(all="ignore"):
        assert find_mismatches(cuda, float_reference.CASES) == {}


def test_packed_halves_are_computed_independently(cuda):
    body = """
        mov.b32 %r1, 0f40000000; mov.b32 %r2, 0f40400000; cvt.rn.f16x2.f32 %r1, %r1, %r2;
        mov.b32 %r2, 0x44003C00; mul.rn.f16x2 %r3, %r1, %r2;
        setp.lt.f16x2 %p1|%p2, %r1, %r2; selp.u32 %r4, 1, 0, %p1; selp.u32 %r5, 1, 0, %p2;
        st.v4.b32 [%rd0], {%r1, %r3, %r4, %r5};
    """
    assert cuda.register_kernel(body).run_and_read_words(4) == [0x40004200, 0x48004200, 0, 1]
