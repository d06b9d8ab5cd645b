/* See rows.h. */
#include "rows.h"

#include "../device/global_memory.h"

MemoryKind rows_get_kind(Rows rows) {
  const Range *range = global_find(rows.address, 1);
  return range ? range->kind : 0;
}

unsigned char *rows_get_data(Rows rows) {
  if (!rows_get_kind(rows))
    return is_reserved_global_address(rows.address) ? NULL : (unsigned char *)rows.address;
  const Range *range = global_find(rows.address, (rows.height - 1) * rows.pitch + rows.width);
  /* Host calls cannot access memory from a kernel's `malloc`. */
  return range && !(range->kind & FROM_DEVICE_HEAP) ? range_get_data(range, rows.address) : NULL;
}
