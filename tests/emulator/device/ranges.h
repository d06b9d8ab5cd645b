/* Address ranges, each with its backing host memory. An address space is a list of ranges. */
#pragma once
#include "base.h"

/* The minimum distance between ranges, so that an overrun rarely hits an adjacent range. */
enum { RANGE_GAP = 1024 };

/* The kind of a range of global memory. Ranges in other spaces have kind 0. */
typedef enum {
  DEVICE_MEMORY = 1 << 0,
  MANAGED_MEMORY = 1 << 1,
  PINNED_MEMORY = 1 << 2,
  REGISTERED_MEMORY = 1 << 3,
  /* Flags that are combined with one of the kinds above. */
  MODULE_VARIABLE = 1 << 4,
  CONSTANT_VARIABLE = 1 << 5,
  FROM_DEVICE_HEAP = 1 << 6,
  STREAM_ORDERED = 1 << 7,
} MemoryKind;

typedef struct {
  uint64_t address;
  size_t bytes;
  unsigned char *data;
  MemoryKind kind;
} Range;

/* Sorted by address. Modifying the list invalidates pointers to its items. */
typedef struct {
  Range *items;
  size_t count, capacity;
} RangeList;

void ranges_insert(RangeList *list, Range range);
void ranges_remove(RangeList *list, const Range *range);
/* Returns the last range that starts at or before `address`, or NULL. */
Range *ranges_find_at_or_before(const RangeList *list, uint64_t address);
/* Returns the range that contains all `bytes` bytes at `address`, or NULL. */
Range *ranges_find(const RangeList *list, uint64_t address, size_t bytes);

/* For lists that own their backing memory. `ranges_allocate` poisons the new range. */
void ranges_allocate(RangeList *list, uint64_t address, size_t bytes);
void ranges_free_all(RangeList *list);

/* Returns the first address from `start` that has exactly `alignment`, and no greater alignment.
 * This detects code that relies on more alignment than it declares. */
uint64_t align_exactly(uint64_t start, uint64_t alignment);

static inline uint64_t range_get_end(const Range *range) { return range->address + range->bytes; }

static inline unsigned char *range_get_data(const Range *range, uint64_t address) {
  return range->data + (address - range->address);
}
