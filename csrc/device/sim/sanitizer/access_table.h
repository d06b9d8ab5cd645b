/* The variable and source location of each memory access in checked device code. Generated code
 * names an access by its index in this table. */
#pragma once
#include "ledger/sites.h"

typedef struct {
  struct UnitAccesses *units;
  size_t unit_count;
  int access_count;
} AccessTable;

/* Adds the `count` accesses of one source file, and returns the index of the first. `text` has a
 * line for each: its variable, line and file, separated by tabs. */
int add_accesses(AccessTable *table, const char *text, int count);

const char *get_access_variable(AccessTable *table, int access_index);
Site get_access_site(AccessTable *table, int access_index);

/* Returns the site of the access whose index has `writer` as its low 16 bits, or SITE_UNKNOWN if
 * the table is so large that several may have. */
Site get_writer_site(AccessTable *table, uint16_t writer);
