/* Assignment of objects whose allocatable components may be in CUDA memory. */
#pragma once
#include "base/descriptor.h"

/* Assigns as SOURCE= does: `to` is already allocated, and nothing is finalized. The objects
 * themselves must be in memory that the host can read. */
void deep_copy(Descriptor *to, const Descriptor *from);
