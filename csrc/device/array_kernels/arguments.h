/* The parameters of the built-in kernels. The host and the GPU lay these out alike. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* X(name, type of its one parameter) */
#define ARRAY_KERNELS(X)                                                                           \
  X(copy_1, AssignmentArguments)                                                                   \
  X(copy_2, AssignmentArguments)                                                                   \
  X(copy_4, AssignmentArguments)                                                                   \
  X(copy_8, AssignmentArguments)                                                                   \
  X(copy_16, AssignmentArguments)                                                                  \
  X(convert, AssignmentArguments)                                                                  \
  X(copy_subscripted, SubscriptArguments)                                                          \
  X(reduce, ReductionArguments)

enum {
  /* Fortran's 15 dimensions, one for the bytes within an element, and one that is split in two. */
  MAX_LOOPS = 17,
  ARRAY_KERNEL_THREADS = 256,
  MAX_INLINE_VALUE_BYTES = 16
};

typedef enum {
  ELEMENT_OPAQUE, /* can be copied, and not converted */
  ELEMENT_INTEGER,
  ELEMENT_LOGICAL,
  ELEMENT_REAL,
  ELEMENT_COMPLEX,
  ELEMENT_CHARACTER
} ElementCategory;

typedef struct {
  uint32_t category;
  uint32_t part_bytes; /* of a number, of each half of a complex number, or of one character */
  uint64_t bytes;
} ElementType;

/* Divides a number below 2^63 by a constant: the high half of the product, shifted right. The
 * multiplier is 0 for a divisor of 1. */
typedef struct {
  uint64_t multiplier;
  uint32_t shift;
} Divisor;

/* One loop of a nest that walks two arrays. With q[0] the number of an iteration of the whole nest,
 * and q[i + 1] = q[i] / extent[i], an array's byte offset is the sum of q[i] * increments[i]. That
 * needs no remainders: increments[i] is stride[i] - extent[i - 1] * stride[i - 1]. */
typedef struct {
  Divisor extent;
  int64_t increments[2];
} Loop;

/* Each work item assigns a run: up to `run_length` elements along one dimension. The outermost of
 * `loops` counts the runs of that dimension. Index 0 is the destination, and index 1 the source. */
typedef struct {
  char *to;
  const char *from; /* NULL if `value` is the source of every element */
  uint64_t value[MAX_INLINE_VALUE_BYTES / sizeof(uint64_t)];
  uint64_t item_count, run_length, run_dimension_extent;
  int64_t run_strides[2];
  ElementType types[2];
  int32_t loop_count;
  Loop loops[MAX_LOOPS];
} AssignmentArguments;

/* One dimension of a section that has a vector subscript. */
typedef struct {
  Divisor divisor; /* of `extent` */
  uint64_t extent;
  int64_t stride;     /* between elements of the section, or of the array if it has a `vector` */
  const char *vector; /* contiguous subscripts; NULL for a triplet */
  int64_t lower_bound;
  uint64_t array_extent;
  uint32_t subscript_bytes;
} SubscriptedDimension;

/* Where a kernel leaves a subscript that is out of bounds. It skips that element. */
typedef struct {
  int64_t subscript;
  int32_t dimension; /* counted from 1; 0 if every subscript is within its bounds */
} SubscriptError;

typedef struct {
  char *section, *packed;
  uint64_t element_count, element_bytes;
  int64_t packed_stride; /* 0 for a scalar */
  SubscriptError *error;
  uint32_t unit_bytes; /* divides each address and `element_bytes` */
  bool is_scatter;
  int32_t rank;
  SubscriptedDimension dimensions[MAX_LOOPS];
} SubscriptArguments;

typedef union {
  int64_t integer;
  double real;
} Scalar;

/* The reduction of some elements. */
typedef struct {
  Scalar value;
  uint64_t position; /* of an extremum, counted from 1; 0 if there was no element */
} Accumulator;

/* An element takes part if the comparison of the mask's element with `threshold` has one of the
 * outcomes in `accepted_orders`, a set of ORDER_ bits. */
typedef struct {
  const char *base; /* NULL if there is no mask */
  ElementType type;
  Scalar threshold;
  uint32_t accepted_orders;
} Mask;

/* `lane_count` threads of each of `part_count` blocks share the elements of one result. With
 * several parts, the first launch writes `partials`, and a second one reads them in place of
 * `array`. In the loops, index 0 is the array, and index 1 the mask. */
typedef struct {
  const char *array; /* NULL in the second launch */
  Accumulator *partials;
  char *results; /* contiguous; NULL if the launch writes `partials` */
  uint64_t result_count, element_count;
  uint32_t lane_count, part_count;
  bool has_adjacent_lanes; /* consecutive threads share a result; else they take consecutive ones */
  bool is_sum, is_minimum, is_backward, returns_position;
  ElementType type, result_type;
  Scalar empty_result;
  Mask mask;
  int32_t element_loop_count, result_loop_count;
  Loop loops[MAX_LOOPS]; /* those over one result's elements, then those over the results */
} ReductionArguments;
