#include "api/flang/flang_runtime.h"

#include "ledger/sites.h"

#include <dlfcn.h>

#define FLANG_SYMBOLS(X)                                                                           \
  X(registry, _ZN7Fortran7runtime17allocatorRegistryE)                                             \
  X(allocatable_allocate, _FortranAAllocatableAllocate)                                            \
  X(pointer_allocate, _FortranAPointerAllocate)                                                    \
  X(allocatable_deallocate, _FortranAAllocatableDeallocate)                                        \
  X(pointer_deallocate, _FortranAPointerDeallocate)                                                \
  X(initialize, _FortranAInitialize)                                                               \
  X(program_start, _FortranAProgramStart)                                                          \
  X(begin_open, _FortranAioBeginOpenNewUnit)                                                       \
  X(set_file, _FortranAioSetFile)                                                                  \
  X(get_new_unit, _FortranAioGetNewUnit)                                                           \
  X(begin_flush, _FortranAioBeginFlush)                                                            \
  X(end_statement, _FortranAioEndIoStatement)                                                      \
  X(assign_with,                                                                                   \
    _ZN7Fortran7runtime6AssignERNS0_10DescriptorERKS1_RNS0_10TerminatorEiPFPvS7_PKvmE)             \
  X(assign_from_source,                                                                            \
    _ZN7Fortran7runtime18DoFromSourceAssignERNS0_10DescriptorERKS1_RNS0_10TerminatorEPFPvS7_PKvmE)

/* These weak references are what makes the linker export the symbols from the program. */
#define X(field, symbol) extern char symbol __attribute__((weak, visibility("default")));
FLANG_SYMBOLS(X)
#undef X

static FlangRuntime runtime;
static Lock lock = LOCK(LOCK_FLANG_RUNTIME);
static bool is_found;

static _Noreturn void exit_without_runtime(void) {
  fail(ERROR_SETUP, "this entry point needs flang's runtime library: install flang 22, and link "
                    "with the flags from `cufrt config --libs`");
  exit_with_fatal_error(site_get_current());
}

void flang_runtime_find(const void *caller) {
  LOCKED(lock);
  Dl_info info;
  void *module =
      caller && dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  FlangRuntime found;
#define X(field, symbol)                                                                           \
  found.field = module ? dlsym(module, #symbol) : NULL;                                            \
  found.field = found.field ? found.field : (void *)&symbol;
  FLANG_SYMBOLS(X)
#undef X
  if (!found.registry)
    return;
  register_allocators(found.registry);
  if (is_found)
    return;
  /* A program that this library is preloaded into exports only what its own CUDA runtime calls. */
#define X(field, symbol) found.field = found.field ? found.field : (void *)exit_without_runtime;
  FLANG_SYMBOLS(X)
#undef X
  runtime = found;
  RELEASE(is_found, true);
}

const FlangRuntime *get_flang_runtime(void) {
  if (!ACQUIRE(is_found))
    flang_runtime_find(NULL);
  if (!ACQUIRE(is_found))
    exit_without_runtime();
  return &runtime;
}
