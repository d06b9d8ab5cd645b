#include "memory/allocations.h"

#include "device/wait_elision.h"
#include "interface/embed.h"
#include "ledger/errors.h"
#include "ledger/ledger.h"
#include "ledger/site_statistics.h"
#include "mapping/mappings.h"
#include "memory/slabs.h"

#include <search.h>

/* Freed memory is quarantined before CUDA can reuse it, so that a stale pointer cannot be mistaken
 * for the address's next owner. Under audit the newest allocation always stays in the quarantine,
 * whatever its size. */
enum {
  MAX_AUDIT_QUARANTINE_BYTES = 256 << 20,
  MAX_QUARANTINE_BYTES = 1 << 20,
  MAX_QUARANTINE_COUNT = 64,
  MAX_AUDIT_QUARANTINE_COUNT = 16384,
  MIN_CACHE_LIMIT_BYTES = 256 << 20,
  CACHE_DEVICE_MEMORY_DIVISOR = 8,
  FILTER_SIZE = 1 << 16,
  FILTER_SHIFT = 21
};

typedef struct TrackedAllocation {
  uintptr_t start, end;
  size_t capacity; /* 0 unless the memory goes to the data cache when it is freed */
  AllocationRecord *record;
  struct TrackedAllocation *next; /* in `quarantine` or `unused_entries` */
  CuStream stream;
  int hold_count;
  bool is_quarantined, is_cached;
} TrackedAllocation;

static Lock lock = LOCK(LOCK_ALLOCATIONS);
static void *allocations_by_address;
static TrackedAllocation **all_entries, *unused_entries, *quarantine,
    **quarantine_end = &quarantine;
static size_t entry_count, quarantine_bytes, quarantine_count;
static uint64_t live_descriptor_count;
static bool is_any_data_freed;
static uint32_t filter[FILTER_SIZE]; /* allocations in each 2 MiB of addresses, hashed */

static int compare_ranges(const void *left, const void *right) {
  const TrackedAllocation *a = left, *b = right;
  return a->end <= b->start ? -1 : b->end <= a->start;
}

static TrackedAllocation *find_overlapping(uintptr_t start, uintptr_t end) {
  ASSERT_HELD(lock);
  TrackedAllocation **found = tfind(&(TrackedAllocation){.start = start, .end = end},
                                    &allocations_by_address, compare_ranges);
  return found ? *found : NULL;
}

static TrackedAllocation *find_containing(const void *address) {
  return find_overlapping((uintptr_t)address, (uintptr_t)address + 1);
}

static void update_filter(const TrackedAllocation *tracked, uint32_t change) {
  for (uintptr_t i = tracked->start >> FILTER_SHIFT; i <= (tracked->end - 1) >> FILTER_SHIFT; i++)
    STORE(filter[i % FILTER_SIZE], filter[i % FILTER_SIZE] + change);
}

bool is_possibly_tracked(const void *address) {
  return LOAD(filter[((uintptr_t)address >> FILTER_SHIFT) % FILTER_SIZE]) && !is_forked;
}

static void remove_entry(TrackedAllocation *tracked) {
  tdelete(tracked, &allocations_by_address, compare_ranges);
  update_filter(tracked, (uint32_t)-1);
  tracked->record->state = ALLOCATION_UNUSED;
  tracked->next = unused_entries;
  unused_entries = tracked;
}

/* Called when an allocation leaves the data cache. Until then it keeps its freed record, so that a
 * stale pointer is still detected. */
static void remove_cached_record(const void *address) {
  TrackedAllocation *tracked = find_containing(address);
  if (tracked)
    remove_entry(tracked);
}

static int shrink_cache(size_t max_bytes) {
  int error = 0;
  for (CudaAllocation evicted; data_cache_evict(max_bytes, &evicted);) {
    remove_cached_record(evicted.address);
    int free_error = device_free(evicted.address, evicted.space);
    error = error ? error : free_error;
  }
  return error;
}

/* Limits the cache to the program's own peak, or MIN_CACHE_LIMIT_BYTES if that is larger, and to a
 * fraction of the device's memory. */
static int cache_allocation(CudaAllocation allocation) {
  size_t max_bytes = MIN(MAX(ledger->peak_data_bytes, MIN_CACHE_LIMIT_BYTES),
                         device_size.memory_bytes / CACHE_DEVICE_MEMORY_DIVISOR);
  if (allocation.capacity > max_bytes || !is_pooling_enabled()) {
    remove_cached_record(allocation.address);
    return device_free(allocation.address, allocation.space);
  }
  data_cache_insert(allocation);
  return shrink_cache(max_bytes);
}

static int release_if_unneeded(TrackedAllocation *tracked) {
  AllocationRecord *record = tracked->record;
  if (record->state != ALLOCATION_FREED || tracked->hold_count || tracked->is_quarantined ||
      tracked->is_cached || record->marks & SLOT_CAPTURED)
    return 0;
  if (tracked->capacity) {
    tracked->is_cached = true;
    return cache_allocation(
        (CudaAllocation){(void *)tracked->start, tracked->capacity, record->space, record->device});
  }
  remove_entry(tracked);
  return device_free((void *)tracked->start, record->space);
}

static void shrink_quarantine(size_t max_bytes, size_t max_count, size_t min_count) {
  while (quarantine_count > min_count &&
         (quarantine_bytes > max_bytes || quarantine_count > max_count)) {
    TrackedAllocation *oldest = quarantine;
    if (!(quarantine = oldest->next))
      quarantine_end = &quarantine;
    quarantine_bytes -= oldest->record->bytes;
    quarantine_count--;
    oldest->is_quarantined = false;
    release_if_unneeded(oldest);
  }
}

bool allocations_release_freed_memory(void) {
  LOCKED(lock);
  bool had_freed_memory = quarantine_count || !data_cache_is_empty();
  shrink_quarantine(0, 0, 0);
  shrink_cache(0);
  return had_freed_memory;
}

void allocations_release_cache(void) {
  LOCKED(lock);
  shrink_cache(0);
}

static bool add_unused_entries(void) {
  AllocationTableRecord *chunk = ledger_append(CHUNK_ALLOCATIONS, sizeof *chunk, NULL, 0);
  if (!chunk)
    return false;
  TrackedAllocation *entries = allocate_zeroed(ALLOCATIONS_PER_CHUNK * sizeof *entries);
  for (size_t i = 0; i < ALLOCATIONS_PER_CHUNK; i++) {
    entries[i] = (TrackedAllocation){.record = &chunk->allocations[i], .next = unused_entries};
    APPEND(all_entries, entry_count, unused_entries = &entries[i]);
  }
  return true;
}

static void end_lifetime(AllocationRecord *record, uint8_t state) {
  if (record->kind == ALLOCATION_DESCRIPTOR)
    STORE(live_descriptor_count, live_descriptor_count - 1);
  else
    ledger->data_bytes -= record->bytes;
  if (auditing && record->kind != ALLOCATION_DESCRIPTOR)
    site_statistics_remove(record->site, record->bytes, record->free_site);
  record->state = state;
}

/* `allocation.capacity` is 0 for memory that must go back to CUDA, and not to the cache. */
static int track_allocation(CudaAllocation allocation, size_t bytes, uint8_t kind, Site site) {
  void *address = allocation.address;
  cufrt_space space = allocation.space;
  site = kind == ALLOCATION_DESCRIPTOR ? site : site_attach_callers(site);
  LOCKED(lock);
  uintptr_t start = (uintptr_t)address, end = start + MAX(bytes, 1);
  /* An overlapping allocation was destroyed by a reset, or freed by a call that bypassed the
   * core. */
  for (TrackedAllocation *old; (old = find_overlapping(start, end));) {
    old->capacity = 0;
    data_cache_discard((void *)old->start);
    if (old->is_quarantined)
      shrink_quarantine(0, 0, 0);
    if (old->record->state == ALLOCATION_LIVE)
      end_lifetime(old->record, ALLOCATION_DROPPED);
    if (old->record->state != ALLOCATION_UNUSED)
      remove_entry(old);
  }
  if (!unused_entries && !add_unused_entries()) {
    device_free(address, space);
    return ERROR_SETUP;
  }
  TrackedAllocation *tracked = unused_entries;
  unused_entries = tracked->next;
  *tracked = (TrackedAllocation){
      .start = start, .end = end, .capacity = allocation.capacity, .record = tracked->record};
  *tracked->record = (AllocationRecord){.address = start,
                                        .bytes = bytes,
                                        .serial = ++ledger->allocation_serial,
                                        .device = allocation.device,
                                        .site = site,
                                        .state = ALLOCATION_LIVE,
                                        .kind = kind,
                                        .space = (uint8_t)space};
  tsearch(tracked, &allocations_by_address, compare_ranges);
  update_filter(tracked, 1);
  backend->describe_allocation(address, tracked->record);
  if (kind == ALLOCATION_DESCRIPTOR) {
    STORE(live_descriptor_count, live_descriptor_count + 1);
  } else {
    ledger->total_data_bytes += bytes;
    ledger->data_bytes += bytes;
    ledger->peak_data_bytes = MAX(ledger->peak_data_bytes, ledger->data_bytes);
  }
  if (auditing && kind != ALLOCATION_DESCRIPTOR) {
    site_statistics_add(site, RESOURCE_DATA, bytes);
    site_statistics_take_sample();
  }
  return 0;
}

int allocation_adopt(void *address, size_t bytes, cufrt_space space, uint8_t kind, Site site) {
  return track_allocation((CudaAllocation){address, 0, space, device_get_current()}, bytes, kind,
                          site);
}

static bool take_from_cache(CudaAllocation *allocation) {
  size_t bytes = allocation->capacity;
  LOCKED(lock);
  if (!data_cache_take(allocation))
    return false;
  remove_cached_record(allocation->address);
  backend->reuse_allocation(allocation->address, bytes);
  return true;
}

int allocation_create_untracked(CudaAllocation *allocation) {
  allocation->capacity = MAX(allocation->capacity, 1);
  if (take_from_cache(allocation))
    return 0;
  int error = device_allocate(&allocation->address, allocation->capacity, allocation->space);
  if (error == CU_OUT_OF_MEMORY && allocations_release_freed_memory())
    error = device_allocate(&allocation->address, allocation->capacity, allocation->space);
  return error;
}

int allocation_free_untracked(CudaAllocation allocation) {
  LOCKED(lock);
  return cache_allocation(allocation);
}

int allocation_create(void **address, size_t bytes, cufrt_space space, uint8_t kind, Site site) {
  *address = NULL;
  int error = device_start();
  if (error)
    return error;
  CudaAllocation allocation = {NULL, bytes, space, device_get_current()};
  if ((error = allocation_create_untracked(&allocation)))
    return error;
  if (space == CUFRT_HOST) /* malloc has a cache of its own */
    allocation.capacity = 0;
  if (!(error = track_allocation(allocation, bytes, kind, site)))
    *address = allocation.address;
  return error;
}

static bool is_matching_free(FreeCall call, const AllocationRecord *record) {
  bool data = record->kind != ALLOCATION_DESCRIPTOR;
  switch (call) {
  case FREE_DESCRIPTOR:
    return !data;
  case FREE_DATA:
    return data;
  case FREE_CUDA:
    return data && record->space >= CUFRT_DEVICE;
  case FREE_CUDA_HOST:
    return data && record->space == CUFRT_PINNED;
  case FREE_HOST:
    return record->kind == ALLOCATION_COMPONENT;
  }
  return false;
}

/* Frees the allocation at `address`, or fills in `*report` and returns ERROR_REPORTED. */
static int try_free(void *address, FreeCall call, ErrorReport *report) {
  LOCKED(lock);
  TrackedAllocation *tracked = find_containing(address);
  if (!tracked)
    return ERROR_REPORTED;
  AllocationRecord *record = tracked->record;
  if (record->state == ALLOCATION_DROPPED)
    return 0;
  report->alloc_site = record->site;
  report->bytes = record->bytes;
  if (tracked->start != (uintptr_t)address) {
    report->cause = CAUSE_INTERIOR_FREE;
    return ERROR_REPORTED;
  }
  if (record->state == ALLOCATION_FREED) {
    report->cause = CAUSE_DOUBLE_FREE;
    report->free_site = record->free_site;
    return ERROR_REPORTED;
  }
  if (!is_matching_free(call, record)) {
    report->cause = call == FREE_HOST ? CAUSE_HOST_FREE : CAUSE_MISMATCHED_FREE;
    report->space = record->space;
    report->is_descriptor = record->kind == ALLOCATION_DESCRIPTOR;
    return ERROR_REPORTED;
  }
  record->free_site = report->site;
  end_lifetime(record, ALLOCATION_FREED);
  if (record->kind != ALLOCATION_DESCRIPTOR)
    STORE(is_any_data_freed, true);
  if (!auditing && (record->bytes > MAX_QUARANTINE_BYTES || !is_pooling_enabled()))
    return release_if_unneeded(tracked);
  tracked->is_quarantined = true;
  tracked->next = NULL;
  *quarantine_end = tracked;
  quarantine_end = &tracked->next;
  quarantine_bytes += record->bytes;
  quarantine_count++;
  shrink_quarantine(auditing ? MAX_AUDIT_QUARANTINE_BYTES : MAX_QUARANTINE_BYTES,
                    auditing ? MAX_AUDIT_QUARANTINE_COUNT : MAX_QUARANTINE_COUNT, 1);
  return 0;
}

int allocation_free(void *address, FreeCall call, Site site) {
  if (!address || is_forked)
    return 0;
  int error = device_start();
  if (error)
    return error;
  site = call == FREE_DESCRIPTOR ? site : site_attach_callers(site);
  AllocationRecord record;
  bool is_live = allocation_find(address, &record) && record.state == ALLOCATION_LIVE;
  if (is_live)
    mappings_check_free(address, record.bytes);
  if (is_live && record.space != CUFRT_HOST) {
    /* cudaFree waits for the device, and programs rely on that, so a deferred free must too. */
    if (!try_elide_wait()) {
      PRESERVE_LAST_ERROR;
      device_synchronize();
    }
    backend->check_guards(address, site);
    backend->clear_uses(address);
  }
  ErrorReport report = {.cause = CAUSE_FOREIGN_FREE, .site = site};
  if ((error = try_free(address, call, &report)) != ERROR_REPORTED)
    return error;
  Slot slot = slot_find(address);
  if (report.cause == CAUSE_FOREIGN_FREE && slot.page && is_live_state(slot_get_state(slot))) {
    report.cause = call == FREE_HOST ? CAUSE_HOST_FREE : CAUSE_MISMATCHED_FREE;
    report.alloc_site = slot_get_site(slot);
    report.space = (uint8_t)slot.page->space;
    report.is_descriptor = true;
  }
  return error_raise(&report);
}

bool allocation_find(const void *address, AllocationRecord *record) {
  if (!is_possibly_tracked(address))
    return false;
  LOCKED(lock);
  TrackedAllocation *tracked = find_containing(address);
  if (tracked)
    *record = *tracked->record;
  return tracked;
}

bool allocation_locate(const void *address, MemoryLocation *location) {
  if (!is_possibly_tracked(address))
    return false;
  LOCKED(lock);
  TrackedAllocation *tracked = find_containing(address);
  if (!tracked || tracked->record->state != ALLOCATION_LIVE)
    return false;
  *location = (MemoryLocation){tracked->record->space, tracked->record->device};
  return true;
}

void allocation_mark(const void *address, uint16_t marks) {
  LOCKED(lock);
  TrackedAllocation *tracked = find_containing(address);
  if (tracked)
    tracked->record->marks |= marks;
}

int cufrt_change_hold_count(const void *address, int change) {
  if (!is_possibly_tracked(address))
    return false;
  LOCKED(lock);
  TrackedAllocation *tracked = find_containing(address);
  if (!tracked || tracked->is_cached)
    return false;
  tracked->hold_count += change;
  release_if_unneeded(tracked);
  return true;
}

CuStream allocation_get_stream(const void *address) {
  LOCKED(lock);
  TrackedAllocation *tracked = find_containing(address);
  return tracked && tracked->record->state == ALLOCATION_LIVE ? tracked->stream : NULL;
}

bool allocation_set_stream(const void *address, CuStream stream) {
  LOCKED(lock);
  TrackedAllocation *tracked = find_containing(address);
  if (tracked)
    tracked->stream = stream;
  return tracked;
}

void allocations_clear_stream(CuStream stream) {
  LOCKED(lock);
  for (size_t i = 0; i < entry_count; i++)
    if (all_entries[i]->stream == stream)
      all_entries[i]->stream = NULL;
}

void allocations_for_each(void (*visit)(AllocationRecord *, void *), void *context) {
  LOCKED(lock);
  for (size_t i = 0; i < entry_count; i++)
    if (all_entries[i]->record->state != ALLOCATION_UNUSED)
      visit(all_entries[i]->record, context);
}

bool has_freed_any_data(void) { return LOAD(is_any_data_freed); }
uint64_t allocations_count_live_descriptors(void) { return LOAD(live_descriptor_count); }

uint64_t allocations_invalidate_device(int device) {
  LOCKED(lock);
  uint64_t before = live_descriptor_count;
  for (size_t i = 0; i < entry_count; i++) {
    AllocationRecord *record = all_entries[i]->record;
    if (record->device != device || record->space == CUFRT_HOST)
      continue;
    if (record->state == ALLOCATION_LIVE)
      end_lifetime(record, ALLOCATION_DROPPED);
    else if (record->state == ALLOCATION_FREED)
      record->state = ALLOCATION_DROPPED;
  }
  return before - live_descriptor_count;
}

void *cufrt_alloc_data(size_t bytes, cufrt_space space, const char *file, int line) {
  void *data;
  allocation_create(&data, bytes, space, ALLOCATION_RAW, site_intern_or_current(file, line));
  return data;
}

int cufrt_free_data(void *data, const char *file, int line) {
  return allocation_free(data, FREE_DATA, site_intern_or_current(file, line));
}
