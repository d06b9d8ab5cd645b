/* Keeps the core's table of mappings consistent with that of LLVM's offload runtime. */
#include "api/openmp/components.h"
#include "device/device.h"
#include "device/device_copies.h"
#include "interface/embed.h"
#include "ledger/ledger.h"
#include "mapping/directives.h"
#include "mapping/mappings.h"

/* The bits of a map type, as LLVM's OpenMPOffloadMappingFlags has them. */
enum {
  MAP_PRIVATE = 0x80,
  MAP_LITERAL = 0x100,
  MAP_IMPLICIT = 0x200,
  MAP_PRESENT = 0x1000,
  MAP_ATTACH = 0x4000
};
#define MAP_NOT_CONTIGUOUS 0x100000000000

/* The state of the offload runtime call that a thread is in. */
typedef struct {
  const OmpCall *call;
  Site site;
  void **new_copies; /* device allocations not yet checked for a mapping */
  size_t new_copy_count;
} CallState;

static THREAD_LOCAL CallState call_state;
static THREAD_LOCAL Site next_site;

typedef struct {
  char text[64];
} Name;

/* flang leaves a descriptor's data without a name, and lists it after the descriptor. */
static Name get_entry_name(const OmpCall *call, int entry) {
  Name name = {""};
  for (; call->names && entry >= 0; entry--)
    if (sscanf(call->names[entry], ";%*[^;];%63[^;]", name.text) == 1 &&
        strcmp(name.text, "unknown"))
      return name;
  return (Name){""};
}

static Name find_name_by_address(const OmpCall *call, const void *host) {
  for (int i = 0; i < call->count; i++)
    if (call->starts[i] == host)
      return get_entry_name(call, i);
  return (Name){""};
}

/* Reports a range that is not mapped as `entry` requires, before the offload runtime would
 * abort. */
static void check_presence(const OmpCall *call, int entry, int table) {
  int64_t type = call->types[entry], bytes = call->sizes[entry];
  const void *host = call->starts[entry];
  if (type & (MAP_PRIVATE | MAP_LITERAL | MAP_ATTACH | MAP_NOT_CONTIGUOUS) || bytes <= 0 || !host)
    return;
  const Mapping *partial = mapping_find_overlapping(table, host, bytes);
  if (is_range_in_mapping(partial, host, bytes))
    return;
  bool is_mapping_action = call->action == OMP_REGION || call->action == OMP_DATA_BEGIN;
  bool would_extend = partial && is_mapping_action && !(type & MAP_IMPLICIT);
  /* The runtime also has the variables that are DECLARE TARGET, which this table lacks. */
  bool is_missing = partial || !call->mapped_address(host, call->device);
  if (would_extend || (type & MAP_PRESENT && is_missing))
    mapping_raise_not_present(call_state.site, get_entry_name(call, entry).text, host, bytes,
                              partial);
}

void cufrt_omp_set_directive_site(const char *file, int line) {
  next_site = site_intern(file, line);
}

/* Returns the directive's site, and counts its execution. The end of a data region has the location
 * of its start. */
static Site resolve_call_site(const OmpCall *call) {
  Site site = next_site ? next_site : site_intern_frames(&call->caller, 1, NULL);
  next_site = SITE_UNKNOWN;
  if (call->action == OMP_DATA_BEGIN && site_get_file(site))
    cufrt_intern_site(call->location, 0, site_get_file(site), site_get_record(site)->line);
  Site start =
      call->action == OMP_DATA_END ? cufrt_intern_site(call->location, 0, NULL, 0) : SITE_UNKNOWN;
  if (!start)
    directive_record_execution(site, MODEL_OPENMP);
  return start ? start : site;
}

static int get_table(const OmpCall *call) { return TABLE_OPENMP + call->device; }

void cufrt_omp_begin_call(const OmpCall *call) {
  if (ledger_open())
    exit_with_fatal_error(SITE_UNKNOWN);
  if (call->device < 0 || get_table(call) >= MAX_MAPPING_TABLES) {
    components_clear();
    next_site = SITE_UNKNOWN;
    return;
  }
  call_state = (CallState){.call = call, .site = resolve_call_site(call)};
  for (int i = 0; i < call->count; i++)
    check_presence(call, i, get_table(call));
  components_filter_before_mapping(call);
}

/* Adds the mappings among `call_state.new_copies`. Only the offload runtime knows which allocations
 * are mappings, and where their padding ends. It cannot be queried while it allocates, as it then
 * holds its table's lock. */
static void add_new_mappings(void) {
  const OmpCall *call = call_state.call;
  for (size_t i = 0; i < call_state.new_copy_count; i++) {
    DeviceCopy copy;
    if (!device_copy_find(call_state.new_copies[i], &copy) || copy.table)
      continue;
    char *device = call->mapped_address(copy.host, call->device);
    if (device < copy.start || device >= copy.start + copy.bytes)
      continue; /* a FIRSTPRIVATE copy */
    copy.offset = device - copy.start;
    Mapping initial = {.host = copy.host,
                       .bytes = copy.bytes - copy.offset,
                       .device = device,
                       .site = call_state.site,
                       .table = get_table(call)};
    COPY_TEXT(initial.name, find_name_by_address(call, copy.host).text);
    if (!mapping_find_overlapping(initial.table, initial.host, initial.bytes)) {
      mapping_add(&initial);
      copy.table = initial.table;
    }
    device_copy_insert(&copy);
  }
  call_state.new_copy_count = 0;
  components_record_after_mapping(call);
}

void cufrt_omp_start_region(void) {
  if (call_state.call)
    add_new_mappings();
}

void cufrt_omp_end_call(void) {
  cufrt_omp_start_region();
  free(call_state.new_copies);
  call_state = (CallState){0};
}

void cufrt_omp_record_allocation(void *host, void *copy, size_t bytes) {
  if (!copy || !bytes)
    return;
  device_copy_insert(&(DeviceCopy){.start = copy, .bytes = bytes, .host = host});
  if (host && call_state.call)
    APPEND(call_state.new_copies, call_state.new_copy_count, copy);
}

void cufrt_omp_record_deletion(void *start) {
  DeviceCopy copy;
  if (!device_copy_find(start, &copy))
    return;
  if (is_device_started()) {
    /* Wait as cuMemFree would: a queued CUDA kernel may have been passed this memory. */
    PRESERVE_LAST_ERROR;
    device_synchronize();
  }
  if (copy.table)
    mapping_remove(mapping_find_overlapping(copy.table, copy.host, 1));
  device_copy_remove(start);
}

void cufrt_omp_record_transfer(size_t to_device, size_t to_host) {
  if (call_state.call)
    directive_record_transfer(call_state.site, MODEL_OPENMP, to_device, to_host);
}
