/* The layout of flang's descriptor, for the core, generated code and Python. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
  DESCRIPTOR_VERSION = 20240719,
  MAX_RANK = 15,
  ATTRIBUTE_POINTER = 1,
  ATTRIBUTE_ALLOCATABLE = 2,
  TYPE_INTEGER_8 = 10,
  TYPE_C_POINTER = 41,
  TYPE_DERIVED = 42,
  HAS_ADDENDUM = 1,
  ALLOCATOR_MASK = 14
};

typedef struct {
  int64_t lower, extent, stride;
} Dimension;

typedef struct Descriptor {
  char *base;
  size_t element_bytes;
  int32_t version;
  uint8_t rank;
  int8_t type;
  uint8_t attribute, extra;
  Dimension dimensions[];
} Descriptor;

/* The version is 0 in the kernel parameter for an absent argument. */
enum {
  DESCRIPTOR_VERSION_AT = offsetof(Descriptor, version),
  DESCRIPTOR_STRIDE_AT = offsetof(Descriptor, dimensions[0].stride)
};
