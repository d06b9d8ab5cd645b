#include "api/openmp/components.h"

#include "device/device.h"
#include "device/device_copies.h"
#include "ledger/errors.h"

typedef struct {
  const void *descriptor;
  void *data;
  bool is_to_be_mapped;
  Site site;
} Component;

static THREAD_LOCAL Component *pending;
static THREAD_LOCAL size_t pending_count;

/* Returns the base address, or NULL if `descriptor` is empty or invalid. A POINTER's descriptor may
 * hold any bytes until it is associated. */
static void *read_base_address(const void *descriptor) {
  DescriptorCopy copy;
  if (!descriptor_read(&copy, descriptor, CUFRT_HOST) ||
      !descriptor_count_elements(&copy.descriptor))
    return NULL;
  return copy.descriptor.base;
}

void cufrt_omp_observe(const void *object, const char *offsets, int32_t is_to_be_mapped,
                       const char *file, int line) {
  if (!auditing)
    return;
  Site site = site_intern(file, line);
  if (!site_get_record(site) || LOAD(site_get_record(site)->observed))
    return;
  const char *descriptor = NULL;
  char *data = (char *)object;
  for (char *rest = (char *)offsets; data && *rest; data = read_base_address(descriptor))
    descriptor = data + strtoul(rest, &rest, 10);
  if (data)
    APPEND(pending, pending_count, (Component){descriptor, data, is_to_be_mapped, site});
}

/* Returns SEEN_MAPPED if the descriptor's device copy points to a device copy of the data, and
 * SEEN_UNMAPPED if the descriptor has no device copy or that still points to the host. Otherwise
 * returns 0, as for a section of the data. */
static int get_mapping_state(const Component *component, const OmpCall *call) {
  void **copy = call->mapped_address(component->descriptor, call->device);
  if (!copy || *copy == component->data)
    return SEEN_UNMAPPED;
  return *copy && *copy == call->mapped_address(component->data, call->device) ? SEEN_MAPPED : 0;
}

void components_filter_before_mapping(const OmpCall *call) {
  size_t kept_count = 0;
  for (size_t i = 0; i < pending_count; i++) {
    const Component *component = &pending[i];
    /* A mapping from an earlier directive does not show what this directive omits. */
    if (component->is_to_be_mapped || get_mapping_state(component, call) == SEEN_UNMAPPED)
      pending[kept_count++] = *component;
  }
  pending_count = kept_count;
}

void components_record_after_mapping(const OmpCall *call) {
  for (size_t i = 0; i < pending_count; i++) {
    int state = get_mapping_state(&pending[i], call);
    if (state)
      STORE(site_get_record(pending[i].site)->observed, (uint8_t)(1u << state));
  }
  components_clear();
}

void components_clear(void) {
  free(pending);
  pending = NULL;
  pending_count = 0;
}

void cufrt_omp_check_component(const void *descriptor, const char *name, const char *file,
                               int line) {
  void *data = *(void *const *)descriptor, *host_data;
  DeviceCopy parent_copy, target;
  if (!data || device_copy_find(data, &target) || !device_copy_find(descriptor, &parent_copy) ||
      !parent_copy.host)
    return;
  /* If the host and device descriptors differ, a section is mapped or the region set the device's
   * itself. */
  const char *host_descriptor =
      parent_copy.host + ((const char *)descriptor - parent_copy.start - parent_copy.offset);
  if (!device_read_internal(&host_data, host_descriptor, sizeof host_data, CUFRT_HOST) ||
      host_data != data)
    return;
  if (is_device_started() && device_query_space(data) != CUFRT_HOST)
    return;
  ErrorReport report = {.cause = CAUSE_UNMAPPED_POINTER, .site = site_intern(file, line)};
  COPY_TEXT(report.subject, name);
  error_raise(&report);
}
