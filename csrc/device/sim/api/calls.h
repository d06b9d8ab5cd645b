/* The simulated device's entry points: one for each function of the CUDA table, and the hooks of
 * Backend. Only these look up the current device; the layers below take it as a parameter. */
#pragma once
#include "device/sim/device.h"

#define X(name, parameters, arguments) CuError sim_##name parameters;
CUDA_FUNCTIONS(X)
#undef X
#define X(result, name, prefix, parameters) result sim_##name parameters;
CUDA_OTHER_FUNCTIONS(X)
#undef X

/* The hooks that backend.c does not define itself. device/backend.h describes them. */
void *sim_get_array_kernel_image(void);
void sim_describe_block(const void *address, const AllocationRecord *record);
void sim_reuse_allocation(const void *address, size_t bytes);

/* Returns the memory that contains `address`: an allocation of `device`, a device copy that OpenMP
 * made, or a registered host range. */
Extent find_cuda_extent(SimDevice *device, const void *address);

/* Submits `command` to the stream that `handle` names, and takes over the caller's reference.
 * Returns CUDA's error for an invalid handle, or the sticky error. */
CuError submit_to_handle(SimDevice *device, CuStream handle, const Command *command);
