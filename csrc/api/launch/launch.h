/* Checked kernel launches. */
#pragma once
#include "api/launch/request.h"

/* A launch that CUDA rejects sets the last error, as in any CUDA program. */
CuError launch_kernel(const LaunchRequest *request);

/* The program has read its last error, so a failed launch needs no note in the report. */
void retract_launch_errors(void);
