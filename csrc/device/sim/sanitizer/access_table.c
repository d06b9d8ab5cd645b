#include "device/sim/sanitizer/access_table.h"

enum { COLUMN_VARIABLE, COLUMN_LINE, COLUMN_FILE, COLUMN_COUNT };

typedef struct UnitAccesses {
  const char *text;
  int first_index, count;
  char **columns; /* `text`, split when a report first needs it */
} UnitAccesses;

int add_accesses(AccessTable *table, const char *text, int count) {
  int first_index = table->access_count;
  table->access_count += count;
  APPEND(table->units, table->unit_count, (UnitAccesses){text, first_index, count, NULL});
  return first_index;
}

static char **get_columns(AccessTable *table, int access_index) {
  UnitAccesses *unit = table->units;
  while (access_index >= unit->first_index + unit->count)
    unit++;
  if (!unit->columns) {
    unit->columns = allocate_zeroed((size_t)unit->count * COLUMN_COUNT * sizeof *unit->columns);
    char *rest = strdup(unit->text);
    for (int i = 0; i < unit->count * COLUMN_COUNT; i++)
      unit->columns[i] = strsep(&rest, i % COLUMN_COUNT == COLUMN_FILE ? "\n" : "\t");
  }
  return unit->columns + (access_index - unit->first_index) * COLUMN_COUNT;
}

const char *get_access_variable(AccessTable *table, int access_index) {
  return get_columns(table, access_index)[COLUMN_VARIABLE];
}

Site get_access_site(AccessTable *table, int access_index) {
  char **columns = get_columns(table, access_index);
  return site_intern(columns[COLUMN_FILE], atoi(columns[COLUMN_LINE]));
}

Site get_writer_site(AccessTable *table, uint16_t writer) {
  bool is_unique = writer < table->access_count && table->access_count <= UINT16_MAX;
  return is_unique ? get_access_site(table, writer) : SITE_UNKNOWN;
}
