/* Computes the results of warp instructions from the lanes' exchanged values. */
#pragma once
#include "image.h"
#include "types.h"

typedef enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BFLY, SHUFFLE_IDX } Shuffle;

static inline u32 find_lanes_with_value(const WarpExchange *exchange, u64 value) {
  u32 lanes = 0;
  for (int lane = 0; lane < WARP_SIZE; lane++)
    lanes |= (u32)(exchange->values[lane] == value) << lane;
  return lanes & exchange->lanes;
}

static inline bool has_value_in_all_lanes(const WarpExchange *exchange, u64 value) {
  return find_lanes_with_value(exchange, value) == exchange->lanes;
}

/* Returns the lane that `lane` reads from, or -1 if that is out of range. Bits 0-4 of `bounds` are
 * the clamp value, and bits 8-12 are the segment mask. */
static inline int compute_shuffle_source(Shuffle mode, int lane, u32 operand, u32 bounds) {
  int distance = operand & 31, segment_bits = bounds >> 8 & 31;
  int first = lane & segment_bits, limit = first | (bounds & 31 & ~segment_bits);
  if (mode == SHUFFLE_UP)
    return lane - distance >= limit ? lane - distance : -1;
  int source = mode == SHUFFLE_DOWN   ? lane + distance
               : mode == SHUFFLE_BFLY ? lane ^ distance
                                      : first | (distance & ~segment_bits);
  return source <= limit ? source : -1;
}
