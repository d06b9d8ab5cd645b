/* One side of a copy or a fill: rows of bytes, a pitch apart. A plain copy has one row. */
#pragma once
#include "../device/ranges.h"

typedef struct {
  uint64_t address;
  size_t pitch, width, height;
} Rows;

/* Returns the memory kind of `rows`, or 0 for pageable or freed memory. */
MemoryKind rows_get_kind(Rows rows);
/* Returns the host address of the first row, or NULL if `rows` is out of bounds or freed. */
unsigned char *rows_get_data(Rows rows);
