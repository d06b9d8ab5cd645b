/* SUM, MAXVAL, MINVAL, MAXLOC and MINLOC, on the processor that holds the array. */
#pragma once
#include "api/arrays/operation.h"

typedef struct {
  Reduction reduction;
  const Descriptor *array;
  int dimension; /* DIM=, counted from 1; 0 to reduce the whole array */
  /* NULL, or a scalar, or an array of the same shape. An element takes part if the comparison of
   * the mask's element with `threshold` has an outcome in `accepted_orders`. */
  const Descriptor *mask;
  const Descriptor *threshold; /* a host scalar of the mask's type; NULL for zero */
  uint32_t accepted_orders;
  bool is_backward;
} ReductionRequest;

/* With a `temporary`, allocates it beside the array and leaves the results there; `result` then
 * gives only their type. Otherwise stores the one result, or the subscripts of a location, in
 * `result`, which is in host memory. Returns ERROR_REPORTED if an audit has recorded an error. */
int reduce_array(const ReductionRequest *request, const Descriptor *result, Temporary *temporary);
