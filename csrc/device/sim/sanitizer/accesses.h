/* The slow paths for the memory accesses of checked device code, whose fast paths are inlined.
 * `flags` are the ACCESS_ flags of numbers.h, and `access_index` indexes the AccessTable. */
#pragma once
#include "device/sim/sanitizer/state.h"

/* Checks an access to a scalar. For a write, the low bytes of `value` are about to be stored. Only
 * a scalar's first word gets an epoch. */
void check_scalar_access(Checker *checker, char *address, size_t bytes, int flags, int access_index,
                         int64_t value);

/* Checks an access to every word of a range. For a write, `source` points to the new bytes. */
void check_range_access(Checker *checker, char *address, size_t bytes, int flags, int access_index,
                        const void *source);

/* Checks an atomic or VOLATILE access. `is_observed` says that the thread uses the old value. */
void check_atomic_access(Checker *checker, char *address, size_t bytes, int flags, int access_index,
                         bool is_observed);

/* These two report only if the bounds check is on. `base` is the address of the array's data. */
void report_unallocated_array(Checker *checker, int access_index);
void report_bad_subscripts(Checker *checker, const char *base, const Axis *axes, int rank,
                           int access_index);
