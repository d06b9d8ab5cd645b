/* The memory space and the device of an address, with no CUDA call for memory that the core tracks.
 * The probe does not use this: it must query CUDA. */
#pragma once
#include "device/device.h"

MemoryLocation locate_memory(const void *address);

/* Returns the memory space of `descriptor` itself. A descriptor on this thread's stack, or that of
 * a module variable, is in host memory. */
cufrt_space locate_descriptor(const void *descriptor);
