#include "mapping/sections.h"

#include <search.h>

typedef struct {
  const char *base;
  const char *host, *device; /* of the mapping */
} Section;

static Lock lock = LOCK(LOCK_OPENACC);
static void *sections;

static int compare_bases(const void *left, const void *right) {
  const Section *a = left, *b = right;
  return (a->base > b->base) - (a->base < b->base);
}

char *section_translate_base(const Mapping *mapping, const char *array) {
  char *base = mapping_translate(mapping, array);
  Section section = {base, mapping->host, mapping->device};
  LOCKED(lock);
  Section **node = tsearch(&section, &sections, compare_bases);
  if (*node == &section)
    *node = allocate_zeroed(sizeof section);
  **node = section;
  return base;
}

bool is_section_base(const void *address) {
  if (LIKELY(!LOAD(sections)) || address == NO_DEVICE_COPY)
    return address == NO_DEVICE_COPY;
  LOCKED(lock);
  Section **found = tfind(&(Section){.base = address}, &sections, compare_bases);
  const Mapping *mapping =
      found ? mapping_find_overlapping(TABLE_OPENACC, (*found)->host, 1) : NULL;
  return mapping && mapping->device == (*found)->device;
}
