/* Samples of how many descriptors each site has live. */
#pragma once
#include "base/core.h"

/* Takes a sample, and returns the count of allocations at which the next one is due. */
uint64_t timeline_take_sample(uint64_t allocations);
