/* The entry points that generated code calls for the data directives. */
#include "api/openacc/data.h"
#include "device/device.h"
#include "mapping/directives.h"

Lock openacc_lock = RECURSIVE_LOCK(LOCK_OPENACC);
THREAD_LOCAL Directive *innermost_directive;

bool is_on_device(const void *address) { return device_query_space(address) >= CUFRT_DEVICE; }

static void narrow_section(Descriptor *section, const int64_t *bounds) {
  for (int i = 0; i < section->rank; i++) {
    Dimension *dimension = &section->dimensions[i];
    section->base += bounds[2 * i] * dimension->stride;
    dimension->extent = MAX(bounds[2 * i + 1] - bounds[2 * i] + 1, 0);
  }
}

Clause clause_create(const Descriptor *data, const int64_t *bounds, int flags, const char *name) {
  Clause clause = {.flags = flags, .name = name};
  if (!data || !data->base)
    return clause;
  Descriptor *section = memcpy(&clause.section, data, descriptor_get_bytes(data));
  section->extra = 0; /* without its type, an object's bytes are copied as they are */
  clause.variable = descriptor_get_span(data);
  if (bounds)
    narrow_section(section, bounds);
  if (!(flags & CLAUSE_IS_DEVICE_POINTER) && !is_on_device(data->base))
    clause.range = descriptor_get_span(section);
  if (section->rank && section->dimensions[section->rank - 1].extent < 0)
    clause.flags &= ~CLAUSE_CREATES; /* the size of an assumed-size array is unknown */
  return clause;
}

Clause clause_create_for_bytes(void *start, size_t bytes, int flags, const char *name) {
  DescriptorCopy vector = descriptor_make_vector(start, bytes, &(Descriptor){.element_bytes = 1});
  return clause_create(&vector.descriptor, NULL, flags, name);
}

const Clause *clause_find_explicit(ByteRange variable) {
  for (const Directive *directive = innermost_directive; directive; directive = directive->outer)
    FOR_EACH_CLAUSE(clause, directive) {
      if (!(clause->flags & CLAUSE_IS_IMPLICIT) && clause->variable.low == variable.low &&
          clause->variable.high == variable.high)
        return clause;
    }
  return NULL;
}

EXPORT void cufrt_acc_begin(const char *file, int line) {
  openacc_start();
  Directive *directive = allocate_zeroed(sizeof *directive);
  *directive = (Directive){.outer = innermost_directive, .site = site_intern(file, line)};
  directive_record_execution(directive->site, MODEL_OPENACC);
  innermost_directive = directive;
}

/* Adds a clause to the innermost directive. An allocatable or a POINTER is passed as `pointer`, and
 * any other variable as `value`. */
EXPORT void cufrt_acc_add_clause(const Descriptor *value, Descriptor *pointer,
                                 const int64_t *bounds, int32_t flags, const char *name) {
  Clause clause = clause_create(pointer ? pointer : value, bounds, flags, name);
  clause.pointer = pointer;
  APPEND(innermost_directive->clauses, innermost_directive->clause_count, clause);
}

static void finish_directive(void) {
  Directive *finished = innermost_directive;
  innermost_directive = finished->outer;
  for (size_t i = 0; i < finished->private_count; i++)
    if (is_on_device(finished->private_copies[i]))
      copy_free(finished->private_copies[i], finished->site);
    else
      free(finished->private_copies[i]);
  free(finished->private_copies);
  free(finished->clauses);
  free(finished);
}

EXPORT void cufrt_acc_open(void) { data_enter(innermost_directive, STRUCTURED); }

EXPORT void cufrt_acc_close(void) {
  data_exit(innermost_directive, STRUCTURED);
  finish_directive();
}

EXPORT void cufrt_acc_enter_data(void) {
  data_enter(innermost_directive, DYNAMIC);
  finish_directive();
}

EXPORT void cufrt_acc_exit_data(void) {
  data_exit(innermost_directive, DYNAMIC);
  finish_directive();
}

EXPORT void cufrt_acc_update(void) {
  data_update(innermost_directive);
  finish_directive();
}
