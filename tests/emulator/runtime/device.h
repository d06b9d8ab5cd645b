/* Device selection, limits and reset. */
#pragma once
#include <stddef.h>

/* Returns the value of `cudaLimitStackSize`. */
size_t device_get_stack_limit(void);
