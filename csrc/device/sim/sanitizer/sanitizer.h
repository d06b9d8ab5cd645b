/* The sanitizer of one device. These functions need the device's lock. */
#pragma once
#include "device/sim/sanitizer/state.h"

void sanitizer_start(Sanitizer *sanitizer, Memory *memory, const QueueProgress *progress);

/* Discards every recorded access, for a device reset. */
void sanitizer_reset(Sanitizer *sanitizer);

/* Between these two, the calling thread's accesses are the device's. It may access all watched
 * memory, and the device memory that it passes to unprotect_range(). The calls nest. */
void begin_device_access(Sanitizer *sanitizer);
void end_device_access(Sanitizer *sanitizer);

/* Lets the MPI function `call` use the allocation that contains the `bytes` at `buffer`. Returns
 * true if there is one. The caller must then call revoke_host_access(sanitizer, buffer). */
bool grant_host_access(Sanitizer *sanitizer, const void *buffer, size_t bytes, bool is_written,
                       const char *call);
void revoke_host_access(Sanitizer *sanitizer, const void *buffer);
