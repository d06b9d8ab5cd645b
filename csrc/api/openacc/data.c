#include "api/openacc/data.h"

#include "api/openacc/attachments.h"

Mapping *find_acc_mapping(ByteRange range) {
  return get_range_bytes(range)
             ? mapping_find_overlapping(TABLE_OPENACC, range.low, get_range_bytes(range))
             : NULL;
}

static unsigned *get_reference_count(Mapping *mapping, Lifetime lifetime) {
  return lifetime == STRUCTURED ? &mapping->structured_count : &mapping->dynamic_count;
}

static bool is_unused(const Mapping *mapping) {
  return mapping && !mapping->structured_count && !mapping->dynamic_count;
}

static _Noreturn void raise_not_present(const Clause *clause, const Mapping *partial, Site site) {
  mapping_raise_not_present(site, clause->name, clause->range.low, get_range_bytes(clause->range),
                            partial);
}

/* Returns the mapping of the data of `clause`, or NULL if none of it is present. Stops the program
 * if only a part is present. */
static Mapping *find_clause_mapping(const Clause *clause, Site site) {
  Mapping *mapping = find_acc_mapping(clause->range);
  if (mapping && !is_range_in_mapping(mapping, clause->range.low, get_range_bytes(clause->range)))
    raise_not_present(clause, mapping, site);
  return mapping;
}

/* Narrows `clause` to the mapped section: a region that names no section of an array uses the one
 * that is present. */
static void narrow_implicit_clause(Clause *clause) {
  if (clause->flags & CLAUSE_IS_COMPONENT && is_pointer_present(clause->pointer)) {
    clause->range = (ByteRange){0};
    return;
  }
  const Mapping *mapping = find_acc_mapping(clause->range);
  if (!mapping || is_range_in_mapping(mapping, clause->range.low, get_range_bytes(clause->range)))
    return;
  const Clause *explicit_clause = clause_find_explicit(clause->variable);
  ByteRange whole = clause->range, part = {mapping->host, mapping->host + mapping->bytes};
  if (explicit_clause && explicit_clause->has_reference)
    clause->range = explicit_clause->range;
  else if (part.low >= whole.low && part.high <= whole.high &&
           !find_acc_mapping((ByteRange){whole.low, part.low}) &&
           !find_acc_mapping((ByteRange){part.high, whole.high}))
    clause->range = part;
}

/* Clauses of one directive that overlap, as two sections of a matrix may, share one copy. */
static ByteRange merge_overlapping_clauses(ByteRange range, const Directive *directive) {
  for (size_t previous_bytes = 0; previous_bytes != get_range_bytes(range);) {
    previous_bytes = get_range_bytes(range);
    FOR_EACH_CLAUSE(other, directive) {
      if (other->is_new && other->range.low < range.high && range.low < other->range.high)
        range = (ByteRange){MIN(range.low, other->range.low), MAX(range.high, other->range.high)};
    }
  }
  return range;
}

static void create_mapping(const Clause *clause, const Directive *directive) {
  ByteRange range = merge_overlapping_clauses(clause->range, directive);
  Mapping initial = {.host = range.low,
                     .bytes = get_range_bytes(range),
                     .device = copy_allocate(get_range_bytes(range), directive->site),
                     .site = directive->site,
                     .table = TABLE_OPENACC};
  COPY_TEXT(initial.name, clause->name);
  mapping_add(&initial);
}

static void acquire_reference(Clause *clause, Lifetime lifetime, Site site) {
  Mapping *mapping = find_clause_mapping(clause, site);
  if (!mapping && get_range_bytes(clause->range) && !(clause->flags & CLAUSE_MAY_BE_ABSENT))
    raise_not_present(clause, NULL, site);
  if (!mapping)
    return;
  ++*get_reference_count(mapping, lifetime);
  clause->has_reference = true;
  if (clause->is_new && clause->flags & CLAUSE_COPIES_IN)
    copy_clause(clause, mapping, TO_DEVICE, site);
  else if (clause->is_new && clause->flags & CLAUSE_ZEROES)
    zero_clause(clause, mapping, site);
}

void data_enter(Directive *directive, Lifetime lifetime) {
  LOCKED(openacc_lock);
  FOR_EACH_CLAUSE(clause, directive) {
    if (clause->flags & CLAUSE_IS_IMPLICIT)
      narrow_implicit_clause(clause);
    clause->is_new = clause->flags & CLAUSE_CREATES && get_range_bytes(clause->range) &&
                     !find_clause_mapping(clause, directive->site);
  }
  FOR_EACH_CLAUSE(clause, directive) {
    if (clause->is_new && !find_acc_mapping(clause->range))
      create_mapping(clause, directive);
  }
  FOR_EACH_CLAUSE(clause, directive) {
    if (!(clause->flags & CLAUSE_ONLY_ATTACHES))
      acquire_reference(clause, lifetime, directive->site);
  }
  FOR_EACH_CLAUSE(clause, directive) {
    bool is_skipped = clause->flags & CLAUSE_IS_IMPLICIT && !clause->has_reference;
    clause->has_attached = !is_skipped && attach_pointer(clause, directive->site);
  }
}

static void release_reference(Clause *clause, Lifetime lifetime, Site site) {
  Mapping *mapping = find_clause_mapping(clause, site);
  unsigned *count = mapping ? get_reference_count(mapping, lifetime) : NULL;
  if (count && *count)
    *count = clause->flags & CLAUSE_FINALIZES ? 0 : *count - 1;
}

void data_delete(Mapping *mapping, Site site) {
  attachments_clear(mapping);
  copy_free(mapping->device, site);
  mapping_remove(mapping);
}

void data_exit(Directive *directive, Lifetime lifetime) {
  Site site = directive->site;
  LOCKED(openacc_lock);
  FOR_EACH_CLAUSE(clause, directive) {
    if (lifetime == DYNAMIC)
      clause->has_reference = !(clause->flags & CLAUSE_ONLY_ATTACHES);
    if (lifetime == DYNAMIC || clause->has_attached)
      detach_pointer(clause, site);
    if (clause->has_reference)
      release_reference(clause, lifetime, site);
  }
  FOR_EACH_CLAUSE(clause, directive) {
    const Mapping *mapping = clause->has_reference ? find_acc_mapping(clause->range) : NULL;
    if (clause->flags & CLAUSE_COPIES_OUT && is_unused(mapping))
      copy_clause(clause, mapping, TO_HOST, site);
  }
  FOR_EACH_CLAUSE(clause, directive) {
    Mapping *mapping = clause->has_reference ? find_acc_mapping(clause->range) : NULL;
    if (is_unused(mapping))
      data_delete(mapping, site);
  }
}

void data_update(const Directive *directive) {
  LOCKED(openacc_lock);
  FOR_EACH_CLAUSE(clause, directive) {
    const Mapping *mapping = find_clause_mapping(clause, directive->site);
    if (mapping)
      copy_clause(clause, mapping, clause->flags & CLAUSE_COPIES_IN ? TO_DEVICE : TO_HOST,
                  directive->site);
    else if (get_range_bytes(clause->range) && !(clause->flags & CLAUSE_MAY_BE_ABSENT))
      raise_not_present(clause, NULL, directive->site);
  }
}
