#include "api/arrays/element_types.h"

#include "device/cuda_table.h"

/* Indexed by flang's type code. */
static const struct {
  uint8_t category, part_bytes;
} intrinsic_types[] = {
    [7] = {ELEMENT_INTEGER, 1},    [8] = {ELEMENT_INTEGER, 2},    [9] = {ELEMENT_INTEGER, 4},
    [10] = {ELEMENT_INTEGER, 8},   [39] = {ELEMENT_LOGICAL, 1},   [13] = {ELEMENT_LOGICAL, 2},
    [14] = {ELEMENT_LOGICAL, 4},   [15] = {ELEMENT_LOGICAL, 8},   [27] = {ELEMENT_REAL, 4},
    [28] = {ELEMENT_REAL, 8},      [29] = {ELEMENT_REAL, 16},     [34] = {ELEMENT_COMPLEX, 4},
    [35] = {ELEMENT_COMPLEX, 8},   [36] = {ELEMENT_COMPLEX, 16},  [40] = {ELEMENT_CHARACTER, 1},
    [43] = {ELEMENT_CHARACTER, 2}, [44] = {ELEMENT_CHARACTER, 4},
};

ElementType get_element_type(const Descriptor *array) {
  if ((size_t)array->type >= LENGTH(intrinsic_types))
    return (ElementType){ELEMENT_OPAQUE, 0, array->element_bytes};
  return (ElementType){intrinsic_types[array->type].category,
                       intrinsic_types[array->type].part_bytes, array->element_bytes};
}

static bool is_number_or_logical(const Descriptor *array) {
  uint32_t category = get_element_type(array).category;
  return category != ELEMENT_OPAQUE && category != ELEMENT_CHARACTER;
}

bool needs_conversion(const Descriptor *to, const Descriptor *from) {
  return to->element_bytes != from->element_bytes ||
         (to->type != from->type && is_number_or_logical(to) && is_number_or_logical(from));
}

int check_conversion(const Descriptor *to, const Descriptor *from) {
  bool are_strings = to->type == from->type && get_element_type(to).category == ELEMENT_CHARACTER;
  if (!needs_conversion(to, from) || are_strings ||
      (is_number_or_logical(to) && is_number_or_logical(from)))
    return 0;
  return fail(CU_INVALID_VALUE,
              "an assignment between host and device cannot convert these elements of %zu bytes "
              "to %zu",
              from->element_bytes, to->element_bytes);
}

bool is_host_only_type(const Descriptor *array) {
  return get_element_type(array).part_bytes > sizeof(double);
}
