/* Chooses between the two versions that a kernel may have on a GPU.
 *
 * The specialized version assumes that each array whose descriptor it takes by value has a unit
 * first stride, and bounds and strides that fit in 32 bits. For a kernel loop with a coverage flag,
 * it also assumes that the grid covers the iterations. After the kernel's own parameters, it takes
 * the base address of each such array that it only reads. */
#pragma once
#include "api/launch/launch.h"
#include "checks/symbols.h"

/* Returns the stub to launch. `params` must have capacity for twice the kernel's parameters, and
 * must already point at the descriptors that go by value. */
const void *select_kernel_version(const Procedure *kernel, const LaunchRequest *request,
                                  void **params);

/* The stub of the specialized version of the kernel at `stub`; NULL if it has none. */
const void *get_specialized_stub(const void *stub);
