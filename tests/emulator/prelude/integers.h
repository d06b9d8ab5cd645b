/* The integer instructions that take more than one expression. `bits` is the operand's width. */
#pragma once
#include "types.h"

static inline u64 make_low_mask(u32 count) { return count >= 64 ? ~0ull : (1ull << count) - 1; }

static inline s128 clamp(s128 value, s128 min_value, s128 max_value) {
  return value < min_value ? min_value : value > max_value ? max_value : value;
}

/* PTX leaves the result of division by zero unspecified; a GPU does not trap. */
static inline s128 divide(s128 a, s128 b) { return b ? a / b : -1; }
static inline s128 compute_remainder(s128 a, s128 b) { return b ? a % b : -1; }

static inline u64 shift_left(u64 value, u32 count) { return count >= 64 ? 0 : value << count; }
static inline s128 shift_right(s128 value, u32 count) { return value >> (count > 64 ? 64 : count); }

static inline u32 count_leading_zeros(u64 value, u32 bits) {
  return value ? __builtin_clzll(value) - (64 - bits) : bits;
}

static inline u64 reverse_bits(u64 value, u32 bits) {
  u64 reversed = 0;
  for (u32 bit = 0; bit < bits; bit++)
    reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

/* Returns the index of the highest bit that differs from the sign, or all ones if there is none. */
static inline u32 find_bit(s128 value, u32 bits, bool as_shift) {
  u64 magnitude = value < 0 ? ~value : value;
  if (!magnitude)
    return ~0u;
  u32 zeros = count_leading_zeros(magnitude, bits);
  return as_shift ? zeros : bits - 1 - zeros;
}

/* A signed `value` is already sign-extended, so bits beyond its width equal the sign bit. */
static inline u64 extract_field(s128 value, u8 start, u8 length, bool is_signed) {
  if (!length)
    return 0;
  u64 mask = make_low_mask(length), field = shift_right(value, start) & mask;
  bool negative = is_signed && (field & ~(mask >> 1));
  return negative ? field | ~mask : field;
}

static inline u64 insert_field(u64 field, u64 base, u8 start, u8 length) {
  u64 mask = shift_left(make_low_mask(length), start);
  return (base & ~mask) | (shift_left(field, start) & mask);
}

/* Each nibble of `selectors` selects one of eight bytes; its top bit replicates the byte's sign. */
static inline u32 permute_bytes(u32 low, u32 high, u32 selectors) {
  u64 bytes = (u64)high << 32 | low;
  u32 result = 0;
  for (int index = 0; index < 4; index++) {
    u32 selector = selectors >> 4 * index;
    u8 byte = bytes >> 8 * (selector & 7);
    if (selector & 8)
      byte = byte & 0x80 ? 0xFF : 0;
    result |= (u32)byte << 8 * index;
  }
  return result;
}
