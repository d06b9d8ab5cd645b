/* flang's run-time records of derived types, as its module __fortran_type_info lays them out. */
#pragma once
#include "base/descriptor.h"

/* Storage for a descriptor of this rank, with an addendum or without. */
#define DESCRIPTOR_OF(rank, has_addendum)                                                          \
  union {                                                                                          \
    Descriptor descriptor;                                                                         \
    char storage[24 + 24 * (rank) + 16 * (has_addendum)];                                          \
  }

typedef struct {
  DESCRIPTOR_OF(1, true) bindings;
  DESCRIPTOR_OF(0, false) name;
  uint64_t bytes;
  DESCRIPTOR_OF(0, true) uninstantiated;
  DESCRIPTOR_OF(1, false) kind_parameters, length_parameters;
  DESCRIPTOR_OF(1, true) components;
} DerivedType;

typedef struct {
  uint8_t genre;
  int64_t value;
} TypeValue;

enum { COMPONENT_DATA = 1, COMPONENT_ALLOCATABLE = 3, COMPONENT_DEVICE_ALLOCATABLE = 6 };

typedef struct {
  DESCRIPTOR_OF(0, false) name;
  uint8_t genre, category, kind, rank;
  uint64_t offset;
  TypeValue character_length;
  DESCRIPTOR_OF(0, true) derived;
  DESCRIPTOR_OF(1, true) length_values;
  DESCRIPTOR_OF(2, true) bounds; /* a lower and an upper TypeValue for each dimension */
} Component;

/* Returns the derived type of `d`, or NULL for an intrinsic type. */
static inline const DerivedType *get_derived_type(const Descriptor *d) {
  const DerivedType *type = NULL;
  if (d->extra & HAS_ADDENDUM)
    memcpy(&type, d->dimensions + d->rank, sizeof type);
  return type;
}
