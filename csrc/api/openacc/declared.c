/* The variables of DECLARE directives: those of modules, and data that is mapped at its
 * ALLOCATE. */
#include "api/openacc/data.h"
#include "device/device.h"
#include "mapping/directives.h"

#include <search.h>

typedef struct {
  void *host, *initial_value;
  size_t bytes;
  const void *address_symbol;
  const char *name, *file;
  int line;
} ModuleVariable;

static ModuleVariable *pending;
static size_t pending_count;
static void *allocations; /* the clause that mapped the data of each declared descriptor */

/* Runs before `main`, when CUDA must not start yet. Device procedures find the copy through
 * `address_symbol`, a device variable, unless that is NULL. */
EXPORT void cufrt_acc_declare(void *host, size_t bytes, int32_t flags, const void *address_symbol,
                              const char *name, const char *file, int line) {
  void *initial_value =
      flags & CLAUSE_COPIES_IN ? memcpy(allocate_zeroed(bytes), host, bytes) : NULL;
  LOCKED(openacc_lock);
  APPEND(pending, pending_count,
         (ModuleVariable){host, initial_value, bytes, address_symbol, name, file, line});
}

static void map_module_variable(const ModuleVariable *variable) {
  Site site = site_intern(variable->file, variable->line);
  Clause clause =
      clause_create_for_bytes(variable->host, variable->bytes, CLAUSE_CREATES, variable->name);
  directive_record_execution(site, MODEL_OPENACC);
  data_enter(&(Directive){.site = site, .clauses = &clause, .clause_count = 1}, STRUCTURED);
  if (!clause.has_reference)
    return;
  void *device = mapping_translate(find_acc_mapping(clause.range), variable->host), *address;
  if (variable->initial_value)
    copy_bytes(device, variable->initial_value, variable->bytes, TO_DEVICE, site);
  free(variable->initial_value);
  PRESERVE_LAST_ERROR;
  if (variable->address_symbol &&
      (check_cuda_call(cuda.GetSymbolAddress(&address, variable->address_symbol),
                       "cudaGetSymbolAddress") ||
       device_copy(address, &device, sizeof device)))
    exit_with_fatal_error(site);
}

void openacc_start(void) {
  device_require();
  LOCKED(openacc_lock);
  for (size_t i = 0; i < pending_count; i++)
    map_module_variable(&pending[i]);
  free(pending);
  pending = NULL;
  pending_count = 0;
}

static int compare_pointers(const void *left, const void *right) {
  const Descriptor *a = ((const Clause *)left)->pointer, *b = ((const Clause *)right)->pointer;
  return (a > b) - (a < b);
}

static Clause *find_allocation_clause(Descriptor *pointer) {
  Clause **found = tfind(&(Clause){.pointer = pointer}, &allocations, compare_pointers);
  return found ? *found : NULL;
}

static void remove_clause(Clause *clause) {
  tdelete(clause, &allocations, compare_pointers);
  free(clause);
}

/* Unmaps the data of `pointer`. Called before a DEALLOCATE, and at the end of the variable's
 * scope. */
EXPORT void cufrt_acc_unmap_declared(Descriptor *pointer, const char *file, int line) {
  LOCKED(openacc_lock);
  Clause *clause = find_allocation_clause(pointer);
  if (!clause)
    return;
  Directive directive = {.site = site_intern(file, line), .clauses = clause, .clause_count = 1};
  directive_record_execution(directive.site, MODEL_OPENACC);
  data_exit(&directive, STRUCTURED);
  remove_clause(clause);
}

/* Updates the device copy of `pointer` after a DEALLOCATE, so that device procedures see it as
 * deallocated. */
EXPORT void cufrt_acc_update_deallocated(Descriptor *pointer, const char *file, int line) {
  LOCKED(openacc_lock);
  const Mapping *parent = mapping_find_overlapping(TABLE_OPENACC, pointer, 1);
  if (parent && !pointer->base)
    copy_bytes(mapping_translate(parent, pointer), pointer, descriptor_get_bytes(pointer),
               TO_DEVICE, site_intern(file, line));
}

/* Maps the data of `pointer`. Called after each statement that may have allocated the variable, and
 * at the start of its scope. */
EXPORT void cufrt_acc_map_declared(Descriptor *pointer, const char *name, const char *file,
                                   int line) {
  openacc_start();
  LOCKED(openacc_lock);
  Clause clause = clause_create(pointer, NULL, CLAUSE_CREATES, name),
         *last = find_allocation_clause(pointer);
  clause.pointer = pointer;
  if (last && !memcmp(&last->variable, &clause.variable, sizeof clause.variable))
    return;
  if (last && pointer->attribute == ATTRIBUTE_POINTER)
    remove_clause(last); /* another pointer may still point to that data */
  else if (last)
    cufrt_acc_unmap_declared(pointer, file, line);
  Directive directive = {.site = site_intern(file, line), .clauses = &clause, .clause_count = 1};
  directive_record_execution(directive.site, MODEL_OPENACC);
  data_enter(&directive, STRUCTURED);
  tsearch(memcpy(allocate_zeroed(sizeof clause), &clause, sizeof clause), &allocations,
          compare_pointers);
}
