/* Finds libcudart 12 or 13 at run time and fills the table from it. */
#include "device/backend.h"
#include "interface/embed.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>

static char bound_path[PATH_MAX];
static void *bound_library;
static CuError (*advise_12)(const void *, size_t, CuAdvice, int);
static CuError (*prefetch_12)(const void *, size_t, int, CuStream);

static int get_ordinal(CuLocation location) {
  return location.type == CU_AT_DEVICE ? location.id : -1;
}

static CuError advise_on_12(const void *address, size_t bytes, CuAdvice advice,
                            CuLocation location) {
  return advise_12(address, bytes, advice, get_ordinal(location));
}

static CuError prefetch_on_12(const void *address, size_t bytes, CuLocation location,
                              unsigned flags, CuStream stream) {
  return prefetch_12(address, bytes, get_ordinal(location), stream);
}

static int fill_table(CudaTable *table, void *library, const char *path) {
#define X(name, parameters, arguments)                                                             \
  if (!(table->name = dlsym(library, "cuda" #name)))                                               \
    return fail(ERROR_SETUP, "%s lacks cuda" #name "; cufrt needs CUDA 12 or 13", path);
  CUDA_FUNCTIONS(X)
#undef X
#define X(result, name, prefix, parameters)                                                        \
  if (!(table->name = dlsym(library, #prefix #name)))                                              \
    return fail(ERROR_SETUP, "%s lacks " #prefix #name "; cufrt needs CUDA 12 or 13", path);
  CUDA_OTHER_FUNCTIONS(X)
#undef X
  return 0;
}

/* Returns false if the library at `path` does not load. Otherwise sets `*error` to nonzero if it
 * lacks a function. */
static bool load_library(CudaTable *table, const char *path, int flags, int *error) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
  struct link_map *map;
  if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
    return false;
  bound_library = library;
  COPY_TEXT(bound_path, map->l_name);
  *error = fill_table(table, library, bound_path);
  return true;
}

/* Asking for the two versions does not start the runtime. */
static bool is_driver_compatible(const CudaTable *table) {
  int runtime = 0, driver = 0;
  table->RuntimeGetVersion(&runtime);
  table->DriverGetVersion(&driver);
  return !driver || driver / 1000 >= runtime / 1000;
}

static int bind_best_runtime(CudaTable *table) {
  int error = fail(ERROR_SETUP, "found no CUDA runtime (libcudart.so.13 or .12) to reach the CUDA "
                                "driver with: install cufrt's extra cuda13 or cuda12, or set "
                                "CUFRT_CUDART");
  Dl_info core_info;
  char package[PATH_MAX], path[PATH_MAX];
  dladdr(bound_path, &core_info);
  COPY_TEXT(package, core_info.dli_fname);
  const char *library_directory = dirname(package), *toolkit = getenv("CUDA_HOME");
  toolkit = toolkit && *toolkit ? toolkit : "/usr/local/cuda";
  /* A libcudart that the program is linked to comes first, since the program's other CUDA calls use
   * it. */
  const struct {
    const char *directory, *name;
    int flags;
  } candidates[] = {{"", "libcudart.so.13", RTLD_NOLOAD},
                    {"", "libcudart.so.12", RTLD_NOLOAD},
                    {"", cufrt_get_option(OPTION_CUDART_CANDIDATE), 0},
                    {"", "libcudart.so.13", 0},
                    {library_directory, "/../../nvidia/cu13/lib/libcudart.so.13", 0},
                    {toolkit, "/lib64/libcudart.so.13", 0},
                    {"", "libcudart.so.12", 0},
                    {library_directory, "/../../nvidia/cuda_runtime/lib/libcudart.so.12", 0},
                    {toolkit, "/lib64/libcudart.so.12", 0}};
  for (size_t i = 0; i < LENGTH(candidates); i++) {
    snprintf(path, sizeof path, "%s%s", candidates[i].directory, candidates[i].name);
    if (load_library(table, path, candidates[i].flags, &error) && !error &&
        is_driver_compatible(table))
      break;
  }
  return error;
}

static int bind_runtime(CudaTable *table) {
  const char *requested_path = cufrt_get_option(OPTION_CUDART);
  if (!requested_path)
    return bind_best_runtime(table);
  int error = fail(ERROR_SETUP, "cannot load the CUDA runtime %s (CUFRT_CUDART)", requested_path);
  load_library(table, requested_path, 0, &error);
  return error;
}

static int start_runtime(CudaTable *table) {
  int version = 0, count = 0, driver = 0;
  table->RuntimeGetVersion(&version);
  if (version / 1000 == 12) {
    /* The same symbols take a device ordinal in 12 and a struct in 13. */
    advise_12 = dlsym(bound_library, "cudaMemAdvise");
    prefetch_12 = dlsym(bound_library, "cudaMemPrefetchAsync");
    table->MemAdvise = advise_on_12;
    table->MemPrefetchAsync = prefetch_on_12;
    table->GetDeviceProperties = dlsym(bound_library, "cudaGetDeviceProperties_v2");
  }
  CuError error = table->GetDeviceCount(&count);
  table->DriverGetVersion(&driver);
  if (error && !driver)
    return fail(error,
                "no CUDA driver (libcuda.so.1) was found, so %s cannot start: install the "
                "NVIDIA driver, or use --device sim",
                bound_path);
  if (error == CU_INSUFFICIENT_DRIVER)
    return fail(error, "the CUDA driver supports CUDA %d.%d, which is too old for %s",
                driver / 1000, driver % 1000 / 10, bound_path);
  if (error)
    return fail(error, "CUDA cannot start: %s (%d)", table->GetErrorString(error), error);
  if (version / 1000 != 12 && version / 1000 != 13)
    return fail(ERROR_SETUP, "%s is CUDA %d; cufrt needs CUDA 12 or 13", bound_path,
                version / 1000);
  return 0;
}

/* The build assembles it from array_kernels/kernels.ptx. */
extern char cufrt_array_kernel_image[];
static void *get_array_kernel_image(void) { return cufrt_array_kernel_image; }

/* Empty hooks: a GPU has none of the simulated device's checks, and makes progress without
 * polling. */
static void ignore_allocation(const void *address, const AllocationRecord *record) {}
static void ignore_reuse(const void *address, size_t bytes) {}
static void ignore_launch(const LaunchDescription *description) {}
static void skip_guard_check(const void *address, Site site) {}
static bool skip_host_access_grant(const void *start_runtime, size_t bytes, bool is_written,
                                   const char *call) {
  return false;
}
static void skip_clearing_uses(const void *address) {}
static void skip_progress(void) {}
static bool is_never_in_kernel(void) { return false; }

const Backend cudart_backend = {.name = "cuda",
                                .bind = bind_runtime,
                                .start = start_runtime,
                                .get_array_kernel_image = get_array_kernel_image,
                                .describe_allocation = ignore_allocation,
                                .reuse_allocation = ignore_reuse,
                                .describe_launch = ignore_launch,
                                .check_guards = skip_guard_check,
                                .clear_uses = skip_clearing_uses,
                                .grant_host_access = skip_host_access_grant,
                                .make_progress = skip_progress,
                                .is_in_kernel = is_never_in_kernel};

const char *cufrt_get_cudart_path(void) { return bound_path; }

int cufrt_get_driver_version(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  int (*get_version)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDriverGetVersion") : NULL;
  int version = 0;
  return get_version && !get_version(&version) ? version : 0;
}
