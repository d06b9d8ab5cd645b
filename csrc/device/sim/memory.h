/* A device's address space: the blocks' shared memory, then one arena each for pinned, device and
 * managed memory. As with CUDA, a freed address is reused at once, and memory is not cleared.
 *
 * The lookups need no lock and are async-signal-safe. All else needs the device's lock. */
#pragma once
#include "device/sim/protection.h"

enum { SIZE_CLASS_COUNT = 4 * 64 };

/* The addresses of an allocation. A zeroed extent means that there is none. */
typedef struct {
  char *start;
  size_t bytes;
  cufrt_space space;
  const AllocationRecord *record; /* the ledger's, if the core tracks this allocation */
} Extent;

/* What the sanitizer records about an allocation. It is zeroed for each new owner. */
typedef struct {
  bool has_shadow;           /* some of its shadow words are valid */
  bool received_poison_word; /* by a copy, in whose source it may have been a valid value */
  bool is_module_variable;
  uint64_t watched_until; /* the sequence number of the last command that can access it, or 0 */
} AllocationMetadata;

typedef struct Allocation {
  Extent extent;
  struct Allocation *next_free;
  bool is_live;
  size_t size_class;
  AllocationMetadata metadata;
} Allocation;

typedef struct {
  char *base;
  size_t used_bytes, committed_bytes;
  Allocation *free_lists[SIZE_CLASS_COUNT];
  /* Sorted by address. Ranges are never split or merged, so it only grows, and needs no lock. */
  Allocation *allocations;
  size_t allocation_count;
} Arena;

typedef struct {
  Arena arenas[CUFRT_MANAGED + 1]; /* by memory space; that of CUFRT_HOST is unused */
  size_t arena_bytes;
  char *shared_areas;
  size_t capacity, allocated_bytes; /* of device and managed memory together */
  Protection protection;            /* of the device arena */
} Memory;

/* Maps addresses that take no memory until they are touched. On failure, returns NULL and sets
 * cufrt_error(). */
void *reserve_addresses(size_t bytes, int protection);

/* Reserves the address space. Returns 0, or an error code with cufrt_error() set. */
int memory_start(Memory *memory);

/* Frees every allocation. */
void memory_reset(Memory *memory);

/* Returns a live allocation of `bytes`, followed by at least `gap_bytes` that belong to no other.
 * Returns NULL if there is not enough memory. */
Allocation *memory_allocate(Memory *memory, cufrt_space space, size_t bytes, size_t gap_bytes);

/* Gives a live `allocation` to a new owner, who uses `bytes` of it. */
void memory_reassign(Memory *memory, Allocation *allocation, size_t bytes);

void memory_free(Memory *memory, Allocation *allocation);

/* These look up the live allocation that contains `address`. */
Allocation *find_allocation(const Memory *memory, const void *address);
Extent find_extent(const Memory *memory, const void *address);

/* Returns the live allocation closest to `address`, which is in an arena but in no allocation. */
Extent find_nearest_extent(const Memory *memory, const void *address);

/* Returns true for an address of pinned or managed memory, whether it is allocated now or not. */
bool is_host_accessible(const Memory *memory, const void *address);

/* Returns the range of all addresses that `memory` has reserved. */
Extent get_address_space(const Memory *memory);

static inline char *get_shared_area(const Memory *memory, size_t resident_index) {
  return memory->shared_areas + resident_index * SHARED_AREA_BYTES;
}

static inline bool extent_contains(Extent extent, const void *address) {
  return (uintptr_t)address - (uintptr_t)extent.start < extent.bytes;
}
