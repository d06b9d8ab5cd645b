/* The `cudafor` module's copies and fills. */
#include "api/cudafor/arguments.h"
#include "api/flang/transfer.h"
#include "memory/probe.h"

/* Returns the stream of an asynchronous copy. The addresses determine the direction, and an 8-byte
 * `direction` without a `stream` is the stream. */
static CuStream get_copy_stream(AnyArgument direction, AnyArgument stream) {
  return get_stream(!stream && direction && direction->element_bytes == 8 ? direction : stream);
}

/* Assigns `values`, which are `step` bytes apart, to the first `count` elements of `section`. A
 * `step` of 0 repeats one value. */
static int assign_section_prefix(AnyArgument section, const char *values, size_t step,
                                 size_t count) {
  DescriptorCopy packed;
  int error = fetch_packed(section, &packed);
  for (size_t i = 0; !error && i < count; i++)
    memcpy(packed.descriptor.base + i * section->element_bytes, values + i * step,
           section->element_bytes);
  if (!error)
    error = transfer_array(section, &packed.descriptor);
  free(packed.descriptor.base);
  return error;
}

static bool has_gaps(AnyArgument array) { return !is_contiguous_descriptor(array); }

/* Copies the sequence of a noncontiguous section's elements, as an argument of any other procedure
 * would give it. */
static int copy_with_gaps(AnyArgument to, AnyArgument from, size_t size, CuStream stream) {
  bool fits_to = !has_gaps(to) || size <= descriptor_count_elements(to) * to->element_bytes;
  bool fits_from = !has_gaps(from) || size <= descriptor_count_elements(from) * from->element_bytes;
  int error = fits_to && fits_from ? cudaStreamSynchronize(stream) : CU_INVALID_VALUE;
  if (error)
    return error;
  DescriptorCopy packed;
  if (has_gaps(from)) {
    error = fetch_packed(from, &packed);
  } else {
    packed.descriptor.base = allocate_zeroed(size);
    error = cudaMemcpy(packed.descriptor.base, get_address(from), size, CU_COPY_DEFAULT);
  }
  char *values = packed.descriptor.base;
  if (!error)
    error = has_gaps(to)
                ? assign_section_prefix(to, values, to->element_bytes, size / to->element_bytes)
                : device_copy(get_address(to), values, size);
  free(values);
  return error;
}

EXPORT int FOR(copy)(AnyArgument to, AnyArgument from, AnyArgument count, AnyArgument direction) {
  if (has_gaps(to) || has_gaps(from))
    return copy_with_gaps(to, from, get_byte_count(count, to), default_stream);
  return cudaMemcpy(get_address(to), get_address(from), get_byte_count(count, to), CU_COPY_DEFAULT);
}

EXPORT int FOR(copy_peer)(AnyArgument to, int to_device, AnyArgument from, int from_device,
                          AnyArgument count) {
  return FOR(copy)(to, from, count, NULL);
}

EXPORT int FOR(copy_async)(AnyArgument to, AnyArgument from, AnyArgument count,
                           AnyArgument direction, AnyArgument stream) {
  if (has_gaps(to) || has_gaps(from))
    return copy_with_gaps(to, from, get_byte_count(count, to), get_copy_stream(direction, stream));
  return cudaMemcpyAsync(get_address(to), get_address(from), get_byte_count(count, to),
                         CU_COPY_DEFAULT, get_copy_stream(direction, stream));
}

EXPORT int FOR(copy_peer_async)(AnyArgument to, int to_device, AnyArgument from, int from_device,
                                AnyArgument count, AnyArgument stream) {
  return FOR(copy_async)(to, from, count, NULL, stream);
}

/* flang passes a module variable's device address, so a copy to or from a symbol is a plain copy at
 * `offset`. */
static char *get_symbol_element(AnyArgument symbol, AnyArgument offset) {
  return (char *)get_address(symbol) + get_byte_count(offset, symbol);
}

EXPORT int FOR(copy_to_symbol)(AnyArgument symbol, AnyArgument from, AnyArgument count,
                               AnyArgument offset, AnyArgument direction) {
  if (has_gaps(from))
    return get_integer(offset) ? CU_INVALID_VALUE : FOR(copy)(symbol, from, count, NULL);
  return cudaMemcpy(get_symbol_element(symbol, offset), get_address(from),
                    get_byte_count(count, symbol), CU_COPY_DEFAULT);
}

EXPORT int FOR(copy_from_symbol)(AnyArgument to, AnyArgument symbol, AnyArgument count,
                                 AnyArgument offset, AnyArgument direction) {
  if (has_gaps(to))
    return get_integer(offset) ? CU_INVALID_VALUE : FOR(copy)(to, symbol, count, NULL);
  return cudaMemcpy(get_address(to), get_symbol_element(symbol, offset),
                    get_byte_count(count, symbol), CU_COPY_DEFAULT);
}

EXPORT int FOR(copy_to_symbol_async)(AnyArgument symbol, AnyArgument from, AnyArgument count,
                                     AnyArgument offset, AnyArgument direction,
                                     AnyArgument stream) {
  if (has_gaps(from))
    return get_integer(offset) ? CU_INVALID_VALUE
                               : FOR(copy_async)(symbol, from, count, direction, stream);
  return cudaMemcpyAsync(get_symbol_element(symbol, offset), get_address(from),
                         get_byte_count(count, symbol), CU_COPY_DEFAULT,
                         get_copy_stream(direction, stream));
}

EXPORT int FOR(copy_from_symbol_async)(AnyArgument to, AnyArgument symbol, AnyArgument count,
                                       AnyArgument offset, AnyArgument direction,
                                       AnyArgument stream) {
  if (has_gaps(to))
    return get_integer(offset) ? CU_INVALID_VALUE
                               : FOR(copy_async)(to, symbol, count, direction, stream);
  return cudaMemcpyAsync(get_address(to), get_symbol_element(symbol, offset),
                         get_byte_count(count, symbol), CU_COPY_DEFAULT,
                         get_copy_stream(direction, stream));
}

#define COPY_2D_ARGUMENTS                                                                          \
  get_address(to), get_byte_count(to_pitch, to), get_address(from),                                \
      get_byte_count(from_pitch, from), get_byte_count(width, to), (size_t)get_integer(height),    \
      CU_COPY_DEFAULT

EXPORT int FOR(copy_2d)(AnyArgument to, AnyArgument to_pitch, AnyArgument from,
                        AnyArgument from_pitch, AnyArgument width, AnyArgument height,
                        AnyArgument direction) {
  return cudaMemcpy2D(COPY_2D_ARGUMENTS);
}

EXPORT int FOR(copy_2d_async)(AnyArgument to, AnyArgument to_pitch, AnyArgument from,
                              AnyArgument from_pitch, AnyArgument width, AnyArgument height,
                              AnyArgument direction, AnyArgument stream) {
  return cudaMemcpy2DAsync(COPY_2D_ARGUMENTS, get_copy_stream(direction, stream));
}

/* `value` is a whole element, whereas the value of CUDA's cudaMemset is one byte. */
EXPORT int FOR(fill_async)(AnyArgument to, AnyArgument value, AnyArgument count,
                           AnyArgument stream) {
  size_t elements = (size_t)get_integer(count);
  bool is_one_byte =
      is_c_pointer(to) || !memcmp(value->base, value->base + 1, value->element_bytes - 1);
  if (is_one_byte && !has_gaps(to))
    return cudaMemsetAsync(get_address(to), *value->base, get_byte_count(count, to),
                           get_stream(stream));
  if (check_host_use(to->base) || (has_gaps(to) && elements > descriptor_count_elements(to)))
    return CU_INVALID_VALUE;
  CuError error = cudaStreamSynchronize(get_stream(stream));
  if (error)
    return error;
  DescriptorCopy vector = descriptor_make_vector(to->base, elements, to);
  if (!has_gaps(to))
    return transfer_array(&vector.descriptor, value);
  return value->element_bytes == to->element_bytes
             ? assign_section_prefix(to, value->base, 0, elements)
             : CU_INVALID_VALUE;
}

EXPORT int FOR(fill)(AnyArgument to, AnyArgument value, AnyArgument count) {
  return FOR(fill_async)(to, value, count, NULL);
}
