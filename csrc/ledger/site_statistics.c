#include "ledger/site_statistics.h"

#include "ledger/ledger.h"

enum { MAX_SAMPLES = 300 };

typedef struct {
  SiteStatisticsRecord *record;
  uint64_t last_free;
  Site free_site;
} SiteStatistics;

static Lock lock = LOCK(LOCK_SITE_STATISTICS);
static SiteStatistics statistics_by_site[MAX_SITE_RECORDS];
static Site active_sites[MAX_SITE_RECORDS];
static size_t active_site_count;
static uint64_t free_count;

/* Host threads may race here; the counts need not be exact. */
void site_statistics_record_launch(Site site) {
  static uint64_t first_launches[MAX_SITE_RECORDS];
  uint64_t number = LOAD(ledger->launches) + 1, first = LOAD(first_launches[site]);
  STORE(ledger->launches, number);
  if (!first)
    STORE(first_launches[site], number);
  else if (first > LOAD(ledger->last_loop_start))
    STORE(ledger->last_loop_start, first);
}

void site_statistics_add(Site site, uint16_t kind, size_t bytes) {
  LOCKED(lock);
  SiteStatisticsRecord *statistics = statistics_by_site[site].record;
  if (!statistics) {
    SiteStatisticsRecord initial = {.site = site, .kind = kind};
    if (!(statistics = statistics_by_site[site].record =
              ledger_append(CHUNK_SITE_STATISTICS, sizeof initial, &initial, sizeof initial)))
      return;
    active_sites[active_site_count++] = site;
  }
  statistics->bytes += bytes;
  if (++statistics->live <= statistics->peak)
    return;
  statistics->peak = statistics->live;
  statistics->peak_bytes = statistics->bytes;
  statistics->increase_count += statistics->last_increase_launch != LOAD(ledger->launches);
  statistics->last_increase_launch = LOAD(ledger->launches);
}

void site_statistics_remove(Site site, size_t bytes, Site free_site) {
  LOCKED(lock);
  SiteStatistics *statistics = &statistics_by_site[site];
  if (!statistics->record || !statistics->record->live)
    return;
  statistics->record->live--;
  statistics->record->bytes -= bytes;
  statistics->last_free = ++free_count;
  statistics->free_site = free_site;
}

void site_statistics_record_leak(Site site) {
  LOCKED(lock);
  if (statistics_by_site[site].record)
    statistics_by_site[site].record->leaked_count++;
}

void site_statistics_find_last_free(const char *name, Site *allocated, Site *freed) {
  LOCKED(lock);
  uint64_t latest = 0;
  for (size_t i = 0; i < active_site_count; i++) {
    const SiteStatistics *statistics = &statistics_by_site[active_sites[i]];
    if (statistics->last_free > latest && !strcmp(site_get_variable(active_sites[i]), name)) {
      latest = statistics->last_free;
      *allocated = active_sites[i];
      *freed = statistics->free_site;
    }
  }
}

void sample_insert_site(SampleRecord *sample, Site site, uint32_t count) {
  size_t index = SITES_PER_SAMPLE;
  for (; index && sample->live[index - 1] < count; index--)
    if (index < SITES_PER_SAMPLE) {
      sample->sites[index] = sample->sites[index - 1];
      sample->live[index] = sample->live[index - 1];
    }
  if (index < SITES_PER_SAMPLE) {
    sample->sites[index] = site;
    sample->live[index] = count;
  }
}

void site_statistics_take_sample(void) {
  static uint64_t allocation_count, next_sample, sample_count;
  LOCKED(lock);
  if (++allocation_count < next_sample || sample_count++ >= MAX_SAMPLES)
    return;
  /* Geometric spacing keeps the cost for each allocation constant, and the number of samples
   * small. */
  next_sample = allocation_count + 1 + MAX(allocation_count / 8, active_site_count / 32);
  SampleRecord sample = {.is_data = true, .time_ns = get_monotonic_ns()};
  for (size_t i = 0; i < active_site_count; i++)
    if (statistics_by_site[active_sites[i]].record->kind == RESOURCE_DATA)
      sample_insert_site(&sample, active_sites[i],
                         statistics_by_site[active_sites[i]].record->live);
  ledger_append(CHUNK_SAMPLE, sizeof sample, &sample, sizeof sample);
}
