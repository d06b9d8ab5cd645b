/* The `cudafor` module's errors, properties, streams and kernels. */
#include "api/cudafor/arguments.h"
#include "memory/allocations.h"

EXPORT void FOR(error_string)(char *result, size_t length, int error) {
  set_text(result, length, cudaGetErrorString(error));
}
EXPORT void FOR(error_name)(char *result, size_t length, int error) {
  set_text(result, length, cudaGetErrorName(error));
}

/* The cudaDeviceAttr of each component of cudaDeviceProp. */
static const int wide_attributes[] = {8, 11, 9, 14, 81, 97, 111};
static const int attributes[] = {1,  2,  3,  4,   5,   6,  7,  10, 12, 13, 15, 16, 17,
                                 18, 19, 20, 31,  32,  33, 34, 35, 36, 37, 38, 39, 40,
                                 41, 50, 75, 76,  78,  82, 83, 84, 87, 88, 89, 95, 106,
                                 79, 80, 90, 101, 108, 21, 22, 23, 24, 25, 26};

typedef struct {
  char name[256];
  int64_t total_memory, wide[LENGTH(wide_attributes)];
  int32_t narrow[LENGTH(attributes)];
} Properties;

static int get_attribute_or_zero(int attribute, int device) {
  int value = 0;
  cuda.DeviceGetAttribute(&value, attribute, device);
  return value;
}

EXPORT int FOR(properties)(Properties *result, int device) {
  CuDeviceProperties properties = {0};
  CuError error = cudaGetDeviceProperties(&properties, device);
  if (error)
    return error;
  PRESERVE_LAST_ERROR;
  set_text(result->name, sizeof result->name, properties.name);
  result->total_memory = (int64_t)properties.totalGlobalMem;
  for (size_t i = 0; i < LENGTH(wide_attributes); i++)
    result->wide[i] = get_attribute_or_zero(wide_attributes[i], device);
  for (size_t i = 0; i < LENGTH(attributes); i++)
    result->narrow[i] = get_attribute_or_zero(attributes[i], device);
  return 0;
}

EXPORT int FOR(set_limit)(int limit, AnyArgument value) {
  return cudaDeviceSetLimit(limit, (size_t)get_integer(value));
}

/* The bank size has been fixed since Maxwell, and CUDA ignores the request. */
EXPORT int FOR(bank_size)(int config) { return 0; }

EXPORT int FOR(stream_synchronize)(AnyArgument stream) {
  return cudaStreamSynchronize(get_stream(stream));
}
EXPORT int FOR(stream_query)(AnyArgument stream) { return cudaStreamQuery(get_stream(stream)); }
EXPORT int FOR(stream_destroy)(AnyArgument stream) { return cudaStreamDestroy(get_stream(stream)); }
EXPORT int FOR(event_record)(CuEvent *event, AnyArgument stream) {
  return cudaEventRecord(*event, get_stream(stream));
}

EXPORT int FOR(stream_wait)(AnyArgument stream, CuEvent *event, AnyArgument flags) {
  return cudaStreamWaitEvent(get_stream(stream), *event, (unsigned)get_integer(flags));
}

/* Without `stream`, `variable` is the stream, and becomes the thread's default. */
EXPORT int FOR(set_default_stream)(AnyArgument variable, AnyArgument stream) {
  if (!stream)
    return CUF(SetDefaultStream)(get_stream(variable));
  return allocation_set_stream(variable->base, get_stream(stream)) ? 0 : CU_INVALID_VALUE;
}

EXPORT CuStream FOR(default_stream)(AnyArgument variable) {
  CuStream variable_stream = variable ? allocation_get_stream(variable->base) : NULL;
  return variable_stream ? variable_stream : default_stream;
}

EXPORT int FOR(kernel_attributes)(void *result, const void *kernel) {
  CuFunctionAttributes all_attributes = {0};
  CuError error = cudaFuncGetAttributes(&all_attributes, kernel);
  memcpy(result, &all_attributes, offsetof(CuFunctionAttributes, tail));
  return error;
}

EXPORT int FOR(set_kernel_attribute)(const void *kernel, int attribute, AnyArgument value) {
  return cudaFuncSetAttribute(kernel, attribute, (int)get_integer(value));
}
EXPORT int FOR(set_kernel_cache)(const void *kernel, int config) {
  return cudaFuncSetCacheConfig(kernel, config);
}

EXPORT int FOR(occupancy)(int *blocks, const void *kernel, int threads, AnyArgument shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads,
                                                       (size_t)get_integer(shared));
}
