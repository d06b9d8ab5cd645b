/* See modules.h. */
#include "modules.h"

#include "hardware.h"
#include "images.h"
#include "translation.h"

static Module *modules;

Module *modules_add(char *ptx) {
  Module *module = allocate_zeroed(sizeof *module);
  module->ptx = ptx;
  module->next = modules;
  return modules = module;
}

Module *modules_find(void **handle, const char *caller) {
  for (Module *module = modules; module; module = module->next)
    if ((void **)module == handle)
      return module;
  exit_with_error("%s was given a handle that is not registered", caller);
}

/* The code and variables of `module` are not freed, since queued commands may still use them. */
void modules_remove(Module *module) {
  Module **link = &modules;
  while (*link != module)
    link = &(*link)->next;
  *link = module->next;
}

bool is_registration_in_progress(void) {
  for (const Module *module = modules; module; module = module->next)
    if (!module->is_registration_complete)
      return true;
  return false;
}

static cudaError_t bind_symbol(Symbol *symbol) {
  const Image *image = symbol->module->image;
  if (symbol->kind == HOST_SYMBOL) {
    log_error("%s is in the host's pageable memory, which this device cannot access", symbol->name);
    return cudaErrorNotSupported;
  }
  if (symbol->kind == KERNEL_SYMBOL) {
    symbol->kernel = image_find_kernel(image, symbol->name);
    if (symbol->kernel)
      symbol->dynamic_shared_limit = MAX_SHARED_BYTES - count_static_shared_bytes(symbol->kernel);
    return cudaSuccess;
  }
  symbol->variable = image_find_variable(image, symbol->name);
  if (symbol->kind == MANAGED_SYMBOL) {
    if (!symbol->variable || !symbol->variable->is_managed) {
      log_error("%s is registered as managed, but the PTX has no such variable", symbol->name);
      return cudaErrorSymbolNotFound;
    }
    *(uint64_t *)symbol->host = symbol->variable->address;
  }
  return cudaSuccess;
}

static cudaError_t initialize_module(Module *module) {
  image_initialize_variables(module->image);
  for (Symbol *symbol = module->symbols; symbol; symbol = symbol->next)
    RETURN_ON_ERROR(bind_symbol(symbol));
  return cudaSuccess;
}

static cudaError_t load_module(Module *module) {
  REQUIRE(module->ptx, cudaErrorNoKernelImageForDevice);
  module->image = translate_ptx(module->ptx);
  RETURN_ON_ERROR(image_install(module->image));
  return initialize_module(module);
}

cudaError_t modules_load(Module *module) {
  if (!module->image && !module->load_error)
    module->load_error = load_module(module);
  return module->load_error;
}

void modules_reset(void) {
  for (Module *module = modules; module; module = module->next)
    if (module->image && !module->load_error)
      initialize_module(module);
}

/* Finds a symbol by its `host` address, or a managed variable also by its own address. */
static Symbol *find_symbol(const void *host) {
  for (Module *module = modules; module; module = module->next)
    for (Symbol *symbol = module->symbols; symbol; symbol = symbol->next)
      if (symbol->host == host ||
          (host && symbol->kind == MANAGED_SYMBOL && *(void *const *)symbol->host == host))
        return symbol;
  return NULL;
}

static cudaError_t load_symbol(Symbol *symbol) {
  RETURN_ON_ERROR(modules_load(symbol->module));
  if (symbol->kernel || symbol->variable)
    return cudaSuccess;
  log_error("%s is registered, but the PTX does not define it", symbol->name);
  return set_last_error(cudaErrorSymbolNotFound);
}

cudaError_t modules_find_kernel(const void *stub, Symbol **symbol) {
  *symbol = find_symbol(stub);
  REQUIRE(*symbol && (*symbol)->kind == KERNEL_SYMBOL, cudaErrorInvalidDeviceFunction);
  return load_symbol(*symbol);
}

cudaError_t modules_find_variable(const void *host, Symbol **symbol) {
  *symbol = find_symbol(host);
  REQUIRE(*symbol && (*symbol)->kind != KERNEL_SYMBOL, cudaErrorInvalidSymbol);
  return load_symbol(*symbol);
}
