/* The calls that a compiler's constructor makes. They must come in nvcc's order: the fat binary,
 * then its functions and variables, then the end. NVIDIA declares them only for C++. */
#include "fat_binary.h"
#include "modules.h"

#include <string.h>

#define UNUSED __attribute__((unused))

static Module *find_open_module(void **handle, const char *caller) {
  Module *module = modules_find(handle, caller);
  if (module->is_registration_complete)
    exit_with_error("%s comes after __cudaRegisterFatBinaryEnd", caller);
  return module;
}

static void add_symbol(Module *module, SymbolKind kind, const void *host, const char *name) {
  Symbol *symbol = allocate_zeroed(sizeof *symbol);
  *symbol = (Symbol){
      .next = module->symbols, .module = module, .kind = kind, .host = host, .name = strdup(name)};
  module->symbols = symbol;
}

void **__cudaRegisterFatBinary(void *wrapper) {
  LOCKED;
  return (void **)modules_add(extract_fat_binary_ptx(wrapper));
}

void __cudaRegisterFunction(void **handle, const char *stub, UNUSED char *function,
                            const char *name, UNUSED int thread_limit, UNUSED uint3 *thread,
                            UNUSED uint3 *block, UNUSED dim3 *block_shape, UNUSED dim3 *grid_shape,
                            UNUSED int *warp_size) {
  LOCKED;
  add_symbol(find_open_module(handle, __func__), KERNEL_SYMBOL, stub, name);
}

void __cudaRegisterVar(void **handle, char *host, UNUSED char *address, const char *name,
                       UNUSED int external, UNUSED size_t bytes, UNUSED int constant,
                       UNUSED int global) {
  LOCKED;
  add_symbol(find_open_module(handle, __func__), VARIABLE_SYMBOL, host, name);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, UNUSED char *address, const char *name,
                              UNUSED int external, UNUSED size_t bytes, UNUSED int constant,
                              UNUSED int global) {
  LOCKED;
  add_symbol(find_open_module(handle, __func__), MANAGED_SYMBOL, pointer, name);
}

void __cudaRegisterHostVar(void **handle, const char *name, char *host, UNUSED size_t bytes) {
  LOCKED;
  add_symbol(find_open_module(handle, __func__), HOST_SYMBOL, host, name);
}

void __cudaRegisterFatBinaryEnd(void **handle) {
  LOCKED;
  find_open_module(handle, __func__)->is_registration_complete = true;
}

/* Loads the module, which sets the pointers to its managed variables. Returns true on success. */
char __cudaInitModule(void **handle) {
  STARTS_RUNTIME;
  return !sticky_error && !modules_load(modules_find(handle, __func__));
}

void __cudaUnregisterFatBinary(void **handle) {
  LOCKED;
  modules_remove(modules_find(handle, __func__));
}
