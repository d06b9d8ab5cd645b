/* Checks a copy against the allocations that it reads and writes. */
#pragma once
#include "base/descriptor.h"
#include "interface/numbers.h"

/* Each raises an error at the current site, and returns ERROR_REPORTED, if the copy cannot be made.
 */
int check_bytes_fit(const void *start, size_t bytes);
int check_section_fits(const Descriptor *section);
int check_shapes_match(const Descriptor *to, const Descriptor *from);

/* Checks the operands of a reduction, with the same result as the checks of a copy. `mask` may be
 * NULL. */
int check_reduction_operands(const Descriptor *array, const Descriptor *mask);

/* Raises the error for subscripts outside the bounds of the array `name`, which is at `base`. */
int raise_bad_section(const void *base, const Axis *axes, int rank, const char *name, Site site);
