/* Host variables that a kernel loop uses, and that cannot be passed as parameters.
 *
 * The kernel gets a managed image of each. Variables that overlap share one image, and a pointer
 * to a scalar points into the image of its target, so aliases behave as they do on the host. */
#pragma once
#include "api/launch/request.h"
#include "checks/launch_check.h"

typedef struct Staging Staging;

/* Points `params` at images of the variables that `request` lists. Returns NULL if it lists none.
 */
Staging *staging_begin(Launch *launch, const LaunchRequest *request, const Procedure *kernel,
                       void **params);

/* Copies back what the kernel changed, and frees `staging`, which may be NULL. The kernel must have
 * finished if `launch->is_blocking` is set. */
void staging_end(Staging *staging, const Launch *launch);
