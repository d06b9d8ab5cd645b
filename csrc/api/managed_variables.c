#include "api/managed_variables.h"

#include "checks/symbols.h"
#include "device/device.h"
#include "include/cufrt_abi.h"

typedef struct {
  void **module;
  void **address_slot; /* from which the program reads the variable's address */
  void *address;       /* which CUDA sets whenever it loads the module */
  const void *initial; /* the host's initial value: only it has the addresses of type information */
  size_t bytes;
} ManagedVariable;

static Lock lock = LOCK(LOCK_MANAGED_VARIABLES);
static ManagedVariable **variables;
static size_t variable_count;
static bool has_missing_addresses;

void cufrt_register_managed(void **module, void **address_slot, char *name, int64_t bytes,
                            const void *initial) {
  LOCKED(lock);
  ManagedVariable *variable = allocate_zeroed(sizeof *variable);
  *variable = (ManagedVariable){module, address_slot, NULL, initial, (size_t)bytes};
  APPEND(variables, variable_count, variable);
  RELEASE(has_missing_addresses, true);
  cuda.RegisterManagedVar(module, &variable->address, name, name, 0, variable->bytes, 0, 0);
  symbols_add_variable(NULL, name, variable->bytes, address_slot);
}

void cufrt_initialize_modules(void) {
  if (LIKELY(!ACQUIRE(has_missing_addresses)))
    return;
  LOCKED(lock);
  for (size_t i = 0; i < variable_count; i++) {
    ManagedVariable *variable = variables[i];
    if (*variable->address_slot)
      continue;
    CUF(InitModule)(variable->module);
    if (variable->initial && device_copy(variable->address, variable->initial, variable->bytes))
      exit_with_fatal_error(site_get_current());
    RELEASE(*variable->address_slot, variable->address);
  }
  RELEASE(has_missing_addresses, false);
}

void managed_variables_invalidate(void) {
  LOCKED(lock);
  /* The simulated device fills the address slots itself, since its kernels read them too. */
  for (size_t i = 0; i < variable_count && !backend->is_simulated; i++)
    *variables[i]->address_slot = NULL;
  RELEASE(has_missing_addresses, true);
}
