#include "mapping/search.h"

/* Each step finds the overlap nearest the tree's root, so the recursion is no deeper than the
 * tree. */
static Mapping *search_range(int table, uintptr_t low, uintptr_t high, MappingPredicate *is_match,
                             const void *context) {
  Mapping *mapping = low < high ? mapping_find_overlapping(table, (void *)low, high - low) : NULL;
  if (!mapping || is_match(mapping, context))
    return mapping;
  uintptr_t start = (uintptr_t)mapping->host;
  Mapping *below = search_range(table, low, start, is_match, context);
  return below ? below : search_range(table, start + mapping->bytes, high, is_match, context);
}

Mapping *mapping_search(int table, MappingPredicate *is_match, const void *context) {
  return search_range(table, 1, INTPTR_MAX, is_match, context);
}
