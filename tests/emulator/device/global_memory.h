/* Global memory, which both kernels and the host's CUDA calls access. A host access to a device
 * address, or to freed managed or pinned memory, raises SIGSEGV. */
#pragma once
#include "ranges.h"

#define TOTAL_MEMORY ((size_t)8 << 30)

/* Returns the address of a new poisoned allocation, or 0 if memory is exhausted. */
uint64_t global_allocate(size_t bytes, MemoryKind kind);
/* Makes `bytes` bytes at `host` accessible to kernels. Returns false if they overlap a range. */
bool global_register(void *host, size_t bytes);
void global_free(const Range *range);
/* Frees all allocations except module variables. Later allocations reuse the same addresses. */
void global_reset(void);

/* Returns the allocation that contains all `bytes` bytes at `address`, or NULL. */
const Range *global_find(uint64_t address, size_t bytes);
/* Returns the allocation that starts at `address`, or NULL. */
const Range *global_find_by_start(uint64_t address);
/* Returns true if `address` is in an arena, whether or not it is allocated. */
bool is_reserved_global_address(uint64_t address);
size_t global_get_bytes_in_use(void);
