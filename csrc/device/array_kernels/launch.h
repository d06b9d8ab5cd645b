/* Runs the built-in kernels, which every program has whether or not it has kernels of its own. */
#pragma once
#include "device/array_kernels/arguments.h"

typedef enum {
#define X(name, type) KERNEL_##name,
  ARRAY_KERNELS(X)
#undef X
      ARRAY_KERNEL_COUNT
} ArrayKernel;

typedef struct {
  const char *name;
  void (*host_function)(const void *arguments);
  size_t argument_bytes;
} ArrayKernelInfo;

extern const ArrayKernelInfo array_kernels[ARRAY_KERNEL_COUNT];

typedef struct {
  ArrayKernel kernel;
  const void *arguments;
  uint64_t block_count;
  const char *title;     /* for findings, such as "an assignment" */
  const void *arrays[2]; /* the program's own that it touches, or NULL */
} ArrayLaunch;

/* Queues the kernel on the current device's legacy stream. The caller is in a PRESERVE_LAST_ERROR
 * scope. Returns 0, or a CUDA error with cufrt_error() set. */
int launch_array_kernel(const ArrayLaunch *launch);

/* A divisor of 0 counts as 1. */
Divisor make_divisor(uint64_t value);
