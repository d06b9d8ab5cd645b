/* Intercepts a program's calls of LLVM's offload runtime, through the linker's --wrap. */
#include "interface/openmp.h"

#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

enum { DEFAULT_DEVICE = -1 };

/* The start of LLVM's KernelArgsTy. */
typedef struct {
  uint32_t version, count;
  void **bases, **starts;
  int64_t *sizes, *types;
  char **names;
  void **mappers;
} RegionArguments;

int omp_get_default_device(void);
int omp_get_num_devices(void);
void *omp_get_mapped_ptr(const void *host, int device);

/* Without this, a region that cannot run on the device would silently run on the host. */
__attribute__((constructor)) static void disable_host_fallback(void) {
  setenv("OMP_TARGET_OFFLOAD", "MANDATORY", 0);
}

/* Returns the device number for `requested`, or -1 for the host. */
static int resolve_device_number(int64_t requested) {
  int device = requested == DEFAULT_DEVICE ? omp_get_default_device() : (int)requested;
  return device < omp_get_num_devices() ? device : -1;
}

int __tgt_target_kernel(void *, int64_t, int32_t, int32_t, void *, RegionArguments *);

EXPORT int __wrap___tgt_target_kernel(void *location, int64_t device, int32_t teams,
                                      int32_t threads, void *entry, RegionArguments *requested) {
  OmpCall call = {OMP_REGION,
                  location,
                  __builtin_return_address(0),
                  resolve_device_number(device),
                  requested->count,
                  requested->starts,
                  requested->sizes,
                  requested->types,
                  requested->names,
                  omp_get_mapped_ptr};
  cufrt_omp_begin_call(&call);
  int failed = __tgt_target_kernel(location, device, teams, threads, entry, requested);
  cufrt_omp_end_call();
  return failed;
}

#define DATA_PARAMETERS                                                                            \
  void *location, int64_t device, int32_t count, void **bases, void **starts, int64_t *sizes,      \
      int64_t *types, char **names, void **mappers

/* A NOWAIT directive is a task of its own by the time it calls, so the blocking form can replace
 * it. */
#define WRAP_DATA_CALL(name, action)                                                               \
  void __tgt_target_data_##name##_mapper(DATA_PARAMETERS);                                         \
  EXPORT void __wrap___tgt_target_data_##name##_mapper(DATA_PARAMETERS) {                          \
    OmpCall call = {action,                                                                        \
                    location,                                                                      \
                    __builtin_return_address(0),                                                   \
                    resolve_device_number(device),                                                 \
                    count,                                                                         \
                    starts,                                                                        \
                    sizes,                                                                         \
                    types,                                                                         \
                    names,                                                                         \
                    omp_get_mapped_ptr};                                                           \
    cufrt_omp_begin_call(&call);                                                                   \
    __tgt_target_data_##name##_mapper(location, device, count, bases, starts, sizes, types, names, \
                                      mappers);                                                    \
    cufrt_omp_end_call();                                                                          \
  }                                                                                                \
  EXPORT void __wrap___tgt_target_data_##name##_nowait_mapper(DATA_PARAMETERS)                     \
      __attribute__((alias("__wrap___tgt_target_data_" #name "_mapper")));

WRAP_DATA_CALL(begin, OMP_DATA_BEGIN)
WRAP_DATA_CALL(end, OMP_DATA_END)
WRAP_DATA_CALL(update, OMP_DATA_UPDATE)

/* Generated code calls this for USE_DEVICE_PTR. */
EXPORT void *cufrt_omp_get_device_pointer(void *host, int32_t device) {
  int number = resolve_device_number(device);
  void *mapped = number < 0 ? NULL : omp_get_mapped_ptr(host, number);
  return mapped ? mapped : host;
}

/* Generated code calls this so that a data region ends on the device on which it began. */
EXPORT int32_t cufrt_omp_get_default_device(void) { return omp_get_default_device(); }
