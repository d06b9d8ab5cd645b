#include "mapping/directives.h"

#include "ledger/ledger.h"

static Lock lock = LOCK(LOCK_DIRECTIVES);
static DirectiveRecord *records[MAX_SITE_RECORDS];

static void add_counts(Site site, uint16_t model, uint64_t executions, size_t to_device,
                       size_t to_host) {
  if (ledger_open())
    exit_with_fatal_error(site);
  LOCKED(lock);
  if (!records[site]) {
    DirectiveRecord initial = {.site = site, .model = model};
    if (!(records[site] = ledger_append(CHUNK_DIRECTIVE, sizeof initial, &initial, sizeof initial)))
      return;
  }
  records[site]->executions += executions;
  records[site]->bytes_to_device += to_device;
  records[site]->bytes_to_host += to_host;
}

void directive_record_execution(Site site, uint16_t model) { add_counts(site, model, 1, 0, 0); }

void directive_record_transfer(Site site, uint16_t model, size_t to_device, size_t to_host) {
  add_counts(site, model, 0, to_device, to_host);
}
