/* Searches a whole table of mappings with a predicate. */
#pragma once
#include "mapping/mappings.h"

typedef bool MappingPredicate(const Mapping *mapping, const void *context);

/* Returns a mapping of `table` for which `is_match` is true, or NULL if there is none. */
Mapping *mapping_search(int table, MappingPredicate *is_match, const void *context);
