/* The host ranges that OpenACC and OpenMP have mapped to a device, and the errors of mappings.
 *
 * Each function is thread-safe. A Mapping keeps its address until its owner removes it. */
#pragma once
#include "ledger/sites.h"

/* Each table is one device's view, so the ranges within it never overlap. OpenMP's device n has
 * the table TABLE_OPENMP + n. */
enum { TABLE_OPENACC, TABLE_OPENMP, MAX_MAPPING_TABLES = 17 };

typedef struct {
  char *host;
  size_t bytes; /* never 0 */
  char *device;
  Site site;
  uint8_t table;
  bool is_stale; /* its host storage has ended, and that has been reported */
  /* Only for OpenACC. LLVM's runtime keeps the reference counts of OpenMP. */
  unsigned structured_count, dynamic_count;
  void *attachments;
  char name[64];
} Mapping;

/* Inserts and returns a copy of `initial`, which must overlap no mapping in its table. */
Mapping *mapping_add(const Mapping *initial);
void mapping_remove(Mapping *mapping);

/* Returns one of the mappings that overlap the range, or NULL. An empty range counts as one
 * byte. */
Mapping *mapping_find_overlapping(int table, const void *host, size_t bytes);

static inline bool is_range_in_mapping(const Mapping *mapping, const void *host, size_t bytes) {
  const char *start = host;
  return mapping && start >= mapping->host && start + bytes <= mapping->host + mapping->bytes;
}

static inline void *mapping_translate(const Mapping *mapping, const void *host) {
  return mapping->device + ((const char *)host - mapping->host);
}

/* Stops the program because the range at `host` is not completely mapped. `partial` is a mapping
 * that overlaps it, or NULL. */
_Noreturn void mapping_raise_not_present(Site site, const char *name, const void *host,
                                         size_t bytes, const Mapping *partial);

/* Under audit, records a `stale-mapping` for each mapping of the storage at `host`, which is being
 * freed. */
void mappings_check_free(const void *host, size_t bytes);

/* Lets has_audited_mappings() tell without a lock whether mappings_check_free() could find a
 * mapping. */
extern size_t live_mapping_count;
static inline bool has_audited_mappings(void) {
  return UNLIKELY(LOAD(live_mapping_count)) && auditing;
}
