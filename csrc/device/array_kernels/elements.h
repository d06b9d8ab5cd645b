/* Loads and stores of numbers whose type is known only at run time. */
#pragma once
#include "device/array_kernels/target.h"

INLINE int64_t load_integer(const char *address, uint32_t bytes) {
  return bytes == 4   ? *(const int32_t *)address
         : bytes == 8 ? *(const int64_t *)address
         : bytes == 1 ? *(const int8_t *)address
                      : *(const int16_t *)address;
}

INLINE void store_integer(char *address, uint32_t bytes, int64_t value) {
  if (bytes == 4)
    *(int32_t *)address = (int32_t)value;
  else if (bytes == 8)
    *(int64_t *)address = value;
  else if (bytes == 1)
    *(int8_t *)address = (int8_t)value;
  else
    *(int16_t *)address = (int16_t)value;
}

INLINE WidestReal load_real(const char *address, uint32_t bytes) {
  return bytes == 4   ? *(const float *)address
         : bytes == 8 ? *(const double *)address
                      : *(const WidestReal *)address;
}

/* A macro, so that an integer `value` is rounded once, straight to the stored type. */
#define STORE_REAL(address, bytes, value)                                                          \
  ((bytes) == 4   ? (void)(*(float *)(address) = (float)(value))                                   \
   : (bytes) == 8 ? (void)(*(double *)(address) = (double)(value))                                 \
                  : (void)(*(WidestReal *)(address) = (WidestReal)(value)))

INLINE bool is_floating(ElementType type) {
  return type.category == ELEMENT_REAL || type.category == ELEMENT_COMPLEX;
}
