/* The built-in kernels as host functions, for host memory and for the simulated device. */
#pragma once
#include "base/core.h"
#include "device/array_kernels/arguments.h"

#define X(name, type) void cufrt_array_##name(const type *arguments);
ARRAY_KERNELS(X)
#undef X

/* If set, it is told of `count` elements of `bytes` each, `stride` bytes apart, that a kernel on
 * this thread has read or written. */
typedef void ArrayAccessObserver(const char *first, size_t bytes, int64_t stride, size_t count,
                                 bool is_write);
extern THREAD_LOCAL ArrayAccessObserver *array_access_observer;
