#include "device/thread_scratch.h"

enum { MIN_SCRATCH_BYTES = 4096 };

typedef struct {
  void *address;
  size_t bytes;
  unsigned reset_count; /* `device_reset_count` when it was allocated */
} Scratch;

static THREAD_LOCAL Scratch pinned_scratch, managed_scratch;

int get_thread_scratch(void **address, size_t bytes, cufrt_space space) {
  Scratch *scratch = space == CUFRT_PINNED ? &pinned_scratch : &managed_scratch;
  if (scratch->reset_count != LOAD(device_reset_count))
    *scratch = (Scratch){.reset_count = LOAD(device_reset_count)};
  if (scratch->bytes < bytes) {
    if (scratch->address)
      device_free(scratch->address, space);
    size_t capacity = MAX(2 * bytes, MIN_SCRATCH_BYTES);
    int error = device_allocate(&scratch->address, capacity, space);
    scratch->bytes = error ? 0 : capacity;
    if (error)
      return error;
  }
  *address = scratch->address;
  return 0;
}
