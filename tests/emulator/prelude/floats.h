/* Floats to and from their bits, and the float instructions that take more than one expression.
 * The 16-bit formats are computed as doubles, and rounded once when they are stored.
 * Built-in functions replace <math.h>, which would slow every translation. */
#pragma once
#include "types.h"

#include <fenv.h>

typedef union {
  u16 u16;
  u32 u32;
  u64 u64;
  _Float16 f16;
  f32 f32;
  f64 f64;
} Bits;

#define REINTERPRET(from, to, value) ((Bits){.from = (value)}.to)

static inline f32 f32_from_bits(u32 bits) { return REINTERPRET(u32, f32, bits); }
static inline f64 f64_from_bits(u64 bits) { return REINTERPRET(u64, f64, bits); }
static inline f64 f16_from_bits(u16 bits) { return REINTERPRET(u16, f16, bits); }
static inline f64 bf16_from_bits(u16 bits) { return f32_from_bits((u32)bits << 16); }

/* Only doubles keep a NaN's payload. */
static inline u64 f64_to_bits(f64 x) { return REINTERPRET(f64, u64, x); }
static inline u32 f32_to_bits(f32 x) { return x != x ? 0x7FFFFFFF : REINTERPRET(f32, u32, x); }
static inline u16 f16_to_bits(f64 x) { return x != x ? 0x7FFF : REINTERPRET(f16, u16, x); }

static inline u16 bf16_to_bits(f64 x) {
  enum { FRACTION_BITS = 7, MIN_EXPONENT = -126 };
  if (__builtin_isnormal(x)) {
    int exponent = __builtin_ilogb(x);
    exponent = exponent < MIN_EXPONENT ? MIN_EXPONENT : exponent;
    f64 step = __builtin_ldexp(1, exponent - FRACTION_BITS);
    x = __builtin_nearbyint(x / step) * step;
  }
  return f32_to_bits(x) >> 16;
}

/* `.ftz`: a subnormal becomes a zero of the same sign. */
static inline u64 flush_bits(u64 bits, u64 exponent_mask, u64 sign_mask) {
  return bits & exponent_mask ? bits : bits & sign_mask;
}
static inline u16 f16_flush(u16 bits) { return flush_bits(bits, 0x7C00, 0x8000); }
static inline u16 bf16_flush(u16 bits) { return flush_bits(bits, 0x7F80, 0x8000); }
static inline u32 f32_flush(u32 bits) { return flush_bits(bits, 0x7F800000, 0x80000000); }
static inline u64 f64_flush(u64 bits) { return flush_bits(bits, 0x7FFull << 52, 1ull << 63); }

/* `.sat`, which also turns a NaN into 0. */
static inline f64 saturate(f64 x) { return x > 1 ? 1 : x > 0 ? x : 0; }

/* The `.approx.ftz.f64` instructions read and write only the upper 32 bits. */
static inline f64 keep_upper_word(f64 x) { return f64_from_bits(f64_to_bits(x) >> 32 << 32); }

/* If one operand is NaN, the result is the other. -0 is less than +0. */
static inline f64 select_minimum(f64 a, f64 b) {
  return b != b || a < b || (a == b && __builtin_signbit(a)) ? a : b;
}
static inline f64 select_maximum(f64 a, f64 b) { return -select_minimum(-a, -b); }

static inline s128 convert_integral_float(f64 value, s128 min_value, s128 max_value, s128 for_nan) {
  if (value != value)
    return for_nan;
  return value <= (f64)min_value ? min_value : value >= (f64)max_value ? max_value : (s128)value;
}
