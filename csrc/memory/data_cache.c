#include "memory/data_cache.h"

enum { MAX_ENTRIES = 512 };

static CudaAllocation entries[MAX_ENTRIES + 1]; /* oldest first */
static size_t entry_count, cached_bytes;

static CudaAllocation remove_entry(size_t index) {
  CudaAllocation removed = entries[index];
  memmove(&entries[index], &entries[index + 1], (--entry_count - index) * sizeof *entries);
  cached_bytes -= removed.capacity;
  return removed;
}

void data_cache_insert(CudaAllocation allocation) {
  assert(entry_count <= MAX_ENTRIES);
  entries[entry_count++] = allocation;
  cached_bytes += allocation.capacity;
}

bool data_cache_take(CudaAllocation *request) {
  size_t best_index = entry_count, best_excess = request->capacity / 4 + 1;
  /* The newest entry is the most likely to be in the device's own cache. */
  for (size_t i = entry_count; i-- && best_excess;) {
    const CudaAllocation *entry = &entries[i];
    if (entry->space == request->space && entry->device == request->device &&
        entry->capacity >= request->capacity && entry->capacity - request->capacity < best_excess) {
      best_index = i;
      best_excess = entry->capacity - request->capacity;
    }
  }
  if (best_index == entry_count)
    return false;
  *request = remove_entry(best_index);
  return true;
}

bool data_cache_evict(size_t max_bytes, CudaAllocation *evicted) {
  if (entry_count <= MAX_ENTRIES && cached_bytes <= max_bytes)
    return false;
  *evicted = remove_entry(0);
  return true;
}

bool data_cache_is_empty(void) { return !entry_count; }

void data_cache_discard(const void *address) {
  for (size_t i = entry_count; i--;)
    if ((uintptr_t)address - (uintptr_t)entries[i].address < entries[i].capacity)
      remove_entry(i);
}
