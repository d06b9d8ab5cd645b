/* The sizes and limits that several parts of the simulated device share. */
#pragma once
#include "base/core.h"

enum { DEVICE_COUNT = 1 };

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* The launch limits of compute capability 9.0. */
enum {
  WARP_SIZE = 32,
  MAX_BLOCK_THREADS = 1024,
  MAX_BLOCK_Z = 64,
  MAX_GRID_YZ = 65535,
  MAX_SHARED_BYTES = MAX_STATIC_SHARED_BYTES,
  MAX_OPT_IN_SHARED_BYTES = 227 << 10
};

/* Each block that can be resident has an area of this size for its shared memory. */
enum { MAX_RESIDENT_BLOCKS = 128, SHARED_AREA_BYTES = 16 << 20 };

/* Each allocation lies between two guard zones, which are filled with GUARD_VALUE. */
enum { GUARD_BYTES = 256, GUARD_VALUE = 0xA5 };

static inline char *round_down_to_page(const void *address) {
  return (char *)((uintptr_t)address / SYSTEM_PAGE_BYTES * SYSTEM_PAGE_BYTES);
}

static inline char *round_up_to_page(const void *address) {
  return (char *)ROUND_UP((uintptr_t)address, SYSTEM_PAGE_BYTES);
}
