/* The kernels, device procedures and module variables that a program has registered. */
#pragma once
#include "base/descriptor.h"
#include "interface/program.h"

typedef struct {
  const char *symbol;
  void *host;
  size_t bytes;
  void **address_slot;       /* holds a managed variable's address; otherwise NULL */
  DescriptorCopy synced;     /* the value last written to a descriptor's device copy */
  void *synced_address;      /* of the device copy that holds `synced`, or NULL */
  bool may_change_on_device; /* a kernel can allocate or associate the descriptor */
  struct DeviceVariable *device_copies;
} Variable;

typedef struct {
  Variable *variable;
  const Field *fields, *field;
  const char *names;
} VariableUse;

typedef struct {
  size_t shared_bytes, local_bytes;
  bool uses_heap;
} Requirements;

/* A kernel's specialized version. The address of this record is its stub. */
typedef struct {
  int max_threads; /* in a block; 0 until CUDA has been queried */
} Specialization;

typedef struct {
  const void *stub;
  Specialization *specialization; /* NULL if it has none */
  const Field *fields, *root;
  const char *names;
  Requirements own_requirements;
  /* The remaining fields are set at a kernel's first launch, when every unit has registered. */
  bool is_linked;
  const Field **parameters;  /* an entry is NULL for a plain value */
  Requirements requirements; /* this and `uses` include those of the callees */
  VariableUse *uses;
  size_t use_count;
} Procedure;

/* Returns the kernel at `stub`, or NULL if cufrt did not compile it. */
const Procedure *symbols_find_kernel(const void *stub);

/* Adds a specialized version to the registered kernel at `stub`, and returns it. */
Specialization *symbols_add_specialization(const void *stub);

void symbols_add_variable(void *host, const char *symbol, size_t bytes, void **address_slot);
Variable *symbols_find_variable(const void *host);
void symbols_for_each_managed(void (*visit)(const void *address, size_t bytes));
