/* ALLOCATE and DEALLOCATE, and the allocators that they use. */
#include "api/flang/flang_runtime.h"
#include "api/flang/transfer.h"
#include "checks/device_variables.h"
#include "interface/program.h"
#include "ledger/errors.h"
#include "ledger/sites.h"
#include "mapping/mappings.h"
#include "memory/allocations.h"
#include "memory/probe.h"

#include <malloc.h>

enum {
  STAT_NOT_ALLOCATED = 11,
  STAT_NO_MEMORY = 19,
  ALIGNMENT = 256,
  MAX_ALIGNMENT_ARGUMENT = 65536
};

static const cufrt_space allocator_spaces[] = {CUFRT_HOST,    CUFRT_PINNED,  CUFRT_DEVICE,
                                               CUFRT_MANAGED, CUFRT_MANAGED, CUFRT_MANAGED};

/* As in flang's own runtime, NV_CUDAFOR_DEVICE_IS_MANAGED=1 makes all DEVICE data managed. */
static cufrt_space get_configured_space(cufrt_space space) {
  const char *setting = space == CUFRT_DEVICE ? getenv("NV_CUDAFOR_DEVICE_IS_MANAGED") : NULL;
  return setting && !strcmp(setting, "1") ? CUFRT_MANAGED : space;
}

/* flang 22 passes the address of a stream second; later versions put an alignment there. */
static void *allocate_data(size_t bytes, uintptr_t stream_or_alignment, int allocator) {
  void *data = NULL;
  bool is_stream = stream_or_alignment > MAX_ALIGNMENT_ARGUMENT;
  if (stream_or_alignment > ALIGNMENT && !is_stream) {
    fail(ERROR_SETUP, "CUDA does not align data to %zu bytes: the maximum alignment is %d",
         (size_t)stream_or_alignment, ALIGNMENT);
    exit_with_fatal_error(site_get_current());
  }
  device_require();
  allocation_create(&data, bytes, get_configured_space(allocator_spaces[allocator]),
                    allocator == ALLOCATOR_COMPONENT ? ALLOCATION_COMPONENT
                                                     : ALLOCATION_ALLOCATABLE,
                    site_get_current());
  if (is_stream)
    allocation_set_stream(data, *(CuStream *)stream_or_alignment);
  return data;
}

static void *allocate_pinned(size_t bytes, uintptr_t stream_or_alignment) {
  return allocate_data(bytes, stream_or_alignment, ALLOCATOR_PINNED);
}
static void *allocate_device(size_t bytes, uintptr_t stream_or_alignment) {
  return allocate_data(bytes, stream_or_alignment, ALLOCATOR_DEVICE);
}
static void *allocate_managed(size_t bytes, uintptr_t stream_or_alignment) {
  return allocate_data(bytes, stream_or_alignment, ALLOCATOR_MANAGED);
}
static void *allocate_component(size_t bytes, uintptr_t stream_or_alignment) {
  return allocate_data(bytes, stream_or_alignment, ALLOCATOR_COMPONENT);
}

static void free_data(void *data) {
  int error = allocation_free(data, FREE_DATA, site_get_current());
  exit_unless_reported(error);
}

static bool is_tracked(const void *data) {
  AllocationRecord allocation;
  return allocation_find(data, &allocation) &&
         (allocation.state != ALLOCATION_DROPPED || backend->is_simulated);
}

static void free_on_host(void *data, CUF_LOC) {
  if (has_audited_mappings()) {
    ENTER_SITE(file, line);
    mappings_check_free(data, malloc_usable_size(data));
  }
  free(data);
}

static void free_by_owner(void *data) {
  if (is_tracked(data))
    free_data(data);
  else
    free_on_host(data, NULL, 0);
}

void register_allocators(Allocator *registry) {
  registry[ALLOCATOR_PINNED] = (Allocator){allocate_pinned, free_data};
  registry[ALLOCATOR_DEVICE] = (Allocator){allocate_device, free_data};
  registry[ALLOCATOR_MANAGED] = registry[ALLOCATOR_UNIFIED] =
      (Allocator){allocate_managed, free_data};
  registry[ALLOCATOR_COMPONENT] = (Allocator){allocate_component, free_by_owner};
}

void CUF(RegisterAllocator)(void) { flang_runtime_find(__builtin_return_address(0)); }

void *cufrt_component_allocate(size_t bytes, CUF_LOC) {
  ENTER_SITE(file, line);
  void *data = allocate_component(bytes, 0);
  if (!data)
    exit_with_fatal_error(site_get_current());
  cufrt_observe(data, file, line);
  return data;
}

void cufrt_use_allocator(Descriptor *d, int32_t allocator) {
  if (descriptor_get_allocator(d) == ALLOCATOR_HOST)
    descriptor_set_allocator(d, allocator);
}

void cufrt_component_observe(const Descriptor *component, CUF_LOC) {
  cufrt_observe(component->base, file, line);
}

void cufrt_release(void *data, CUF_LOC) {
  if (!is_possibly_tracked(data)) {
    free_on_host(data, file, line);
    return;
  }
  ENTER_SITE(file, line);
  free_by_owner(data);
}

/* Programs are linked with --wrap=free, so this sees their own calls and flang's, and no others. */
EXPORT void __wrap_free(void *data) {
  if (UNLIKELY(is_tracked(data) || ledger_look_up(data).is_descriptor))
    allocation_free(data, FREE_HOST, site_get_current());
  else
    free_on_host(data, NULL, 0);
}

static int report_stat(int stat, CUF_STAT) {
  const Descriptor *message = errmsg;
  if (!has_stat)
    exit_with_fatal_error(site_get_current());
  if (message && message->base) {
    size_t length = MIN(strlen(cufrt_error()), message->element_bytes);
    memcpy(memset(message->base, ' ', message->element_bytes), cufrt_error(), length);
  }
  return stat;
}

static int call_flang_allocate(Descriptor *d, CUF_STAT) {
  const FlangRuntime *flang = get_flang_runtime();
  return d->attribute == ATTRIBUTE_POINTER
             ? flang->pointer_allocate(d, has_stat, errmsg, file, line, memcpy)
             : flang->allocatable_allocate(d, NULL, has_stat, errmsg, file, line, memcpy);
}

/* flang initializes derived types with host stores, so objects for the device are built on the host
 * and copied. */
static int allocate_and_initialize(Descriptor *d, CUF_STAT) {
  bool is_staged = descriptor_get_allocator(d) == ALLOCATOR_DEVICE && d->type == TYPE_DERIVED &&
                   (!d->base || d->attribute == ATTRIBUTE_POINTER);
  if (!is_staged)
    return call_flang_allocate(d, has_stat, errmsg, file, line);
  descriptor_set_allocator(d, ALLOCATOR_HOST);
  int stat = call_flang_allocate(d, has_stat, errmsg, file, line);
  descriptor_set_allocator(d, ALLOCATOR_DEVICE);
  if (stat)
    return stat;
  size_t bytes = descriptor_count_elements(d) * d->element_bytes;
  char *initialized = d->base;
  d->base = allocate_device(bytes, 0);
  if (d->base && device_copy(d->base, initialized, bytes)) {
    allocation_free(d->base, FREE_DATA, site_get_current());
    d->base = NULL;
  }
  free(initialized);
  return d->base ? 0 : STAT_NO_MEMORY;
}

static const char *get_untagged_file(CUF_LOC) { return site_get_file(site_intern(file, line)); }

static int allocate_object(Descriptor *d, const Descriptor *source, bool sync, CUF_OPTIONS) {
  ENTER_SITE(file, line);
  device_require();
  check_host_use(d);
  /* With STAT=, flang returns after a failed allocation, so CUDA's reason can be reported. */
  bool is_cuda_allocation =
      descriptor_get_allocator(d) && (!d->base || d->attribute == ATTRIBUTE_POINTER);
  int stat = allocate_and_initialize(d, has_stat || is_cuda_allocation, errmsg,
                                     get_untagged_file(file, line), line);
  if (pinned)
    *pinned = !stat;
  if (stat && stat != STAT_NO_MEMORY && is_cuda_allocation)
    fail(stat, "ALLOCATE failed with status %d", stat);
  if (stat)
    return is_cuda_allocation ? report_stat(stat, has_stat, errmsg, file, line) : stat;
  if (stream && d->attribute != ATTRIBUTE_POINTER)
    allocation_set_stream(d->base, (CuStream)*stream);
  if (source && (check_host_use(source) || check_host_use(source->base)))
    source = NULL;
  /* flang also requests a sync if only the source is a module variable. */
  sync &= symbols_find_variable(d) != NULL;
  if ((source && transfer_array(d, source)) || (sync && sync_global_descriptor(d))) {
    char *reason = strdup(cufrt_error());
    free_by_owner(d->base);
    d->base = NULL;
    fail(STAT_NO_MEMORY, "%s", reason);
    free(reason);
    return report_stat(STAT_NO_MEMORY, has_stat, errmsg, file, line);
  }
  return 0;
}

#define OPTIONS stream, pinned, has_stat, errmsg, file, line
#define ALLOCATE_ENTRY_POINTS(kind)                                                                \
  int CUF(kind##Allocate)(void *d, CUF_OPTIONS, bool device_init) {                                \
    return allocate_object(d, NULL, false, OPTIONS);                                               \
  }                                                                                                \
  int CUF(kind##AllocateSync)(void *d, CUF_OPTIONS, bool device_init) {                            \
    return allocate_object(d, NULL, true, OPTIONS);                                                \
  }                                                                                                \
  int CUF(kind##AllocateSource)(void *d, const void *source, CUF_OPTIONS, bool device) {           \
    return allocate_object(d, source, false, OPTIONS);                                             \
  }                                                                                                \
  int CUF(kind##AllocateSourceSync)(void *d, const void *source, CUF_OPTIONS, bool device) {       \
    return allocate_object(d, source, true, OPTIONS);                                              \
  }

ALLOCATE_ENTRY_POINTS(Allocatable)
ALLOCATE_ENTRY_POINTS(Pointer)

static int deallocate_object(Descriptor *d, bool as_pointer, bool sync, CUF_STAT) {
  const FlangRuntime *flang = get_flang_runtime();
  if (!descriptor_get_allocator(d) && !sync && !as_pointer && d->attribute != ATTRIBUTE_POINTER &&
      !is_possibly_tracked(d->base))
    return flang->allocatable_deallocate(d, has_stat, errmsg, file, line);
  ENTER_SITE(file, line);
  check_host_use(d);
  /* flang 22 calls this for device pointers too. With STAT= they get its error; without, it would
   * abort. */
  if (!as_pointer && d->attribute == ATTRIBUTE_POINTER && !has_stat) {
    error_raise(&(ErrorReport){.cause = CAUSE_POINTER_DEALLOCATE,
                               .site = site_get_current(),
                               .alloc_site = (Site)ledger_look_up(d->base).site});
    as_pointer = true;
  }
  /* Pointer assignment loses the allocator; the ledger records which one owns the data. */
  int allocator = descriptor_get_allocator(d);
  if (as_pointer && !allocator && is_tracked(d->base))
    descriptor_set_allocator(d, ALLOCATOR_DEVICE);
  int stat = (as_pointer ? flang->pointer_deallocate : flang->allocatable_deallocate)(
      d, has_stat, errmsg, get_untagged_file(file, line), line);
  descriptor_set_allocator(d, allocator);
  if (!stat && sync && (stat = sync_global_descriptor(d)))
    return report_stat(stat, has_stat, errmsg, file, line);
  return stat;
}

int CUF(AllocatableDeallocate)(void *d, CUF_STAT) {
  return deallocate_object(d, false, true, has_stat, errmsg, file, line);
}

int CUF(PointerDeallocate)(void *d, CUF_STAT) {
  return deallocate_object(d, true, symbols_find_variable(d) != NULL, has_stat, errmsg, file, line);
}

void cufrt_move_alloc(Descriptor *from, Descriptor *to, CUF_LOC) {
  ENTER_SITE(file, line);
  if (check_host_use(from) || check_host_use(to) || from == to)
    return;
  if (to->base)
    deallocate_object(to, false, false, false, NULL, file, line);
  to->base = from->base;
  from->base = NULL;
  if (to->base) {
    to->element_bytes = from->element_bytes;
    to->type = from->type;
    descriptor_set_allocator(to, descriptor_get_allocator(from));
    /* The bounds, and the dynamic type that follows them. */
    memcpy(to->dimensions, from->dimensions,
           MIN(descriptor_get_bytes(to), descriptor_get_bytes(from)) - sizeof *to);
  }
  if ((symbols_find_variable(to) && sync_global_descriptor(to)) ||
      (symbols_find_variable(from) && sync_global_descriptor(from)))
    exit_with_fatal_error(site_get_current());
}

/* A local DEALLOCATE calls no CUDA Fortran entry point; wrapping this one gives its source line. */
EXPORT int __wrap__FortranAAllocatableDeallocate(void *d, CUF_STAT) {
  return deallocate_object(d, false, false, has_stat, errmsg, file, line);
}

static cufrt_space get_memory_type_space(unsigned type) {
  static const cufrt_space spaces[] = {CUFRT_DEVICE, CUFRT_MANAGED, CUFRT_MANAGED, CUFRT_PINNED};
  if (type >= LENGTH(spaces)) {
    fail(ERROR_SETUP,
         "unknown CUDA Fortran memory type %u: expected 0 (device), 1 (managed), 2 (unified) or 3 "
         "(pinned)",
         type);
    exit_with_fatal_error(site_get_current());
  }
  return get_configured_space(spaces[type]);
}

void *CUF(MemAlloc)(size_t bytes, unsigned type, CUF_LOC) {
  ENTER_SITE(file, line);
  void *data;
  if (allocation_create(&data, bytes, get_memory_type_space(type), ALLOCATION_VARIABLE,
                        site_get_current()))
    exit_with_fatal_error(site_get_current());
  return data;
}

void CUF(MemFree)(void *data, unsigned type, CUF_LOC) {
  ENTER_SITE(file, line);
  int error = allocation_free(
      data, get_memory_type_space(type) == CUFRT_PINNED ? FREE_CUDA_HOST : FREE_CUDA,
      site_get_current());
  exit_unless_reported(error);
}

void *CUF(GetAssociatedStream)(void *data) { return allocation_get_stream(data); }

int CUF(SetAssociatedStream)(void *data, void *stream) {
  return data && allocation_set_stream(data, stream) ? 0 : STAT_NOT_ALLOCATED;
}
