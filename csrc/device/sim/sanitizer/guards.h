/* The guard zones around allocations, which reveal a small overrun even in unchecked code. */
#pragma once
#include "device/sim/sanitizer/state.h"

/* Writes the guard zones of a new allocation, and poisons its contents if that check is on. */
void initialize_allocation(Sanitizer *sanitizer, Extent extent);

/* Restores the guard zones of the allocation that contains `address`. If they were overwritten,
 * raises an error at `site` that names `kernel_name`, unless that is NULL. */
void check_guards(Sanitizer *sanitizer, const void *address, Site site, const char *kernel_name);

/* These two are for the guard zone after a block's dynamic shared memory, which starts at
 * `shared_area`. */
void write_shared_guard(const Checker *checker, char *shared_area);
void check_shared_guard(const Checker *checker, const char *shared_area);

/* Checks the guard zones of every allocation that the kernel which has just run can write. */
void check_kernel_guards(const Checker *checker);
