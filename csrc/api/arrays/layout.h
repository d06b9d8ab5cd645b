/* The geometry of arrays, as the built-in kernels take it. */
#pragma once
#include "base/descriptor.h"
#include "device/array_kernels/arguments.h"

typedef struct {
  uint64_t extent;
  int64_t strides[2]; /* in bytes, of each of two arrays */
} NestLevel;

/* Loops over two arrays of one shape, innermost first. */
typedef struct {
  int depth;
  NestLevel levels[MAX_LOOPS];
} Nest;

/* Adds an outer loop. It is left out if `level.extent` is 1, and merged into the previous loop if
 * it continues that one in both arrays. */
void append_level(Nest *nest, NestLevel level);

/* Fills `loops`, and returns their number, which is at least 1. */
int32_t encode_nest(const Nest *nest, Loop *loops);

/* The last extent of an assumed-size array is -1, and counts as 1. */
static inline uint64_t get_extent(const Descriptor *array, int dimension) {
  int64_t extent = array->dimensions[dimension].extent;
  return extent < 0 ? 1 : (uint64_t)extent;
}

bool have_same_shape(const Descriptor *left, const Descriptor *right);

/* Describes contiguous elements at `base`, with the bounds of `shape` and the type of `element`. It
 * has no addendum, so the bytes of a derived type are copied as they are. */
void describe_contiguous(DescriptorCopy *result, char *base, const Descriptor *shape,
                         const Descriptor *element);

/* False only if no byte belongs to an element of both. It is exact for sections of one array that
 * have the same strides, such as two opposite faces. */
bool may_overlap(const Descriptor *left, const Descriptor *right);

/* The largest power of two up to `max_bytes` that divides `bits`. */
static inline uint32_t get_alignment(uint64_t bits, uint32_t max_bytes) {
  return 1u << __builtin_ctzll(bits | max_bytes);
}
