#include "mapping/mappings.h"

#include "interface/program.h"
#include "ledger/errors.h"

#include <search.h>

static Lock lock = LOCK(LOCK_MAPPINGS);
static void *tables[MAX_MAPPING_TABLES];
size_t live_mapping_count;

/* Overlapping ranges compare equal, so that the tree finds a mapping by any of its bytes. */
static int compare_host_ranges(const void *left, const void *right) {
  const Mapping *a = left, *b = right;
  return (a->host >= b->host + b->bytes) - (b->host >= a->host + a->bytes);
}

static Mapping *find_mapping(int table, const void *host, size_t bytes) {
  ASSERT_HELD(lock);
  Mapping key = {.host = (char *)host, .bytes = MAX(bytes, 1)};
  Mapping **found = tfind(&key, &tables[table], compare_host_ranges);
  return found ? *found : NULL;
}

Mapping *mapping_add(const Mapping *initial) {
  Mapping *mapping = allocate_zeroed(sizeof *mapping);
  *mapping = *initial;
  LOCKED(lock);
  assert(initial->bytes && !find_mapping(initial->table, initial->host, initial->bytes));
  tsearch(mapping, &tables[mapping->table], compare_host_ranges);
  STORE(live_mapping_count, live_mapping_count + 1);
  return mapping;
}

void mapping_remove(Mapping *mapping) {
  LOCKED(lock);
  tdelete(mapping, &tables[mapping->table], compare_host_ranges);
  STORE(live_mapping_count, live_mapping_count - 1);
  free(mapping);
}

Mapping *mapping_find_overlapping(int table, const void *host, size_t bytes) {
  LOCKED(lock);
  return find_mapping(table, host, bytes);
}

void *cufrt_mapped_address(const void *host) {
  LOCKED(lock);
  for (int table = 0; table < MAX_MAPPING_TABLES; table++) {
    const Mapping *mapping = find_mapping(table, host, 1);
    if (mapping)
      return mapping_translate(mapping, host);
  }
  return NULL;
}

void mapping_raise_not_present(Site site, const char *name, const void *host, size_t bytes,
                               const Mapping *partial) {
  ErrorReport report = {
      .cause = CAUSE_NOT_PRESENT, .site = site_attach_callers(site), .bytes = bytes};
  COPY_TEXT(report.subject, name);
  if (partial) {
    /* Both ranges count from the lower of the two starts, so that no number is negative. */
    const char *origin = MIN((const char *)host, partial->host);
    int64_t requested = (const char *)host - origin, mapped = partial->host - origin;
    report.cause = CAUSE_PARTLY_PRESENT;
    report.other_site = partial->site;
    report.range = (OffsetRange){requested, requested + (int64_t)bytes};
    report.other_range = (OffsetRange){mapped, mapped + (int64_t)partial->bytes};
  }
  error_raise_fatal(&report);
}

/* Records an error for each mapping from `start` to `end`. Each search finds the overlap nearest
 * the tree's root, so the recursion is no deeper than the tree. */
static void report_stale(int table, const char *start, const char *end, uint16_t cause, Site site) {
  Mapping *mapping = start < end ? find_mapping(table, start, end - start) : NULL;
  if (!mapping)
    return;
  if (!mapping->is_stale) {
    mapping->is_stale = true;
    ErrorReport report = {.cause = cause,
                          .site = site ? site : site_get_current(),
                          .other_site = mapping->site,
                          .bytes = mapping->bytes};
    COPY_TEXT(report.subject, mapping->name);
    error_add_record(&report);
  }
  report_stale(table, start, mapping->host, cause, site);
  report_stale(table, mapping->host + mapping->bytes, end, cause, site);
}

static void report_stale_in_all_tables(const char *host, size_t bytes, uint16_t cause, Site site) {
  LOCKED(lock);
  for (int table = 0; table < MAX_MAPPING_TABLES; table++)
    report_stale(table, host, host + bytes, cause, site);
}

void mappings_check_free(const void *host, size_t bytes) {
  if (has_audited_mappings())
    report_stale_in_all_tables(host, bytes, CAUSE_FREED_WHILE_MAPPED, SITE_UNKNOWN);
}

void cufrt_end_variable_scope(const void *variable, size_t bytes, const char *file, int line) {
  if (has_audited_mappings())
    report_stale_in_all_tables(variable, bytes, CAUSE_ENDED_WHILE_MAPPED,
                               site_intern_or_current(file, line));
}
