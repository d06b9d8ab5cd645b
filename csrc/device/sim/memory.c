#include "device/sim/memory.h"

#include <errno.h>
#include <sys/mman.h>

enum {
  MIN_BYTES_RETURNED_TO_SYSTEM = 64 << 20,
  MAX_ARENA_ALLOCATIONS = 1 << 22,
  ARENA_COUNT = 3,
  DEFAULT_MEBIBYTES = 16384,
  MAX_MEBIBYTES = 1 << 20
};

void *reserve_addresses(size_t bytes, int protection) {
  void *start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start != MAP_FAILED)
    return start;
  fail(ERROR_SETUP,
       "cannot reserve addresses for the simulated device (%s): lower "
       "CUFRT_SIM_MEMORY, or raise `ulimit -v`",
       strerror(errno));
  return NULL;
}

int memory_start(Memory *memory) {
  const char *setting = cufrt_get_option(OPTION_SIM_MEMORY);
  char *end = "";
  size_t mebibytes = setting ? strtoul(setting, &end, 10) : DEFAULT_MEBIBYTES;
  if (*end || !mebibytes || mebibytes > MAX_MEBIBYTES)
    return fail(ERROR_SETUP, "CUFRT_SIM_MEMORY must be a number of MiB up to %d, not '%s'",
                MAX_MEBIBYTES, setting);
  /* Freed ranges of different sizes are not merged, so an arena needs spare addresses. */
  size_t arena_bytes = 4 * (mebibytes << 20) + 16 * HUGE_PAGE_BYTES;
  size_t shared_bytes = (size_t)MAX_RESIDENT_BLOCKS * SHARED_AREA_BYTES;
  char *addresses =
      reserve_addresses(shared_bytes + ARENA_COUNT * arena_bytes + HUGE_PAGE_BYTES, PROT_NONE);
  Allocation *allocations = reserve_addresses(
      ARENA_COUNT * MAX_ARENA_ALLOCATIONS * sizeof(Allocation), PROT_READ | PROT_WRITE);
  if (!addresses || !allocations)
    return ERROR_SETUP;
  memory->capacity = mebibytes << 20;
  memory->arena_bytes = arena_bytes;
  memory->shared_areas = (char *)ROUND_UP((uintptr_t)addresses, HUGE_PAGE_BYTES);
  mprotect(memory->shared_areas, shared_bytes, PROT_READ | PROT_WRITE);
  for (size_t i = 0; i < ARENA_COUNT; i++) {
    Arena *arena = &memory->arenas[CUFRT_PINNED + i];
    arena->base = memory->shared_areas + shared_bytes + i * arena_bytes;
    arena->allocations = allocations + i * MAX_ARENA_ALLOCATIONS;
  }
  /* Huge pages make mprotect() cheap. The other arenas do without, since huge pages are slower in a
   * virtual machine that returns free memory to its host. */
  madvise(memory->arenas[CUFRT_DEVICE].base, arena_bytes, MADV_HUGEPAGE);
  protection_start(&memory->protection, memory->arenas[CUFRT_DEVICE].base);
  return 0;
}

/* The freed addresses are never reused, so a pointer from before the reset stays invalid. */
void memory_reset(Memory *memory) {
  memory->allocated_bytes = 0;
  for (cufrt_space space = CUFRT_PINNED; space <= CUFRT_MANAGED; space++) {
    Arena *arena = &memory->arenas[space];
    arena->used_bytes = ROUND_UP(arena->used_bytes, HUGE_PAGE_BYTES);
    memset(arena->free_lists, 0, sizeof arena->free_lists);
    for (size_t i = 0; i < arena->allocation_count; i++)
      RELEASE(arena->allocations[i].is_live, false);
  }
}

/* Returns the size class for `bytes` and two guard zones, and sets `*class_bytes` to its size.
 * There are four classes to each power of two. */
static size_t get_size_class(size_t bytes, size_t *class_bytes) {
  size_t needed_bytes = ROUND_UP(bytes, GUARD_BYTES) + 2 * GUARD_BYTES;
  int shift = MAX(61 - __builtin_clzll(needed_bytes), 8);
  *class_bytes = ROUND_UP(needed_bytes, (size_t)1 << shift);
  return (size_t)(shift - 8) * 4 + (*class_bytes >> shift);
}

/* Appends a range of `class_bytes` to the arena of `space`. Returns NULL if the arena is full. */
static Allocation *extend_arena(Memory *memory, cufrt_space space, size_t class_bytes) {
  Arena *arena = &memory->arenas[space];
  if (class_bytes > memory->arena_bytes - arena->used_bytes ||
      arena->allocation_count == MAX_ARENA_ALLOCATIONS)
    return NULL;
  size_t needed_bytes = ROUND_UP(arena->used_bytes + class_bytes, HUGE_PAGE_BYTES);
  if (needed_bytes > arena->committed_bytes) {
    if (space == CUFRT_DEVICE ? !protection_commit(&memory->protection, needed_bytes)
                              : mprotect(arena->base, needed_bytes, PROT_READ | PROT_WRITE))
      return NULL;
    arena->committed_bytes = needed_bytes;
  }
  Allocation *allocation = &arena->allocations[arena->allocation_count];
  allocation->extent =
      (Extent){.start = arena->base + arena->used_bytes + GUARD_BYTES, .space = space};
  RELEASE(arena->allocation_count, arena->allocation_count + 1);
  arena->used_bytes += class_bytes;
  return allocation;
}

/* Returns how much of the device's capacity `allocation` takes. Pinned memory is the host's. */
static size_t get_counted_bytes(const Allocation *allocation) {
  return allocation->extent.space == CUFRT_PINNED ? 0 : allocation->extent.bytes;
}

static void activate_allocation(Memory *memory, Allocation *allocation, size_t bytes) {
  allocation->extent.bytes = bytes;
  allocation->extent.record = NULL;
  allocation->metadata = (AllocationMetadata){0};
  RELEASE(allocation->is_live, true);
  memory->allocated_bytes += get_counted_bytes(allocation);
}

Allocation *memory_allocate(Memory *memory, cufrt_space space, size_t bytes, size_t gap_bytes) {
  size_t unavailable_bytes =
      space == CUFRT_PINNED ? 0 : MIN(memory->allocated_bytes, memory->capacity);
  if (bytes > memory->capacity - unavailable_bytes)
    return NULL;
  size_t class_bytes, size_class = get_size_class(bytes + gap_bytes, &class_bytes);
  Allocation **free_list = &memory->arenas[space].free_lists[size_class];
  Allocation *allocation = *free_list ? *free_list : extend_arena(memory, space, class_bytes);
  if (!allocation)
    return NULL;
  *free_list = allocation->next_free;
  allocation->size_class = size_class;
  activate_allocation(memory, allocation, bytes);
  return allocation;
}

void memory_reassign(Memory *memory, Allocation *allocation, size_t bytes) {
  memory->allocated_bytes -= get_counted_bytes(allocation);
  activate_allocation(memory, allocation, bytes);
}

void memory_free(Memory *memory, Allocation *allocation) {
  Extent extent = allocation->extent;
  RELEASE(allocation->is_live, false);
  memory->allocated_bytes -= get_counted_bytes(allocation);
  if (extent.bytes >= MIN_BYTES_RETURNED_TO_SYSTEM)
    madvise((void *)ROUND_UP((uintptr_t)extent.start, HUGE_PAGE_BYTES),
            extent.bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES - HUGE_PAGE_BYTES, MADV_DONTNEED);
  Allocation **free_list = &memory->arenas[extent.space].free_lists[allocation->size_class];
  allocation->next_free = *free_list;
  *free_list = allocation;
}

/* Returns how many of the arena's ranges start at or before `address`. */
static size_t count_ranges_up_to(const Arena *arena, const char *address) {
  size_t low = 0, high = ACQUIRE(arena->allocation_count);
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (arena->allocations[middle].extent.start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static Allocation *find_in_arena(const Arena *arena, const char *address) {
  size_t count = count_ranges_up_to(arena, address);
  Allocation *candidate = count ? &arena->allocations[count - 1] : NULL;
  bool is_match = candidate && ACQUIRE(candidate->is_live) &&
                  address < candidate->extent.start + candidate->extent.bytes;
  return is_match ? candidate : NULL;
}

Allocation *find_allocation(const Memory *memory, const void *address) {
  for (cufrt_space space = CUFRT_PINNED; space <= CUFRT_MANAGED; space++)
    if ((uintptr_t)address - (uintptr_t)memory->arenas[space].base < memory->arena_bytes)
      return find_in_arena(&memory->arenas[space], address);
  return NULL;
}

Extent find_extent(const Memory *memory, const void *address) {
  const Allocation *allocation = find_allocation(memory, address);
  return allocation ? allocation->extent : (Extent){0};
}

Extent find_nearest_extent(const Memory *memory, const void *address) {
  const char *byte = address;
  const Arena *first_arena = &memory->arenas[CUFRT_PINNED];
  const Arena *arena = first_arena + (size_t)MAX(byte - first_arena->base, 0) / memory->arena_bytes;
  size_t next = count_ranges_up_to(arena, byte);
  const Allocation *below = next ? &arena->allocations[next - 1] : NULL;
  const Allocation *above = next < arena->allocation_count ? &arena->allocations[next] : NULL;
  bool is_above_closer =
      above && above->is_live &&
      (!below || above->extent.start - byte < byte - (below->extent.start + below->extent.bytes));
  const Allocation *nearest = is_above_closer ? above : below;
  return nearest && nearest->is_live ? nearest->extent : (Extent){0};
}

bool is_host_accessible(const Memory *memory, const void *address) {
  const Arena *pinned = &memory->arenas[CUFRT_PINNED], *managed = &memory->arenas[CUFRT_MANAGED];
  return (uintptr_t)address - (uintptr_t)pinned->base < pinned->committed_bytes ||
         (uintptr_t)address - (uintptr_t)managed->base < managed->committed_bytes;
}

Extent get_address_space(const Memory *memory) {
  const char *end = memory->arenas[CUFRT_MANAGED].base + memory->arena_bytes;
  return (Extent){.start = memory->shared_areas, .bytes = (size_t)(end - memory->shared_areas)};
}
