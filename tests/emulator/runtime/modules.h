/* The registered fat binaries, and the host symbols of their kernels and variables. A module is
 * loaded on first use, as with CUDA's lazy loading. */
#pragma once
#include "../prelude/image.h"
#include "calls.h"

typedef struct Module Module;
typedef enum { KERNEL_SYMBOL, VARIABLE_SYMBOL, MANAGED_SYMBOL, HOST_SYMBOL } SymbolKind;

typedef struct Symbol {
  struct Symbol *next;
  Module *module;
  SymbolKind kind;
  const void *host; /* the stub, the host's copy, or the pointer to a managed variable */
  char *name;
  /* After the module is loaded, `kernel` or `variable` is set if the PTX defines `name`. */
  const Kernel *kernel;
  const Variable *variable;
  size_t dynamic_shared_limit;
} Symbol;

struct Module {
  Module *next;
  char *ptx;
  Symbol *symbols;
  bool is_registration_complete;
  Image *image;
  cudaError_t load_error;
};

Module *modules_add(char *ptx);
/* Exits the process if `handle` is not that of a registered module. */
Module *modules_find(void **handle, const char *caller);
void modules_remove(Module *module);
bool is_registration_in_progress(void);

cudaError_t modules_load(Module *module);
/* Both functions load the symbol's module if necessary. */
cudaError_t modules_find_kernel(const void *stub, Symbol **symbol);
cudaError_t modules_find_variable(const void *host, Symbol **symbol);
/* Restores the initial values of every loaded module's variables and kernel attributes. */
void modules_reset(void);
