#include "checks/symbols.h"

#include "device/device.h"
#include "ledger/ledger.h"

#include <search.h>

typedef struct {
  const void *key;
  void *value;
} Entry;

static Lock lock = LOCK(LOCK_SYMBOLS);
static void *kernels_by_stub, *procedures_by_symbol, *variables_by_host, *variables_by_symbol;
static Variable **managed;
static size_t managed_count;

static int compare_addresses(const void *a, const void *b) {
  const void *left = ((const Entry *)a)->key, *right = ((const Entry *)b)->key;
  return (left > right) - (left < right);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const Entry *)a)->key, ((const Entry *)b)->key);
}

static void map_put(void **map, __compar_fn_t compare, const void *key, void *value) {
  Entry *entry = allocate_zeroed(sizeof *entry);
  *entry = (Entry){key, value};
  Entry **slot = tsearch(entry, map, compare);
  if (slot && *slot != entry) {
    (*slot)->value = value;
    free(entry);
  }
}

static void *map_get(void *const *map, __compar_fn_t compare, const void *key) {
  Entry **found = tfind(&(Entry){key, NULL}, map, compare);
  return found ? (*found)->value : NULL;
}

void cufrt_register_procedure(const void *stub, const Field *fields, const char *names,
                              int32_t root, int32_t shared_bytes, int32_t local_bytes) {
  Procedure *procedure = allocate_zeroed(sizeof *procedure);
  *procedure = (Procedure){.stub = stub, .fields = fields, .root = &fields[root], .names = names};
  procedure->own_requirements =
      (Requirements){(size_t)shared_bytes, (size_t)local_bytes, fields[root].flags & USES_HEAP};
  LOCKED(lock);
  map_put(&procedures_by_symbol, compare_names, names + fields[root].symbol, procedure);
  if (stub)
    map_put(&kernels_by_stub, compare_addresses, stub, procedure);
}

static void collect_uses(Procedure *kernel, Procedure *procedure, void **visited) {
  map_put(visited, compare_addresses, procedure, procedure);
  kernel->requirements.shared_bytes += procedure->own_requirements.shared_bytes;
  kernel->requirements.local_bytes += procedure->own_requirements.local_bytes;
  kernel->requirements.uses_heap |= procedure->own_requirements.uses_heap;
  for (int i = 0; i < procedure->root->children; i++) {
    const Field *field = &procedure->fields[procedure->root->first_child + i];
    const char *symbol = procedure->names + field->symbol;
    if (field->kind == FIELD_CALL) {
      Procedure *callee = map_get(&procedures_by_symbol, compare_names, symbol);
      if (callee && !map_get(visited, compare_addresses, callee))
        collect_uses(kernel, callee, visited);
    } else if (field->kind == FIELD_VARIABLE) {
      Variable *variable = map_get(&variables_by_symbol, compare_names, symbol);
      if (variable && field->flags & MAY_BE_CHANGED)
        STORE(variable->may_change_on_device, true);
      if (variable && !map_get(visited, compare_addresses, variable)) {
        map_put(visited, compare_addresses, variable, variable);
        APPEND(kernel->uses, kernel->use_count,
               (VariableUse){variable, procedure->fields, field, procedure->names});
      }
    }
  }
}

static void link_kernel(Procedure *kernel) {
  void *visited = NULL;
  collect_uses(kernel, kernel, &visited);
  tdestroy(visited, free);
  const Field *root = kernel->root;
  kernel->parameters = allocate_zeroed((size_t)root->count * sizeof(Field *));
  for (int i = 0; i < root->children; i++) {
    const Field *field = &kernel->fields[root->first_child + i];
    if (field->kind == FIELD_DATA || field->kind == FIELD_DESCRIPTOR)
      kernel->parameters[field->offset] = field;
  }
  kernel->is_linked = true;
}

const Procedure *symbols_find_kernel(const void *stub) {
  LOCKED(lock);
  Procedure *kernel = map_get(&kernels_by_stub, compare_addresses, stub);
  if (kernel && !kernel->is_linked)
    link_kernel(kernel);
  return kernel;
}

Specialization *symbols_add_specialization(const void *stub) {
  LOCKED(lock);
  Procedure *kernel = map_get(&kernels_by_stub, compare_addresses, stub);
  return kernel->specialization = allocate_zeroed(sizeof(Specialization));
}

void symbols_add_variable(void *host, const char *symbol, size_t bytes, void **address_slot) {
  Variable *variable = allocate_zeroed(sizeof *variable);
  *variable =
      (Variable){.symbol = symbol, .host = host, .bytes = bytes, .address_slot = address_slot};
  if (host)
    memcpy(&variable->synced, host, MIN(bytes, sizeof variable->synced));
  LOCKED(lock);
  if (address_slot)
    APPEND(managed, managed_count, variable);
  else
    map_put(&variables_by_host, compare_addresses, host, variable);
  map_put(&variables_by_symbol, compare_names, symbol, variable);
}

Variable *symbols_find_variable(const void *host) {
  LOCKED(lock);
  return map_get(&variables_by_host, compare_addresses, host);
}

void symbols_for_each_managed(void (*visit)(const void *address, size_t bytes)) {
  LOCKED(lock);
  for (size_t i = 0; i < managed_count; i++)
    if (*managed[i]->address_slot)
      visit(*managed[i]->address_slot, managed[i]->bytes);
}
