/* Runs one kernel launch to completion. */
#pragma once
#include "../prelude/image.h"

#include <driver_types.h>

enum { MULTIPROCESSOR_COUNT = 4 };

/* The base addresses of the non-global spaces. No address is valid in more than one space. */
enum {
  PARAMETER_START = 0x08000000,
  LOCAL_START = 0x10000000,
  DYNAMIC_SHARED_START = 0x30000000,
  STATIC_SHARED_START = 0x40000000,
};

typedef struct {
  const Kernel *kernel;
  Dim3 grid, block, cluster;
  size_t dynamic_shared_bytes, stack_bytes;
  uint64_t resident_blocks;  /* the maximum number of concurrent blocks */
  unsigned char arguments[]; /* concatenated without padding */
} Launch;

/* The function table through which translated code calls the device. */
extern const Machine emulated_machine;

/* Runs `launch` until it completes or a thread fails. Returns that thread's error, if any. */
cudaError_t grid_run(const Launch *launch);

/* Increments and returns the device time in nanoseconds. The time advances only with execution, so
 * that runs are reproducible. */
uint64_t advance_device_clock(void);

static inline uint64_t count_elements(Dim3 extents) {
  return (uint64_t)extents.x * extents.y * extents.z;
}
