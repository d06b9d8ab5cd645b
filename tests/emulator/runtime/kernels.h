/* Kernel attributes and occupancy. */
#pragma once
#include "../prelude/image.h"

uint32_t kernel_get_max_threads(const Kernel *kernel);
uint32_t kernel_count_resident_blocks(const Kernel *kernel, size_t threads,
                                      size_t dynamic_shared_bytes);
