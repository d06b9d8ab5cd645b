/* See ranges.h. */
#include "ranges.h"

#include <stdlib.h>
#include <string.h>

static size_t count_at_or_before(const RangeList *list, uint64_t address) {
  size_t low = 0, high = list->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (list->items[middle].address <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void ranges_insert(RangeList *list, Range range) {
  if (list->count == list->capacity) {
    list->capacity = 2 * list->capacity + 2;
    list->items = checked_realloc(list->items, list->capacity * sizeof(Range));
  }
  size_t index = count_at_or_before(list, range.address);
  memmove(&list->items[index + 1], &list->items[index], (list->count - index) * sizeof(Range));
  list->items[index] = range;
  list->count++;
}

void ranges_remove(RangeList *list, const Range *range) {
  size_t index = range - list->items;
  list->count--;
  memmove(&list->items[index], &list->items[index + 1], (list->count - index) * sizeof(Range));
}

Range *ranges_find_at_or_before(const RangeList *list, uint64_t address) {
  size_t count = count_at_or_before(list, address);
  return count ? &list->items[count - 1] : NULL;
}

Range *ranges_find(const RangeList *list, uint64_t address, size_t bytes) {
  Range *range = ranges_find_at_or_before(list, address);
  if (!range || bytes > range->bytes || address - range->address > range->bytes - bytes)
    return NULL;
  return range;
}

void ranges_allocate(RangeList *list, uint64_t address, size_t bytes) {
  Range range = {.address = address, .bytes = bytes, .data = checked_realloc(NULL, bytes)};
  fill_with_poison(range.data, bytes);
  ranges_insert(list, range);
}

void ranges_free_all(RangeList *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->items[i].data);
  free(list->items);
  *list = (RangeList){0};
}

uint64_t align_exactly(uint64_t start, uint64_t alignment) {
  return round_up(start, alignment) | alignment;
}
