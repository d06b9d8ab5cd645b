/* The kernel that gathers or scatters a section with vector subscripts. */
#include "device/array_kernels/elements.h"

/* The address of the section's element with this number; NULL if a subscript is out of bounds. */
INLINE char *find_element(const SubscriptArguments *arguments, uint64_t number) {
  char *element = arguments->section;
#pragma GCC unroll 1
  for (int32_t i = 0; i < arguments->rank; i++) {
    const SubscriptedDimension *dimension = &arguments->dimensions[i];
    uint64_t quotient = divide(number, dimension->divisor);
    uint64_t index = number - quotient * dimension->extent;
    number = quotient;
    if (dimension->vector) {
      const char *entry = dimension->vector + index * dimension->subscript_bytes;
      int64_t subscript = load_integer(entry, dimension->subscript_bytes);
      NOTE_ACCESS(entry, dimension->subscript_bytes, 0, 1, false);
      index = (uint64_t)subscript - (uint64_t)dimension->lower_bound;
      if (index >= dimension->array_extent) {
        arguments->error->subscript = subscript;
        arguments->error->dimension = i + 1;
        return NULL;
      }
    }
    element += (int64_t)index * dimension->stride;
  }
  return element;
}

KERNEL(copy_subscripted, SubscriptArguments) {
  const uint32_t unit_bytes = ARGUMENTS->unit_bytes;
  FOR_EACH_ITEM(number, ARGUMENTS->element_count) {
    char *element = find_element(ARGUMENTS, number);
    if (!element)
      continue;
    char *packed = ARGUMENTS->packed + (int64_t)number * ARGUMENTS->packed_stride;
    char *to = ARGUMENTS->is_scatter ? element : packed;
    const char *from = ARGUMENTS->is_scatter ? packed : element;
#pragma GCC unroll 1
    for (uint64_t offset = 0; offset < ARGUMENTS->element_bytes; offset += unit_bytes)
      store_integer(to + offset, unit_bytes, load_integer(from + offset, unit_bytes));
    NOTE_ACCESS(from, ARGUMENTS->element_bytes, 0, 1, false);
    NOTE_ACCESS(to, ARGUMENTS->element_bytes, 0, 1, true);
  }
}
