/* See global_memory.h. Device, managed and pinned memory each have an arena of addresses, mapped
 * with PROT_NONE. Managed and pinned pages are accessible while they are allocated. Device pages
 * are never accessible: their contents are in separate host allocations. */
#include "global_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARENA_BYTES ((uint64_t)1 << 38)
enum { DEVICE_ARENA, MANAGED_ARENA, PINNED_ARENA, ARENA_COUNT };
enum { DEVICE_ALIGNMENT = 256 };

static uint64_t first_arena;
static RangeList allocations;
static size_t bytes_in_use;

static void *map_inaccessible_pages(void *address, size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
  void *pages = mmap(address, bytes, PROT_NONE, flags, -1, 0);
  if (pages == MAP_FAILED)
    exit_with_error("cannot reserve %zu bytes of address space", bytes);
  return pages;
}

static uint64_t get_arena(MemoryKind kind) {
  if (!first_arena)
    first_arena = (uint64_t)map_inaccessible_pages(NULL, ARENA_COUNT * ARENA_BYTES);
  if (kind & DEVICE_MEMORY)
    return first_arena + DEVICE_ARENA * ARENA_BYTES;
  return first_arena + (kind & MANAGED_MEMORY ? MANAGED_ARENA : PINNED_ARENA) * ARENA_BYTES;
}

/* Returns an address just above the highest allocation in `arena`, so that the address of the most
 * recent allocation is reused immediately after it is freed. */
static uint64_t find_next_address(uint64_t arena, MemoryKind kind) {
  const Range *highest = ranges_find_at_or_before(&allocations, arena + ARENA_BYTES - 1);
  uint64_t start = highest && highest->address >= arena ? range_get_end(highest) : arena;
  return round_up(start + RANGE_GAP, kind & DEVICE_MEMORY ? DEVICE_ALIGNMENT : getpagesize());
}

uint64_t global_allocate(size_t bytes, MemoryKind kind) {
  uint64_t arena = get_arena(kind), address = find_next_address(arena, kind);
  if (bytes > TOTAL_MEMORY - bytes_in_use || address + bytes >= arena + ARENA_BYTES)
    return 0;
  unsigned char *data = kind & DEVICE_MEMORY ? malloc(bytes) : (void *)address;
  if (!data || (!(kind & DEVICE_MEMORY) && mprotect(data, bytes, PROT_READ | PROT_WRITE)))
    return 0;
  fill_with_poison(data, bytes);
  ranges_insert(&allocations, (Range){address, bytes, data, kind});
  bytes_in_use += bytes;
  return address;
}

bool global_register(void *host, size_t bytes) {
  uint64_t address = (uint64_t)host;
  const Range *before = ranges_find_at_or_before(&allocations, address + bytes - 1);
  if (before && range_get_end(before) > address)
    return false;
  ranges_insert(&allocations, (Range){address, bytes, host, REGISTERED_MEMORY});
  return true;
}

void global_free(const Range *range) {
  if (range->kind & DEVICE_MEMORY)
    free(range->data);
  else if (range->kind != REGISTERED_MEMORY)
    map_inaccessible_pages(range->data, range->bytes);
  if (range->kind != REGISTERED_MEMORY)
    bytes_in_use -= range->bytes;
  ranges_remove(&allocations, range);
}

void global_reset(void) {
  for (size_t i = allocations.count; i-- > 0;)
    if (!(allocations.items[i].kind & MODULE_VARIABLE))
      global_free(&allocations.items[i]);
}

const Range *global_find(uint64_t address, size_t bytes) {
  return ranges_find(&allocations, address, bytes);
}

const Range *global_find_by_start(uint64_t address) {
  const Range *range = ranges_find_at_or_before(&allocations, address);
  return range && range->address == address ? range : NULL;
}

bool is_reserved_global_address(uint64_t address) {
  return first_arena && address - first_arena < ARENA_COUNT * ARENA_BYTES;
}

size_t global_get_bytes_in_use(void) { return bytes_in_use; }
