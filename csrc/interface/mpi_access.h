/* The functions of the core that the MPI layer calls. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#pragma GCC visibility push(default)

bool cufrt_is_cuda_memory(const void *address);

/* Grants host code access to the allocation at `buffer`, as a CUDA-aware MPI has, and checks the
 * access to `bytes` there. If it returns true, call cufrt_end_host_access() when MPI has finished
 * with `buffer`. */
bool cufrt_begin_host_access(const void *buffer, size_t bytes, bool is_written, const char *call);
void cufrt_end_host_access(const void *buffer);

#pragma GCC visibility pop
