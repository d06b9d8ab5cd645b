/* The CUDA runtime functions that programs get from this library, under NVIDIA's names. */
#pragma once
#include "device/device.h"
#pragma GCC visibility push(default)

#define X(name, parameters, arguments) CuError cuda##name parameters;
CUDA_FUNCTIONS(X)
#undef X

const char *cudaGetErrorString(CuError error);
const char *cudaGetErrorName(CuError error);

CuError cudaMemAdvise_v2(const void *address, size_t bytes, CuAdvice advice, CuLocation location);
CuError cudaMemPrefetchAsync_v2(const void *address, size_t bytes, CuLocation location,
                                unsigned flags, CuStream stream);
#pragma GCC visibility pop

/* Returns the location of the ordinal `device`, or that of the host if `device` is negative. */
CuLocation get_device_location(int device);
