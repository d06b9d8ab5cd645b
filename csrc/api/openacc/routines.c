/* The procedures of the `openacc` module. Every action is complete when it returns, so there is
 * never anything to wait for. */
#include "api/cudafor/arguments.h"
#include "api/openacc/attachments.h"
#include "api/openacc/data.h"
#include "mapping/directives.h"
#include "mapping/search.h"
#include "memory/allocations.h"

#define ROUTINE(name) cufrt_acc_routine_##name

enum { PROPERTY_MEMORY = 1, PROPERTY_FREE_MEMORY = 2, ASYNC_NO_VALUE = -1 };

static THREAD_LOCAL struct Call {
  Site site;
  const char *name;
} next_call;
static THREAD_LOCAL int32_t default_async = ASYNC_NO_VALUE;

/* Generated code sets the site of the next routine call, and the name of its first argument. */
EXPORT void cufrt_acc_set_call_site(const char *name, const char *file, int line) {
  next_call = (struct Call){site_intern(file, line), name};
}

static struct Call begin_call(void) {
  openacc_start();
  struct Call call = next_call.name ? next_call : (struct Call){site_get_current(), ""};
  next_call = (struct Call){0};
  return call;
}

static Clause create_call_clause(struct Call call, AnyArgument data, AnyArgument bytes, int flags) {
  return bytes ? clause_create_for_bytes(data->base, (size_t)MAX(get_integer(bytes), 0), flags,
                                         call.name)
               : clause_create(data, NULL, flags, call.name);
}

static void run_as_directive(void (*action)(Directive *, Lifetime), int flags, AnyArgument data,
                             AnyArgument bytes) {
  struct Call call = begin_call();
  Clause clause = create_call_clause(call, data, bytes, flags);
  directive_record_execution(call.site, MODEL_OPENACC);
  action(&(Directive){.site = call.site, .clauses = &clause, .clause_count = 1}, DYNAMIC);
}

static void update_data(Directive *directive, Lifetime lifetime) { data_update(directive); }

#define DATA_ROUTINE(name, action, flags)                                                          \
  EXPORT void ROUTINE(name)(AnyArgument data, AnyArgument bytes) {                                 \
    run_as_directive(action, flags, data, bytes);                                                  \
  }                                                                                                \
  EXPORT void ROUTINE(name##_async)(AnyArgument data, AnyArgument queue) {                         \
    ROUTINE(name)(data, NULL);                                                                     \
  }                                                                                                \
  EXPORT void ROUTINE(name##_bytes_async)(AnyArgument data, AnyArgument bytes,                     \
                                          AnyArgument queue) {                                     \
    ROUTINE(name)(data, bytes);                                                                    \
  }

DATA_ROUTINE(copyin, data_enter, CLAUSE_CREATES | CLAUSE_COPIES_IN)
DATA_ROUTINE(create, data_enter, CLAUSE_CREATES)
DATA_ROUTINE(copyout, data_exit, CLAUSE_COPIES_OUT)
DATA_ROUTINE(copyout_finalize, data_exit, CLAUSE_COPIES_OUT | CLAUSE_FINALIZES)
DATA_ROUTINE(delete, data_exit, 0)
DATA_ROUTINE(delete_finalize, data_exit, CLAUSE_FINALIZES)
DATA_ROUTINE(update_device, update_data, CLAUSE_COPIES_IN)
DATA_ROUTINE(update_self, update_data, CLAUSE_COPIES_OUT)

EXPORT int32_t ROUTINE(is_present)(AnyArgument data, AnyArgument bytes) {
  ByteRange range = create_call_clause(begin_call(), data, bytes, 0).range;
  if (!data->base || is_on_device(data->base))
    return data->base != NULL;
  const char *start = range.low ? range.low : data->base;
  LOCKED(openacc_lock);
  return is_range_in_mapping(mapping_find_overlapping(TABLE_OPENACC, start, 1), start,
                             get_range_bytes(range));
}

EXPORT void *ROUTINE(deviceptr)(AnyArgument data) {
  begin_call();
  LOCKED(openacc_lock);
  const Mapping *mapping = mapping_find_overlapping(TABLE_OPENACC, data->base, 1);
  if (mapping)
    return mapping_translate(mapping, data->base);
  return is_on_device(data->base) ? data->base : NULL;
}

static bool has_device_address(const Mapping *mapping, const void *address) {
  return (uintptr_t)address - (uintptr_t)mapping->device < mapping->bytes;
}

EXPORT void *ROUTINE(hostptr)(const char *device) {
  begin_call();
  LOCKED(openacc_lock);
  const Mapping *mapping = mapping_search(TABLE_OPENACC, has_device_address, device);
  return mapping ? mapping->host + (device - mapping->device) : NULL;
}

EXPORT void *ROUTINE(malloc)(AnyArgument bytes) {
  Site site = begin_call().site;
  void *device = NULL;
  if (get_integer(bytes) > 0)
    allocation_create(&device, (size_t)get_integer(bytes), CUFRT_DEVICE, ALLOCATION_RAW, site);
  return device;
}

EXPORT void ROUTINE(free)(void *device) {
  Site site = begin_call().site;
  if (device)
    allocation_free(device, FREE_CUDA, site);
}

EXPORT void ROUTINE(memcpy_to_device)(void *device, AnyArgument host, AnyArgument bytes) {
  Site site = begin_call().site;
  directive_record_execution(site, MODEL_OPENACC);
  copy_bytes(device, host->base, (size_t)get_integer(bytes), TO_DEVICE, site);
}

EXPORT void ROUTINE(memcpy_from_device)(AnyArgument host, void *device, AnyArgument bytes) {
  Site site = begin_call().site;
  directive_record_execution(site, MODEL_OPENACC);
  copy_bytes(device, host->base, (size_t)get_integer(bytes), TO_HOST, site);
}

static _Noreturn void reject_call(Site site, const char *reason) {
  fail(ERROR_SETUP, "%s", reason);
  exit_with_fatal_error(site);
}

/* Takes a reference that is never released, so that no directive frees the program's memory. */
EXPORT void ROUTINE(map_data)(AnyArgument host, void *device, AnyArgument bytes) {
  struct Call call = begin_call();
  ByteRange range = create_call_clause(call, host, bytes, 0).range;
  LOCKED(openacc_lock);
  if (!get_range_bytes(range) || !is_on_device(device) || find_acc_mapping(range))
    reject_call(call.site,
                "acc_map_data requires host data that is not present, and device memory");
  Mapping initial = {.host = range.low,
                     .bytes = get_range_bytes(range),
                     .device = device,
                     .site = call.site,
                     .table = TABLE_OPENACC,
                     .structured_count = 1};
  COPY_TEXT(initial.name, call.name);
  mapping_add(&initial);
}

EXPORT void ROUTINE(unmap_data)(AnyArgument host) {
  struct Call call = begin_call();
  LOCKED(openacc_lock);
  Mapping *mapping = mapping_find_overlapping(TABLE_OPENACC, host->base, 1);
  if (!mapping || mapping->host != host->base || mapping->structured_count != 1)
    reject_call(call.site,
                "acc_unmap_data requires data that acc_map_data mapped, outside any construct "
                "that names it");
  attachments_clear(mapping);
  mapping_remove(mapping);
}

static bool is_device_type(int32_t type) {
  return type != ACC_DEVICE_NONE && type != ACC_DEVICE_HOST;
}

EXPORT int32_t ROUTINE(get_num_devices)(int32_t type) {
  begin_call();
  PRESERVE_LAST_ERROR;
  int count = 0;
  return is_device_type(type) && !cuda.GetDeviceCount(&count) ? count : type == ACC_DEVICE_HOST;
}

EXPORT int32_t ROUTINE(get_device_type)(void) { return ACC_DEVICE_NVIDIA; }

EXPORT void ROUTINE(set_device_type)(int32_t type) {
  if (type == ACC_DEVICE_HOST)
    reject_call(begin_call().site, "cufrt runs OpenACC only on the device");
}

EXPORT int32_t ROUTINE(get_device_num)(int32_t type) {
  device_require();
  return device_get_current();
}

static bool is_any(const Mapping *mapping, const void *context) { return true; }

/* Does not map the pending declared module variables, so that they are created on the selected
 * device. */
EXPORT void ROUTINE(set_device_num)(int32_t number, int32_t type) {
  ROUTINE(set_device_type)(type);
  device_require();
  if (MAX(number, 0) == device_get_current())
    return;
  LOCKED(openacc_lock);
  if (mapping_search(TABLE_OPENACC, is_any, NULL))
    reject_call(begin_call().site, "the device cannot change while OpenACC data is mapped");
  if (check_cuda_call(cudaSetDevice(MAX(number, 0)), "cudaSetDevice"))
    exit_with_fatal_error(begin_call().site);
}

EXPORT size_t ROUTINE(get_property)(int32_t number, int32_t type, int32_t property) {
  Site site = begin_call().site;
  if (!is_device_type(type))
    return 0;
  if (number != device_get_current())
    reject_call(site, "acc_get_property supports only the current device");
  PRESERVE_LAST_ERROR;
  size_t available = 0, total = 0;
  cuda.MemGetInfo(&available, &total);
  return property == PROPERTY_MEMORY ? total : property == PROPERTY_FREE_MEMORY ? available : 0;
}

EXPORT void ROUTINE(init)(int32_t type) { device_require(); }

static bool is_only_dynamic(const Mapping *mapping, const void *context) {
  return !mapping->structured_count;
}

EXPORT void ROUTINE(shutdown)(int32_t type) {
  Site site = begin_call().site;
  LOCKED(openacc_lock);
  for (Mapping *mapping;
       is_device_type(type) && (mapping = mapping_search(TABLE_OPENACC, is_only_dynamic, NULL));)
    data_delete(mapping, site);
}

EXPORT int32_t ROUTINE(get_default_async)(void) { return default_async; }
EXPORT void ROUTINE(set_default_async)(int32_t queue) { default_async = queue; }

EXPORT int32_t ROUTINE(async_test)(AnyArgument queue) { return true; }
EXPORT int32_t ROUTINE(async_test_all)(void) { return true; }
EXPORT void ROUTINE(wait)(AnyArgument queue) {}
EXPORT void ROUTINE(wait_async)(AnyArgument queue, AnyArgument waiting_queue) {}
EXPORT void ROUTINE(wait_all)(void) {}
EXPORT void ROUTINE(wait_all_async)(AnyArgument waiting_queue) {}
