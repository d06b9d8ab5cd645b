/* How the `cudafor` and `cufrt` Fortran modules pass arguments. Counts are in elements, except with
 * C_PTR and C_DEVPTR, where they are in bytes. An absent optional argument is NULL. */
#pragma once
#include "api/cuda/cuda_exports.h"
#include "api/flang/flang_runtime.h"
#include "api/flang/type_info.h"

#define FOR(name) cufrt_for_##name##_
typedef const Descriptor *AnyArgument;

static inline int64_t get_integer(AnyArgument value) {
  return !value                      ? 0
         : value->element_bytes == 8 ? *(int64_t *)value->base
         : value->element_bytes == 4 ? *(int32_t *)value->base
         : value->element_bytes == 2 ? *(int16_t *)value->base
                                     : *(int8_t *)value->base;
}

static inline CuStream get_stream(AnyArgument stream) {
  return stream ? (CuStream)get_integer(stream) : default_stream;
}

static inline bool is_c_pointer(AnyArgument value) {
  static const char prefix[] = "__builtin_c_";
  const DerivedType *type = value->type == TYPE_DERIVED ? get_derived_type(value) : NULL;
  if (value->rank || !type)
    return value->type == TYPE_C_POINTER;
  AnyArgument name = &type->name.descriptor;
  return name->element_bytes >= sizeof prefix && !memcmp(name->base, prefix, sizeof prefix - 1);
}

static inline void *get_address(AnyArgument value) {
  return is_c_pointer(value) ? *(void **)value->base : value->base;
}

static inline size_t get_byte_count(AnyArgument count, AnyArgument array) {
  return (size_t)get_integer(count) * (is_c_pointer(array) ? 1 : array->element_bytes);
}

static inline void set_text(char *text, size_t length, const char *value) {
  memcpy(memset(text, ' ', length), value, MIN(strlen(value), length));
}
