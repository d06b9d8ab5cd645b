/* The device memory in which the blocks of a kernel loop leave their partial reductions. */
#pragma once
#include "device/device.h"

/* Frees the memory of `stream`, which is about to be destroyed. */
void release_reduction_scratch(CuStream stream);

/* Call when `device` has been reset. */
void invalidate_reduction_scratch(int device);
