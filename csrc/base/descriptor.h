/* Functions on flang's descriptor. */
#pragma once
#include "base/core.h"
#include "interface/descriptor_layout.h"

/* Storage for a copy of a descriptor of any rank. */
typedef union {
  Descriptor descriptor;
  char bytes[sizeof(Descriptor) + MAX_RANK * sizeof(Dimension) + 16];
} DescriptorCopy;

static inline bool is_valid_descriptor(const Descriptor *d) {
  return d->version == DESCRIPTOR_VERSION && d->rank <= MAX_RANK;
}

/* Returns the size of `d` without the addendum's length parameters. flang does not compile types
 * that have any, and the slot that it reserves for one may lie past the end of an allocation that C
 * code sized. */
static inline size_t descriptor_get_bytes(const Descriptor *d) {
  return sizeof *d + d->rank * sizeof(Dimension) + (d->extra & HAS_ADDENDUM ? sizeof(void *) : 0);
}

/* Returns the bytes that flang reserves for `d`, including the slot for a length parameter. */
static inline size_t descriptor_get_capacity(const Descriptor *d) {
  return descriptor_get_bytes(d) + (d->extra & HAS_ADDENDUM ? sizeof(int64_t) : 0);
}

static inline int descriptor_get_allocator(const Descriptor *d) {
  return (d->extra & ALLOCATOR_MASK) >> 1;
}

static inline void descriptor_set_allocator(Descriptor *d, int allocator) {
  d->extra = (uint8_t)((d->extra & ~ALLOCATOR_MASK) | allocator << 1);
}

/* The last extent of an assumed-size array is -1, and counts as 1. */
static inline size_t descriptor_count_elements(const Descriptor *d) {
  size_t count = 1;
  for (int i = 0; i < d->rank; i++)
    count *= d->dimensions[i].extent < 0 ? 1 : (size_t)d->dimensions[i].extent;
  return count;
}

/* Returns the address of the element at `index` in array element order, over the dimensions from
 * `first` on. */
static inline char *descriptor_get_element(const Descriptor *d, int first, size_t index) {
  uintptr_t address = (uintptr_t)d->base;
  for (int i = first; i < d->rank; i++) {
    size_t extent = (size_t)MAX(d->dimensions[i].extent, 1);
    address += index % extent * (size_t)d->dimensions[i].stride;
    index /= extent;
  }
  return (char *)address;
}

/* Returns the number of leading dimensions that are contiguous, and stores their size in
 * `*bytes`. */
static inline int descriptor_get_contiguous_rank(const Descriptor *d, size_t *bytes) {
  int rank = 0;
  for (*bytes = d->element_bytes; rank < d->rank; rank++) {
    Dimension dimension = d->dimensions[rank];
    if (dimension.extent != 1 && dimension.stride != (int64_t)*bytes)
      break;
    *bytes *= dimension.extent < 0 ? 1 : (size_t)dimension.extent;
  }
  return rank;
}

static inline bool is_contiguous_descriptor(const Descriptor *d) {
  size_t bytes;
  return descriptor_get_contiguous_rank(d, &bytes) == d->rank || !descriptor_count_elements(d);
}

typedef struct {
  char *low, *high;
} ByteRange;

/* Returns the range from the lowest byte of any element to just past the highest. Strides may be
 * negative. */
static inline ByteRange descriptor_get_span(const Descriptor *d) {
  ByteRange span = {d->base, d->base};
  if (!d->base || !descriptor_count_elements(d))
    return span;
  span.high += d->element_bytes;
  for (int i = 0; i < d->rank; i++) {
    int64_t offset = (MAX(d->dimensions[i].extent, 1) - 1) * d->dimensions[i].stride;
    *(offset < 0 ? &span.low : &span.high) += offset;
  }
  return span;
}

/* Returns a rank-1 descriptor of `count` contiguous elements at `base`, with the type of
 * `prototype`. */
static inline DescriptorCopy descriptor_make_vector(void *base, size_t count,
                                                    const Descriptor *prototype) {
  DescriptorCopy vector = {.descriptor = {.base = base,
                                          .element_bytes = prototype->element_bytes,
                                          .version = DESCRIPTOR_VERSION,
                                          .rank = 1,
                                          .type = prototype->type}};
  vector.descriptor.dimensions[0] =
      (Dimension){1, (int64_t)count, (int64_t)prototype->element_bytes};
  return vector;
}
