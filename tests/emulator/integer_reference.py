"""Reference results for PTX's integer instructions, from Python's unbounded integers.

`CASES` maps PTX code to its source types, its result type and a reference function.
"""

from functools import partial

CASES = {}


def _add_case(code, sources, result_bits, function):
    if ";" not in code:
        code += " {d}, " + ", ".join(f"{{{name}}}" for name in "abce"[: len(sources)]) + ";"
    CASES[code] = (sources, f"u{result_bits}", function)


def _divide_truncating(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _clamp(value, kind):
    bits = int(kind[1:])
    min_value = -(2 ** (bits - 1)) if kind[0] == "s" else 0
    return max(min_value, min(value, min_value + 2**bits - 1))


def _extract_field(value, start, length, bits, signed):
    """Computes `bfe` bit by bit, as the PTX manual specifies it."""
    start, length = start % 256, length % 256
    fill = signed and length and value >> min(start + length - 1, bits - 1) & 1
    inside = [i < length and start + i < bits for i in range(bits)]
    return sum((value >> start + i & 1 if inside[i] else fill) << i for i in range(bits))


def _insert_field(field, base, start, length):
    mask = (2 ** (length % 256) - 1) << start % 256
    return base & ~mask | field << start % 256 & mask


def _permute_bytes(low, high, selectors):
    source = (high << 32 | low).to_bytes(8, "little")
    nibbles = [selectors >> 4 * index & 15 for index in range(4)]
    selected = [source[n] if n < 8 else 255 * (source[n - 8] > 127) for n in nibbles]
    return int.from_bytes(selected, "little")


def _add_arithmetic(kind, bits):
    two_sources, three_sources = [kind] * 2, [kind] * 3
    _add_case(f"add.{kind}", two_sources, bits, lambda a, b: a + b)
    _add_case(f"sub.{kind}", two_sources, bits, lambda a, b: a - b)
    _add_case(f"min.{kind}", two_sources, bits, min)
    _add_case(f"max.{kind}", two_sources, bits, max)
    _add_case(f"mul.lo.{kind}", two_sources, bits, lambda a, b: a * b)
    _add_case(f"mul.hi.{kind}", two_sources, bits, lambda a, b: a * b >> bits)
    _add_case(f"mad.lo.{kind}", three_sources, bits, lambda a, b, c: a * b + c)
    _add_case(f"mad.hi.{kind}", three_sources, bits, lambda a, b, c: (a * b >> bits) + c)
    _add_case(f"div.{kind}", two_sources, bits, lambda a, b: _divide_truncating(a, b) if b else -1)
    _add_case(
        f"rem.{kind}", two_sources, bits, lambda a, b: a - b * _divide_truncating(a, b) if b else -1
    )
    _add_case(f"sad.{kind}", three_sources, bits, lambda a, b, c: abs(a - b) + c)
    _add_case(f"shr.{kind}", [kind, "u32"], bits, lambda a, count: a >> min(count, bits))
    if bits < 64:
        wide = f"{kind[0]}{2 * bits}"
        _add_case(f"mul.wide.{kind}", two_sources, 2 * bits, lambda a, b: a * b)
        _add_case(f"mad.wide.{kind}", [*two_sources, wide], 2 * bits, lambda a, b, c: a * b + c)
    if bits > 16:
        extract = partial(_extract_field, bits=bits, signed=kind[0] == "s")
        _add_case(f"bfe.{kind}", [kind, "u32", "u32"], bits, extract)
        _add_case(f"bfind.{kind}", [kind], 32, lambda a: max(a, ~a).bit_length() - 1)
    if kind[0] == "s":
        _add_case(f"neg.{kind}", [kind], bits, lambda a: -a)
        _add_case(f"abs.{kind}", [kind], bits, abs)
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        code = f"setp.{name}.{kind} %p1, {{a}}, {{b}}; selp.u32 {{d}}, 1, 0, %p1;"
        _add_case(code, two_sources, 32, getattr(int, f"__{name}__"))
    for to in ("s8", "u8", "s16", "u32", "s64"):
        _add_conversion(to, kind)


def _add_conversion(to, kind):
    """Adds `cvt` cases from `kind` to `to`, with a 64-bit result register to test extension."""
    min_value, modulus = _clamp(-(2**64), to), 2 ** int(to[1:])
    _add_case(f"cvt.{to}.{kind}", [kind], 64, lambda a: (a - min_value) % modulus + min_value)
    if int(to[1:]) < int(kind[1:]):
        _add_case(f"cvt.sat.{to}.{kind}", [kind], 64, lambda a: _clamp(a, to))


def _add_bit_operations(bits):
    kind = f"u{bits}"
    _add_case(f"and.b{bits}", [kind, kind], bits, lambda a, b: a & b)
    _add_case(f"or.b{bits}", [kind, kind], bits, lambda a, b: a | b)
    _add_case(f"xor.b{bits}", [kind, kind], bits, lambda a, b: a ^ b)
    _add_case(f"not.b{bits}", [kind], bits, lambda a: ~a)
    _add_case(f"shl.b{bits}", [kind, "u32"], bits, lambda a, count: a << min(count, bits))
    if bits > 16:
        _add_case(f"popc.b{bits}", [kind], 32, int.bit_count)
        _add_case(f"clz.b{bits}", [kind], 32, lambda a: bits - a.bit_length())
        _add_case(f"brev.b{bits}", [kind], bits, lambda a: int(f"{a:0{bits}b}"[::-1], 2))
        _add_case(f"bfi.b{bits}", [kind, kind, "u32", "u32"], bits, _insert_field)


def _add_carry_chains():
    """Adds cases that build 64-bit arithmetic from 32-bit halves, as libdevice does."""
    split = "mov.b64 {{%r1, %r2}}, {a}; mov.b64 {{%r3, %r4}}, {b};"
    chains = {
        "add.cc.u32 %r5, %r1, %r3; addc.u32 %r6, %r2, %r4;": lambda a, b: a + b,
        "sub.cc.u32 %r5, %r1, %r3; subc.u32 %r6, %r2, %r4;": lambda a, b: a - b,
        "mad.lo.cc.u32 %r5, %r1, %r2, %r3; madc.hi.u32 %r6, %r1, %r2, %r4;": lambda a, b: (
            (a % 2**32) * (a >> 32) + b
        ),
        "add.cc.u32 %r5, %r1, %r3; addc.cc.u32 %r5, %r2, %r4; addc.u32 %r6, 0, 0;": lambda a, b: (
            a + b >> 32
        ),
    }
    for chain, function in chains.items():
        _add_case(split + chain + "mov.b64 {d}, {{%r5, %r6}};", ["u64", "u64"], 64, function)


for _bits in (16, 32, 64):
    _add_arithmetic(f"s{_bits}", _bits)
    _add_arithmetic(f"u{_bits}", _bits)
    _add_bit_operations(_bits)
_add_carry_chains()
_WORDS = ["u32"] * 3
_add_case("prmt.b32", _WORDS, 32, _permute_bytes)
_add_case("prmt.b32.f4e", _WORDS, 32, lambda a, b, c: (b << 32 | a) >> 8 * (c % 4))
_add_case("shf.l.wrap.b32", _WORDS, 32, lambda a, b, c: (b << 32 | a) << c % 32 >> 32)
_add_case("shf.r.clamp.b32", _WORDS, 32, lambda a, b, c: (b << 32 | a) >> min(c, 32))
_add_case("bfind.shiftamt.u32", ["u32"], 32, lambda a: 32 - a.bit_length() if a else -1)
_add_case("min.relu.s32", ["s32"] * 2, 32, lambda a, b: max(min(a, b), 0))
_add_case("add.sat.s32", ["s32"] * 2, 32, lambda a, b: _clamp(a + b, "s32"))
_add_case("mul24.hi.u32", ["u32"] * 2, 32, lambda a, b: (a % 2**24) * (b % 2**24) >> 16)
_add_case("add.s16x2", ["u32"] * 2, 32, lambda a, b: (a >> 16) + (b >> 16) << 16 | (a + b) % 2**16)
