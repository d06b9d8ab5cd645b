#include "api/openacc/copies.h"

#include "api/flang/transfer.h"
#include "api/openacc/attachments.h"
#include "mapping/directives.h"
#include "memory/allocations.h"

char *copy_allocate(size_t bytes, Site site) {
  void *device;
  if (allocation_create(&device, bytes, CUFRT_DEVICE, ALLOCATION_ALLOCATABLE, site))
    exit_with_fatal_error(site);
  return device;
}

void copy_free(void *device, Site site) { allocation_free(device, FREE_DATA, site); }

static void count_transfer(size_t bytes, Direction direction, Site site) {
  directive_record_transfer(site, MODEL_OPENACC, direction == TO_DEVICE ? bytes : 0,
                            direction == TO_HOST ? bytes : 0);
}

void copy_bytes(void *device, void *host, size_t bytes, Direction direction, Site site) {
  Site outer = entry_site;
  entry_site = site;
  if (direction == TO_DEVICE ? device_copy(device, host, bytes) : device_copy(host, device, bytes))
    exit_with_fatal_error(site);
  entry_site = outer;
  count_transfer(bytes, direction, site);
}

void copy_elements(const Descriptor *device, const Descriptor *host, Direction direction,
                   Site site) {
  Site outer = entry_site;
  entry_site = site;
  transfer_or_die(direction == TO_DEVICE ? device : host, direction == TO_DEVICE ? host : device);
  entry_site = outer;
  count_transfer(descriptor_count_elements(host) * host->element_bytes, direction, site);
}

/* Writes to `host` only if the data differs: a variable that a region only seems to change may be a
 * constant in read-only memory. */
static void copy_back_if_changed(void *device, void *host, size_t bytes, Site site) {
  char *device_value = allocate_zeroed(bytes);
  copy_bytes(device, device_value, bytes, TO_HOST, site);
  if (memcmp(host, device_value, bytes))
    memcpy(host, device_value, bytes);
  free(device_value);
}

static void copy_around_attachments(const Clause *clause, const Mapping *mapping, ByteRange run,
                                    Direction direction, Site site) {
  if (run.low >= run.high)
    return;
  ByteRange attached = attachment_find_overlapping(mapping, run);
  void *device = mapping_translate(mapping, run.low);
  if (attached.low) {
    copy_around_attachments(clause, mapping, (ByteRange){run.low, attached.low}, direction, site);
    copy_around_attachments(clause, mapping, (ByteRange){attached.high, run.high}, direction, site);
  } else if (direction == TO_HOST && clause->flags & CLAUSE_IS_IMPLICIT) {
    copy_back_if_changed(device, run.low, get_range_bytes(run), site);
  } else {
    copy_bytes(device, run.low, get_range_bytes(run), direction, site);
  }
}

void copy_clause(const Clause *clause, const Mapping *mapping, Direction direction, Site site) {
  const Descriptor *host = &clause->section.descriptor;
  size_t run_bytes;
  int rank = descriptor_get_contiguous_rank(host, &run_bytes);
  if (rank < host->rank && !mapping->attachments) {
    DescriptorCopy device = clause->section;
    device.descriptor.base = mapping_translate(mapping, host->base);
    copy_elements(&device.descriptor, host, direction, site);
    return;
  }
  for (size_t i = 0; i < descriptor_count_elements(host) * host->element_bytes / run_bytes; i++) {
    char *start = descriptor_get_element(host, rank, i);
    /* An implicit clause may have been narrowed to the section that is present. */
    ByteRange run = {MAX(start, clause->range.low), MIN(start + run_bytes, clause->range.high)};
    copy_around_attachments(clause, mapping, run, direction, site);
  }
}

void zero_clause(const Clause *clause, const Mapping *mapping, Site site) {
  const Descriptor *host = &clause->section.descriptor;
  Descriptor zero = *host;
  zero.rank = 0;
  zero.base = allocate_zeroed(host->element_bytes);
  DescriptorCopy device = clause->section;
  device.descriptor.base = mapping_translate(mapping, host->base);
  if (transfer_array(&device.descriptor, &zero))
    exit_with_fatal_error(site);
  free(zero.base);
}
