#include "device/sim/clock.h"

/* Returns the index of the entry for `stream_id`, or the index at which to insert one. */
static uint32_t find_entry(const VectorClock *clock, uint64_t stream_id) {
  uint32_t low = 0, high = clock->count;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (clock->entries[middle].stream_id < stream_id)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void reserve_entries(VectorClock *clock, uint32_t count) {
  if (LIKELY(count <= clock->capacity))
    return;
  clock->capacity = 2 * count;
  Timestamp *entries = allocate_zeroed(clock->capacity * sizeof *entries);
  for (uint32_t i = 0; i < clock->count; i++)
    entries[i] = clock->entries[i];
  free(clock->entries);
  clock->entries = entries;
}

bool clock_covers(const VectorClock *clock, Timestamp timestamp) {
  if (timestamp.sequence_number < clock->floor)
    return true;
  uint32_t index = find_entry(clock, timestamp.stream_id);
  return index < clock->count && clock->entries[index].stream_id == timestamp.stream_id &&
         clock->entries[index].sequence_number >= timestamp.sequence_number;
}

void clock_advance(VectorClock *clock, Timestamp timestamp) {
  if (timestamp.sequence_number < clock->floor)
    return;
  uint32_t index = find_entry(clock, timestamp.stream_id);
  if (index < clock->count && clock->entries[index].stream_id == timestamp.stream_id) {
    Timestamp *entry = &clock->entries[index];
    entry->sequence_number = MAX(entry->sequence_number, timestamp.sequence_number);
    return;
  }
  reserve_entries(clock, clock->count + 1);
  for (uint32_t i = clock->count++; i > index; i--)
    clock->entries[i] = clock->entries[i - 1];
  clock->entries[index] = timestamp;
}

void clock_raise_floor(VectorClock *clock, uint64_t floor) {
  if (floor <= clock->floor)
    return;
  clock->floor = floor;
  uint32_t kept_count = 0;
  for (uint32_t i = 0; i < clock->count; i++)
    if (clock->entries[i].sequence_number >= floor)
      clock->entries[kept_count++] = clock->entries[i];
  clock->count = kept_count;
}

void clock_join(VectorClock *clock, const VectorClock *other) {
  clock_raise_floor(clock, other->floor);
  for (uint32_t i = 0; i < other->count; i++)
    clock_advance(clock, other->entries[i]);
}

void clock_assign(VectorClock *clock, const VectorClock *source) {
  reserve_entries(clock, source->count);
  for (uint32_t i = 0; i < source->count; i++)
    clock->entries[i] = source->entries[i];
  clock->count = source->count;
  clock->floor = source->floor;
}

void clock_destroy(VectorClock *clock) {
  free(clock->entries);
  *clock = (VectorClock){0};
}
