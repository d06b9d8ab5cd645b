/* The allocatable and POINTER components of what OpenMP maps. */
#pragma once
#include "interface/openmp.h"

/* Each acts on the components that this thread has passed to cufrt_omp_observe().
 * components_record_after_mapping() records whether the offload runtime mapped them. */
void components_filter_before_mapping(const OmpCall *call);
void components_record_after_mapping(const OmpCall *call);
void components_clear(void);
