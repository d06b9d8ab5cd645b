/* See heap.h. */
#include "heap.h"

#include "global_memory.h"
#include "thread.h"

#include <inttypes.h>

enum { DEFAULT_LIMIT = 8 << 20, GRANULE = 16 };

static size_t limit = DEFAULT_LIMIT, bytes_in_use;
static bool was_used;

uint64_t heap_malloc(uint64_t bytes) {
  thread_yield();
  was_used = true;
  bytes = bytes ? bytes : 1;
  if (bytes > limit || round_up(bytes, GRANULE) > limit - bytes_in_use)
    return 0;
  uint64_t address = global_allocate(bytes, DEVICE_MEMORY | FROM_DEVICE_HEAP);
  if (address)
    bytes_in_use += round_up(bytes, GRANULE);
  return address;
}

void heap_free(int line, uint64_t address) {
  thread_yield();
  if (!address)
    return;
  const Range *range = global_find_by_start(address);
  if (!range || !(range->kind & FROM_DEVICE_HEAP))
    thread_fail(cudaErrorLaunchFailure, line,
                "free of %#" PRIx64 ", which is not a live malloc allocation", address);
  bytes_in_use -= round_up(range->bytes, GRANULE);
  global_free(range);
}

size_t heap_get_limit(void) { return limit; }

bool heap_set_limit(size_t bytes) {
  if (!was_used)
    limit = bytes;
  return !was_used;
}

void heap_reset(void) {
  limit = DEFAULT_LIMIT;
  bytes_in_use = 0;
  was_used = false;
}
