/* CUDA's constants for the core and for Python, as CUDA_VALUE_cudaSuccess and so on. */
#pragma once

enum {
#define CUDA_CONSTANT(name, value) CUDA_VALUE_##name = value,
#include "interface/cuda_constants.def"
#undef CUDA_CONSTANT
};
