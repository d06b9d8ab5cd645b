/* Tells the pool when the kernels that were queued at some moment have all finished. It costs one
 * event for each busy stream and batch of descriptors, and never waits. */
#pragma once
#include "device/device.h"

typedef uint64_t Fence;

/* Call after queueing a kernel. */
void fence_record_work(CuStream stream, int device);

/* Returns a fence that completes after all work passed to fence_record_work() so far. */
Fence fence_insert(void);
bool is_fence_complete(Fence fence);

/* Sets the last error for an invalid `stream`, unless the caller is in a PRESERVE_LAST_ERROR scope.
 */
bool is_stream_capturing(CuStream stream);
void fence_invalidate_device(int device);
