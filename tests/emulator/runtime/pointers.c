/* The CUDA calls for pointer queries, memory advice and prefetching. The emulator does not model
 * the residency of managed memory, so advice and prefetches are validated but have no effect. */
#include "../device/global_memory.h"
#include "queue.h"

static enum cudaMemoryType get_memory_type(const void *address, size_t bytes) {
  const Range *range = global_find((uint64_t)address, bytes);
  if (!range)
    return cudaMemoryTypeUnregistered;
  if (range->kind & DEVICE_MEMORY)
    return cudaMemoryTypeDevice;
  return range->kind & MANAGED_MEMORY ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *address) {
  NEEDS_DEVICE;
  REQUIRE(attributes, cudaErrorInvalidValue);
  enum cudaMemoryType type = get_memory_type(address, 1);
  bool is_registered = type != cudaMemoryTypeUnregistered;
  *attributes = (struct cudaPointerAttributes){
      .type = type,
      .device = is_registered ? 0 : cudaInvalidDeviceId,
      .devicePointer = is_registered ? (void *)address : NULL,
      .hostPointer = type == cudaMemoryTypeDevice ? NULL : (void *)address};
  return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned flags) {
  NEEDS_DEVICE;
  REQUIRE(device && !flags && get_memory_type(host, 1) == cudaMemoryTypeHost,
          cudaErrorInvalidValue);
  *device = host;
  return cudaSuccess;
}

static cudaError_t check_location(struct cudaMemLocation location) {
  if (location.type == cudaMemLocationTypeDevice)
    return location.id == 0 ? cudaSuccess : cudaErrorInvalidDevice;
  return location.type == cudaMemLocationTypeHost ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemAdvise(const void *address, size_t bytes, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location) {
  NEEDS_DEVICE;
  REQUIRE(bytes && get_memory_type(address, bytes) == cudaMemoryTypeManaged, cudaErrorInvalidValue);
  REQUIRE(advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy,
          cudaErrorInvalidValue);
  if (advice == cudaMemAdviseSetPreferredLocation || advice >= cudaMemAdviseSetAccessedBy)
    RETURN_ON_ERROR(check_location(location));
  return cudaSuccess;
}

cudaError_t cudaMemPrefetchAsync(const void *address, size_t bytes, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t handle) {
  NEEDS_DEVICE;
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  REQUIRE(bytes && get_memory_type(address, bytes) == cudaMemoryTypeManaged, cudaErrorInvalidValue);
  REQUIRE(!flags, cudaErrorInvalidValue);
  RETURN_ON_ERROR(check_location(location));
  queue_add(stream, NULL, NULL);
  return cudaSuccess;
}
