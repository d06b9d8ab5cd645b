#include "memory/timeline.h"

#include "ledger/ledger.h"
#include "ledger/site_statistics.h"
#include "memory/allocations.h"
#include "memory/slabs.h"

enum { MAX_SAMPLES = 1000, MAX_DENSELY_SAMPLED_ALLOCATIONS = 1 << 20 };

static Lock lock = LOCK(LOCK_TIMELINE);
static uint32_t live_counts[MAX_SITE_RECORDS];
static Site seen_sites[MAX_SITE_RECORDS];
static size_t seen_count, sample_count;

static void count_descriptors(Site site, uint32_t descriptors) {
  if (!live_counts[site])
    seen_sites[seen_count++] = site;
  live_counts[site] += descriptors;
}

static void count_allocation(AllocationRecord *allocation, void *context) {
  if (allocation->state == ALLOCATION_LIVE && allocation->kind == ALLOCATION_DESCRIPTOR)
    count_descriptors(allocation->site, 1);
}

/* Other threads may be writing these records; a sample need not be exact. */
__attribute__((no_sanitize("thread"))) static void count_run(const SlotRecord *records) {
  uint32_t differences = 0;
  for (size_t i = 0; i < RUN_SLOTS; i++)
    differences |= records[i].whole ^ records[0].whole;
  for (size_t i = 0; i < (differences ? RUN_SLOTS : 1); i++)
    if (is_live_state(records[i].parts.state))
      count_descriptors(records[i].parts.site, differences ? 1 : RUN_SLOTS);
}

uint64_t timeline_take_sample(uint64_t allocations) {
  LOCKED(lock);
  if (sample_count++ >= MAX_SAMPLES)
    return UINT64_MAX;
  PageRecord *page;
  size_t page_count = 0;
  for (; (page = page_get(page_count)); page_count++)
    for (size_t first = 0; first < page->slots; first += RUN_SLOTS)
      count_run(page_get_records(page) + first);
  if (allocations_count_live_descriptors())
    allocations_for_each(count_allocation, NULL);
  SampleRecord sample = {.time_ns = get_monotonic_ns()};
  while (seen_count) {
    Site site = seen_sites[--seen_count];
    sample_insert_site(&sample, site, live_counts[site]);
    live_counts[site] = 0;
  }
  ledger_append(CHUNK_SAMPLE, sizeof sample, &sample, sizeof sample);
  /* Geometric spacing keeps the cost for each allocation constant, and the number of samples
   * small. */
  return allocations + 1 +
         MAX(allocations / (allocations < MAX_DENSELY_SAMPLED_ALLOCATIONS ? 8 : 2),
             page_count * 32);
}
