/* The kernels and module variables of a program. For each source file, generated code builds an
 * *image* with the cufrt_sim_ functions, and then registers it through CUDA's usual calls. */
#pragma once
#include "device/sim/api/calls.h"

/* A kernel or a module variable. */
typedef struct Symbol {
  struct Symbol *next; /* in its image */
  const char *name;
  const void *host_address; /* by which the program names it */
  size_t bytes;             /* of a kernel's static shared memory, or of a variable */
  /* For a kernel: */
  KernelCode code;
  size_t max_dynamic_shared_bytes;
  /* For a variable: */
  void **device_address_slot; /* where device code finds its address */
  void **host_address_slot;   /* where host code finds the address of a managed one */
  const void *initial_value;
} Symbol;

/* Returns a new, empty image. */
EXPORT void *cufrt_sim_image(void);

/* Stops the program if this CPU lacks AVX2. Images that were compiled for it call this. */
EXPORT void cufrt_sim_require_avx2(void);

EXPORT void cufrt_sim_define_kernel(void *image, const char *name, KernelEntry *entry,
                                    KernelEntry *checked_entry, const KernelFacts *facts);
EXPORT void cufrt_sim_define_variable(void *image, const char *name, void **address_slot,
                                      const void *initial_value);

/* Adds a file's `count` accesses to the AccessTable, and sets `*first_index` to that of the first.
 */
EXPORT void cufrt_sim_define_accesses(int32_t *first_index, const char *text, int32_t count);

/* Reserves `bytes` in each block's shared area for a file's static shared variables, and sets
 * `*offset` to their start. */
EXPORT void cufrt_sim_reserve_shared(int64_t *offset, int64_t bytes);

/* Returns the symbol that is registered for `host_address`, or NULL. */
Symbol *find_symbol(SimDevice *device, const void *host_address);

/* Allocates and initializes the module variables again, after a reset has freed them. */
void recreate_variables(SimDevice *device);
