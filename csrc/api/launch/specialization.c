#include "api/launch/specialization.h"

/* Any kernel can be launched with this many threads, however many registers it needs. */
enum { UNRESTRICTED_THREADS = 256 };

void cufrt_register_specialized_kernel(void **module, const void *stub, char *name) {
  Specialization *specialization = symbols_add_specialization(stub);
  cuda.RegisterFunction(module, (const char *)specialization, name, name, -1, NULL, NULL, NULL,
                        NULL, NULL);
}

const void *get_specialized_stub(const void *stub) {
  const Procedure *kernel = symbols_find_kernel(stub);
  return kernel ? kernel->specialization : NULL;
}

static bool fits_32_bits(int64_t value) { return value == (int32_t)value; }

static bool suits_specialization(const Descriptor *array, const Field *field) {
  if (!array->base)
    return true;
  bool suits = array->dimensions[0].stride == field->stride;
  for (int i = 0; i < array->rank; i++) {
    Dimension dimension = array->dimensions[i];
    suits &= fits_32_bits(dimension.lower) && fits_32_bits(dimension.extent) &&
             fits_32_bits(dimension.stride);
  }
  return suits;
}

/* The specialized version may need more registers than the general one. */
static bool can_launch_block(Specialization *specialization, CuDim3 block) {
  uint64_t threads = (uint64_t)block.x * block.y * block.z;
  if (threads > UNRESTRICTED_THREADS && !LOAD(specialization->max_threads)) {
    PRESERVE_LAST_ERROR;
    CuFunctionAttributes attributes;
    if (!cuda.FuncGetAttributes(&attributes, specialization))
      STORE(specialization->max_threads, attributes.maxThreadsPerBlock);
  }
  return threads <= (uint64_t)MAX(LOAD(specialization->max_threads), UNRESTRICTED_THREADS);
}

const void *select_kernel_version(const Procedure *kernel, const LaunchRequest *request,
                                  void **params) {
  /* A cooperative grid was sized for the general version's occupancy. */
  if (!kernel || !kernel->specialization || request->cooperative ||
      (kernel->root->flags & HAS_COVERAGE_FLAG && !*(const int32_t *)params[0]))
    return request->stub;
  void **base_addresses = params + kernel->root->count;
  for (int i = 0; i < kernel->root->count; i++) {
    const Field *field = kernel->parameters[i];
    if (!field || !(field->flags & IS_SPECIALIZED))
      continue;
    if (!suits_specialization(params[i], field))
      return request->stub;
    if (field->flags & IS_READ_ONLY)
      *base_addresses++ = &((Descriptor *)params[i])->base;
  }
  return can_launch_block(kernel->specialization, request->block) ? kernel->specialization
                                                                  : request->stub;
}
