#include "device/device_copies.h"

#include <search.h>

static Lock lock = LOCK(LOCK_OPENMP);
static void *copies;

static int compare_ranges(const void *left, const void *right) {
  const DeviceCopy *a = left, *b = right;
  return (a->start >= b->start + b->bytes) - (b->start >= a->start + a->bytes);
}

static DeviceCopy *find_containing(const void *address) {
  DeviceCopy **found = tfind(&(DeviceCopy){(char *)address, .bytes = 1}, &copies, compare_ranges);
  return found ? *found : NULL;
}

void device_copy_insert(const DeviceCopy *copy) {
  LOCKED(lock);
  DeviceCopy *entry = find_containing(copy->start);
  if (entry) {
    *entry = *copy;
    return;
  }
  entry = allocate_zeroed(sizeof *entry);
  *entry = *copy;
  tsearch(entry, &copies, compare_ranges);
}

void device_copy_remove(const void *start) {
  LOCKED(lock);
  DeviceCopy *entry = find_containing(start);
  if (entry) {
    tdelete(entry, &copies, compare_ranges);
    free(entry);
  }
}

bool device_copy_find(const void *address, DeviceCopy *copy) {
  if (!LOAD(copies))
    return false;
  LOCKED(lock);
  const DeviceCopy *entry = find_containing(address);
  if (entry)
    *copy = *entry;
  return entry;
}
