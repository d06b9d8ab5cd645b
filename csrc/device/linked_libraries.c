#include "device/linked_libraries.h"

#include "base/core.h"

#include <link.h>

/* The prefixes of the file names of libraries that never call CUDA themselves. */
static const char *const cuda_free_libraries[] = {
    "linux-vdso.", "ld-linux-",   "libc.so",   "libm.so",      "libdl.so",     "libpthread.so",
    "librt.so",    "libgcc_s.so", "libomp.so", "libstdc++.so", "libflang_rt.", "libcufrt.so"};

/* Defined if MPI is linked, even statically. */
extern int PMPI_Init(int *argument_count, char ***arguments) __attribute__((weak));

static bool has_foreign_library = true;

static int is_foreign_library(struct dl_phdr_info *module, size_t info_bytes, void *context) {
  const char *name = basename(module->dlpi_name);
  for (size_t i = 0; i < LENGTH(cuda_free_libraries); i++)
    if (!strncmp(name, cuda_free_libraries[i], strlen(cuda_free_libraries[i])))
      return false;
  return *name != '\0'; /* the executable has an empty name */
}

/* Runs before the backend loads libcudart and the driver. */
__attribute__((constructor)) static void scan_linked_libraries(void) {
  has_foreign_library = PMPI_Init || dl_iterate_phdr(is_foreign_library, NULL);
}

bool may_have_foreign_cuda_calls(void) { return has_foreign_library; }
