/* Raises CUDA's stack and heap limits to what a kernel needs. */
#pragma once
#include "checks/launch_check.h"

/* Stops the program if the kernel needs more static shared memory than CUDA allows. */
void provide_kernel_resources(const Launch *launch, Requirements requirements);

/* Call when the limits may have been lowered: by the program, or by a reset. */
void invalidate_device_limits(void);
