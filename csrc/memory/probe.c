#include "memory/probe.h"

#include "base/descriptor.h"
#include "interface/program.h"
#include "ledger/errors.h"
#include "ledger/sites.h"
#include "memory/allocations.h"
#include "memory/slabs.h"

cufrt_probe_result ledger_look_up(const void *address) {
  Slot slot = slot_find(address);
  uint16_t state = slot.page ? slot_get_state(slot) : SLOT_ABSENT;
  AllocationRecord allocation;
  if (state != SLOT_ABSENT && state != SLOT_NEVER_USED) {
    bool is_live = is_live_state(state);
    return (cufrt_probe_result){.state = is_live ? CUFRT_LIVE : CUFRT_FREED,
                                .is_descriptor = true,
                                .base = slot_get_address(slot),
                                .bytes = is_live ? state & SLOT_BYTES : slot.page->slot_bytes,
                                .site = slot_get_site(slot),
                                .free_site = get_free_site(state)};
  }
  if (allocation_find(address, &allocation)) {
    /* After a reset, CUDA may have given the address to an allocator that the core does not
     * track. */
    if (allocation.state == ALLOCATION_DROPPED && device_query_space(address) != CUFRT_HOST)
      return (cufrt_probe_result){0};
    bool is_live = allocation.state == ALLOCATION_LIVE;
    return (cufrt_probe_result){.state = is_live ? CUFRT_LIVE : CUFRT_FREED,
                                .is_descriptor = allocation.kind == ALLOCATION_DESCRIPTOR,
                                .base = (void *)allocation.address,
                                .bytes = allocation.bytes,
                                .site = allocation.site,
                                .free_site = is_live ? 0 : allocation.free_site};
  }
  bool is_reset =
      slot.page && is_page_dropped(slot.page) && device_query_space(address) == CUFRT_HOST;
  return (cufrt_probe_result){.state = is_reset ? CUFRT_FREED : CUFRT_UNTRACKED,
                              .is_descriptor = is_reset};
}

int check_not_freed(const void *address, ErrorReport *report) {
  cufrt_probe_result lookup = ledger_look_up(address);
  if (LIKELY(lookup.state != CUFRT_FREED))
    return 0;
  report->cause = lookup.is_descriptor ? CAUSE_FREED_DESCRIPTOR : CAUSE_STALE_DATA;
  report->site = report->site ? report->site : site_get_current();
  report->alloc_site = (Site)lookup.site;
  report->free_site = (Site)lookup.free_site;
  report->bytes = lookup.bytes;
  return error_raise(report);
}

int check_host_use(const void *address) { return check_not_freed(address, &(ErrorReport){0}); }

int cufrt_probe(const void *address, cufrt_probe_result *result) {
  CuPointerAttributes attributes;
  int error = device_start();
  if (error || (error = device_probe(address, &attributes)))
    return error;
  *result = ledger_look_up(address);
  result->space = attributes.type;
  result->device = attributes.device;
  result->device_pointer = attributes.devicePointer;
  result->host_pointer = attributes.hostPointer;
  if ((result->file = site_get_file((Site)result->site)))
    result->line = site_get_record((Site)result->site)->line;
  if ((result->free_file = site_get_file((Site)result->free_site)))
    result->free_line = site_get_record((Site)result->free_site)->line;
  return 0;
}

int cufrt_assert_space(const void *address, cufrt_space space, const char *file, int line) {
  cufrt_probe_result found;
  if (space > CUFRT_MANAGED)
    return fail(CU_INVALID_VALUE, UNKNOWN_SPACE_FORMAT, space);
  int error = cufrt_probe(address, &found);
  if (error || found.space == (int)space)
    return error;
  ErrorReport report = {.cause = CAUSE_WRONG_SPACE,
                        .site = site_intern_or_current(file, line),
                        .alloc_site = (Site)found.site,
                        .space = (uint8_t)found.space,
                        .expected_space = (uint8_t)space};
  return error_raise(&report);
}

void cufrt_observe(const void *address, const char *file, int line) {
  if (!auditing)
    return;
  SiteRecord *record = site_get_record(site_intern(file, line));
  /* A site always takes its storage from the same memory space, so one probe is enough. */
  if (record && !LOAD(record->observed) && address && !device_start())
    STORE(record->observed, (uint8_t)(1u << device_query_space(address)));
}

void observe_parameter(const char *file, int line) {
  SiteRecord *record = site_get_record(site_intern(file, line));
  if (record && !LOAD(record->observed))
    STORE(record->observed, 1u << SEEN_IN_PARAMETERS);
}
