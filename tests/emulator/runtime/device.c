/* See device.h. */
#include "device.h"

#include "../device/global_memory.h"
#include "../device/heap.h"
#include "../device/printing.h"
#include "calls.h"
#include "events.h"
#include "hardware.h"
#include "modules.h"
#include "queue.h"

enum { DEFAULT_STACK_LIMIT = 1024, DEFAULT_PRINTF_LIMIT = 1 << 20 };

static size_t stack_limit = DEFAULT_STACK_LIMIT, printf_limit = DEFAULT_PRINTF_LIMIT;

size_t device_get_stack_limit(void) { return stack_limit; }

static cudaError_t store_result(int *result, int value) {
  REQUIRE(result, cudaErrorInvalidValue);
  *result = value;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  STARTS_RUNTIME;
  return store_result(count, 1);
}

cudaError_t cudaGetDevice(int *ordinal) {
  STARTS_RUNTIME;
  return store_result(ordinal, 0);
}

cudaError_t cudaSetDevice(int ordinal) {
  STARTS_RUNTIME;
  REQUIRE(ordinal == 0, cudaErrorInvalidDevice);
  return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  STARTS_RUNTIME;
  REQUIRE(!(flags & ~cudaDeviceMask), cudaErrorInvalidValue);
  return cudaSuccess;
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference) {
  NEEDS_DEVICE;
  REQUIRE(preference <= cudaFuncCachePreferEqual, cudaErrorInvalidValue);
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int *can_access, int ordinal, int peer) {
  STARTS_RUNTIME;
  REQUIRE(ordinal == 0 && peer == 0, cudaErrorInvalidDevice);
  return store_result(can_access, 0);
}

/* The emulator has one device, which cannot be its own peer. */
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  NEEDS_DEVICE;
  (void)peer;
  return set_last_error(flags ? cudaErrorInvalidValue : cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  NEEDS_DEVICE;
  (void)peer;
  return set_last_error(cudaErrorInvalidDevice);
}

/* No-ops, as in CUDA when no profiler is attached. */
cudaError_t cudaProfilerStart(void) {
  NEEDS_DEVICE;
  return cudaSuccess;
}

cudaError_t cudaProfilerStop(void) {
  NEEDS_DEVICE;
  return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
  NEEDS_DEVICE;
  switch (limit) {
  case cudaLimitStackSize:
    REQUIRE(value <= MAX_STACK_BYTES, cudaErrorInvalidValue);
    stack_limit = value;
    return cudaSuccess;
  case cudaLimitPrintfFifoSize:
    printf_limit = value;
    return cudaSuccess;
  case cudaLimitMallocHeapSize:
    /* Pending kernels must run first, since they may use the heap. */
    RETURN_ON_ERROR(queue_finish_all());
    REQUIRE(heap_set_limit(value), cudaErrorInvalidValue);
    return cudaSuccess;
  default:
    return set_last_error(cudaErrorUnsupportedLimit);
  }
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
  NEEDS_DEVICE;
  const size_t values[] = {[cudaLimitStackSize] = stack_limit,
                           [cudaLimitPrintfFifoSize] = printf_limit,
                           [cudaLimitMallocHeapSize] = heap_get_limit()};
  REQUIRE(value, cudaErrorInvalidValue);
  REQUIRE(limit < LENGTH(values), cudaErrorUnsupportedLimit);
  *value = values[limit];
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void) {
  STARTS_RUNTIME;
  cudaError_t error = queue_finish_all();
  printing_flush();
  RETURN_ON_ERROR(error);
  return cudaSuccess;
}

cudaError_t cudaDeviceReset(void) {
  STARTS_RUNTIME;
  queue_finish_all();
  printing_flush();
  events_reset();
  queue_reset();
  global_reset();
  heap_reset();
  modules_reset();
  stack_limit = DEFAULT_STACK_LIMIT;
  printf_limit = DEFAULT_PRINTF_LIMIT;
  call_stop_runtime();
  return cudaSuccess;
}
