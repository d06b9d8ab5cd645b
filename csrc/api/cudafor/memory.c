/* The `cudafor` module's allocations, and its advice on managed memory. */
#include "api/cudafor/arguments.h"
#include "checks/device_variables.h"

EXPORT int FOR(prefetch)(AnyArgument data, AnyArgument count, int device, AnyArgument stream) {
  return cudaMemPrefetchAsync_v2(get_address(data), get_byte_count(count, data),
                                 get_device_location(device), 0, get_stream(stream));
}

EXPORT int FOR(advise)(AnyArgument data, AnyArgument count, int advice, int device) {
  return cudaMemAdvise_v2(get_address(data), get_byte_count(count, data), advice,
                          get_device_location(device));
}

EXPORT int FOR(malloc)(void **data, AnyArgument size) {
  return cudaMalloc(data, (size_t)get_integer(size));
}
EXPORT int FOR(malloc_managed)(void **data, AnyArgument size, unsigned flags) {
  return cudaMallocManaged(data, (size_t)get_integer(size), flags);
}
EXPORT int FOR(malloc_host)(void **data, AnyArgument size) {
  return cudaHostAlloc(data, (size_t)get_integer(size), 0);
}
EXPORT int FOR(host_alloc)(void **data, AnyArgument size, unsigned flags) {
  return cudaHostAlloc(data, (size_t)get_integer(size), flags);
}
EXPORT int FOR(free)(void **data) { return cudaFree(*data); }
EXPORT int FOR(free_host)(void **data) { return cudaFreeHost(*data); }
EXPORT int FOR(host_register)(AnyArgument data, AnyArgument count, unsigned flags) {
  return cudaHostRegister(get_address(data), get_byte_count(count, data), flags);
}
EXPORT int FOR(host_unregister)(AnyArgument data) { return cudaHostUnregister(get_address(data)); }
EXPORT int FOR(device_pointer)(void **device, void **host, unsigned flags) {
  return cudaHostGetDevicePointer(device, *host, flags);
}

static int allocate_array(Descriptor *array, AnyArgument count) {
  array->dimensions[0] = (Dimension){1, get_integer(count), (int64_t)array->element_bytes};
  int error =
      cudaMalloc((void **)&array->base, MAX((size_t)get_integer(count) * array->element_bytes, 1));
  return error || !symbols_find_variable(array) ? error : sync_global_descriptor(array);
}

/* Returns the pitch in bytes, and stores it in `pitch` in elements. Each row has an alignment that
 * suits any GPU. */
static size_t compute_pitch(size_t row_bytes, size_t element_bytes, AnyArgument pitch) {
  enum { ROW_ALIGNMENT = 512 };
  int64_t elements = (int64_t)(ROUND_UP(row_bytes, ROW_ALIGNMENT) / element_bytes);
  memcpy(pitch->base, &elements, MIN(pitch->element_bytes, sizeof elements));
  return (size_t)elements * element_bytes;
}

EXPORT int FOR(malloc_pitch)(void **data, AnyArgument pitch, AnyArgument width,
                             AnyArgument height) {
  return cudaMalloc(data, compute_pitch((size_t)get_integer(width), 1, pitch) *
                              (size_t)get_integer(height));
}

/* The array's first extent is the pitch. */
static int allocate_pitched_array(Descriptor *array, AnyArgument pitch, AnyArgument width,
                                  AnyArgument height) {
  int64_t element_stride = (int64_t)array->element_bytes;
  int64_t row_stride =
      (int64_t)compute_pitch(get_byte_count(width, array), array->element_bytes, pitch);
  array->dimensions[0] = (Dimension){1, row_stride / element_stride, element_stride};
  array->dimensions[1] = (Dimension){1, get_integer(height), row_stride};
  int error = cudaMalloc((void **)&array->base, MAX((size_t)(row_stride * get_integer(height)), 1));
  return error || !symbols_find_variable(array) ? error : sync_global_descriptor(array);
}

static int free_array(Descriptor *array) {
  int error = cudaFree(array->base);
  array->base = NULL;
  return error || !symbols_find_variable(array) ? error : sync_global_descriptor(array);
}

#define TYPED_FUNCTIONS(code)                                                                      \
  EXPORT int FOR(malloc_##code)(Descriptor * array, AnyArgument count) {                           \
    return allocate_array(array, count);                                                           \
  }                                                                                                \
  EXPORT int FOR(malloc_pitch_##code)(Descriptor * array, AnyArgument pitch, AnyArgument width,    \
                                      AnyArgument height) {                                        \
    return allocate_pitched_array(array, pitch, width, height);                                    \
  }                                                                                                \
  EXPORT int FOR(free_plane_##code)(Descriptor * array) { return free_array(array); }              \
  EXPORT int FOR(free_##code)(Descriptor * array) { return free_array(array); }

TYPED_FUNCTIONS(i4)
TYPED_FUNCTIONS(i8)
TYPED_FUNCTIONS(r4)
TYPED_FUNCTIONS(r8)
