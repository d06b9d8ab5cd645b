/* Memory with a CUDA allocation of its own: array data, and descriptors that are not pooled. */
#pragma once
#include "memory/data_cache.h"

/* The call that frees an allocation. Each accepts only the kinds of allocation that match it. */
typedef enum { FREE_DESCRIPTOR, FREE_DATA, FREE_CUDA, FREE_CUDA_HOST, FREE_HOST } FreeCall;

int allocation_create(void **address, size_t bytes, cufrt_space space, uint8_t kind, Site site);

/* Tracks memory that the caller got from CUDA. */
int allocation_adopt(void *address, size_t bytes, cufrt_space space, uint8_t kind, Site site);
int allocation_free(void *address, FreeCall call, Site site);

/* Returns the memory of the quarantine and the data cache to CUDA. False if both were empty. */
bool allocations_release_freed_memory(void);
void allocations_release_cache(void);

/* Allocates memory without a record, from the data cache if possible. Fills in
 * `allocation->address`, and raises `allocation->capacity` to the size of a cached allocation.
 * `allocation->device` must be the current device. */
int allocation_create_untracked(CudaAllocation *allocation);

/* No queued work may still use `allocation`, unless try_elide_wait() has returned true since. */
int allocation_free_untracked(CudaAllocation allocation);

/* Copies the record of the allocation that contains `address`, which may be a freed one. */
bool allocation_find(const void *address, AllocationRecord *record);

/* Stores the space and the device of the live allocation that contains `address`. False if none
 * does. */
bool allocation_locate(const void *address, MemoryLocation *location);
void allocation_mark(const void *address, uint16_t marks);

/* A lock-free filter: if it returns false, allocation_find() would too. */
bool is_possibly_tracked(const void *address);

/* Get and set the stream of the allocation at `address`. The setter returns false if there is no
 * such allocation. */
CuStream allocation_get_stream(const void *address);
bool allocation_set_stream(const void *address, CuStream stream);
void allocations_clear_stream(CuStream stream);

void allocations_for_each(void (*visit)(AllocationRecord *, void *), void *context);
bool has_freed_any_data(void);
uint64_t allocations_count_live_descriptors(void);

/* Marks the allocations of `device` as destroyed by a reset. Returns how many were live
 * descriptors. */
uint64_t allocations_invalidate_device(int device);
