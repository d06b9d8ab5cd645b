/* The managed copies of descriptors that a policy asks a launch to make. */
#pragma once
#include "api/launch/request.h"
#include "checks/launch_check.h"

/* Points `params` at the copies that `request` lists. `kernel` is NULL for one that cufrt did not
 * compile. */
void make_descriptor_copies(Launch *launch, const LaunchRequest *request, const Procedure *kernel,
                            void **params);

/* Frees the launch's temporary descriptors. The kernel must have finished if it could change one.
 */
void release_descriptor_copies(Launch *launch);
