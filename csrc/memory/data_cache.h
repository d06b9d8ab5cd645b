/* Freed CUDA allocations that are kept for reuse. The caller holds LOCK_ALLOCATIONS. */
#pragma once
#include "device/device.h"

typedef struct {
  void *address;
  size_t capacity; /* the bytes that CUDA allocated */
  cufrt_space space;
  int device;
} CudaAllocation;

/* Adds `allocation` as the newest entry. The caller then evicts what exceeds the limits. */
void data_cache_insert(CudaAllocation allocation);

/* Removes the smallest entry of `request->space` and `request->device` that has at least
 * `request->capacity` bytes and at most a quarter more, and stores it in `*request`. Returns false
 * if there is no such entry. */
bool data_cache_take(CudaAllocation *request);

/* If the cache exceeds `max_bytes` or its entry limit, moves its oldest entry to `*evicted` and
 * returns true. */
bool data_cache_evict(size_t max_bytes, CudaAllocation *evicted);

bool data_cache_is_empty(void);

/* Drops the entry that contains `address`, if there is one: CUDA no longer holds it. */
void data_cache_discard(const void *address);
