/* An OpenACC directive as it runs: its clauses, with the host data that each names.
 *
 * Compiled code begins a directive, adds its clauses, and then runs it as a whole, so the order of
 * the clauses changes nothing. A construct stays on its thread's stack until it is closed. */
#pragma once
#include "base/descriptor.h"
#include "interface/clauses.h"
#include "mapping/mappings.h"

typedef struct {
  DescriptorCopy section; /* the elements that it names */
  ByteRange range;        /* their span; empty if there is nothing to map */
  ByteRange variable;     /* the span of the whole variable */
  Descriptor *pointer;    /* the descriptor of an allocatable or a POINTER, or NULL */
  const char *name;
  int flags;
  bool has_reference, is_new, has_attached;
} Clause;

typedef struct Directive {
  struct Directive *outer;
  Site site;
  Clause *clauses;
  size_t clause_count;
  void **private_copies;
  size_t private_count;
} Directive;

#define FOR_EACH_CLAUSE(clause, directive)                                                         \
  for (Clause *clause = (directive)->clauses;                                                      \
       clause < (directive)->clauses + (directive)->clause_count; clause++)

/* Guards the counts and attachments of all mappings, and is held while a directive runs. */
extern Lock openacc_lock;

extern THREAD_LOCAL Directive *innermost_directive;

static inline size_t get_range_bytes(ByteRange range) { return (size_t)(range.high - range.low); }

/* `bounds` has the first and last subscript of each dimension, counted from 0, or is NULL. */
Clause clause_create(const Descriptor *data, const int64_t *bounds, int flags, const char *name);
Clause clause_create_for_bytes(void *start, size_t bytes, int flags, const char *name);

/* Returns the innermost explicit clause of this thread's open constructs that names `variable`, or
 * NULL. */
const Clause *clause_find_explicit(ByteRange variable);

/* True for device and managed memory, which needs no copy. */
bool is_on_device(const void *address);

/* Starts the device, and maps the declared module variables that are not yet mapped. */
void openacc_start(void);
