/* Memory through which a host thread exchanges a few values with a kernel that it waits for. */
#pragma once
#include "device/device.h"

/* Stores the address of at least `bytes` of CUFRT_PINNED or CUFRT_MANAGED memory. The thread's next
 * call for that space reuses it. Returns 0, or a CUDA error with cufrt_error() set. */
int get_thread_scratch(void **address, size_t bytes, cufrt_space space);
