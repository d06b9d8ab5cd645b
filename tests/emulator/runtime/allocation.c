/* The CUDA calls that allocate and free memory. */
#include "../device/global_memory.h"
#include "queue.h"

enum { PITCH_UNIT = 512 };

static cudaError_t allocate_memory(void **address, size_t bytes, MemoryKind kind) {
  REQUIRE(address, cudaErrorInvalidValue);
  *address = bytes ? (void *)global_allocate(bytes, kind) : NULL;
  REQUIRE(*address || !bytes, cudaErrorMemoryAllocation);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
  NEEDS_DEVICE;
  return allocate_memory(address, bytes, DEVICE_MEMORY);
}

cudaError_t cudaMallocPitch(void **address, size_t *pitch, size_t width, size_t height) {
  NEEDS_DEVICE;
  REQUIRE(pitch, cudaErrorInvalidValue);
  REQUIRE(!height || width <= TOTAL_MEMORY / height, cudaErrorMemoryAllocation);
  *pitch = round_up(width, PITCH_UNIT);
  return allocate_memory(address, *pitch * height, DEVICE_MEMORY);
}

cudaError_t cudaMallocAsync(void **address, size_t bytes, cudaStream_t handle) {
  NEEDS_DEVICE;
  REQUIRE(queue_find_stream(handle), cudaErrorInvalidResourceHandle);
  return allocate_memory(address, bytes, DEVICE_MEMORY | STREAM_ORDERED);
}

cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags) {
  NEEDS_DEVICE;
  REQUIRE(bytes, cudaErrorInvalidValue);
  REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, cudaErrorInvalidValue);
  return allocate_memory(address, bytes, MANAGED_MEMORY);
}

cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags) {
  NEEDS_DEVICE;
  unsigned supported_flags =
      cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
  REQUIRE(!(flags & ~supported_flags), cudaErrorInvalidValue);
  return allocate_memory(address, bytes, PINNED_MEMORY);
}

cudaError_t cudaMallocHost(void **address, size_t bytes) {
  NEEDS_DEVICE;
  return allocate_memory(address, bytes, PINNED_MEMORY);
}

/* Returns the kind of the allocation that starts at `address`, or 0 if there is none. */
static MemoryKind get_allocation_kind(const void *address) {
  const Range *range = global_find_by_start((uint64_t)address);
  return range ? range->kind : 0;
}

/* Synchronizes the device and frees `address`, unless a queued `cudaFreeAsync` freed it first. */
static cudaError_t wait_and_free(void *address) {
  RETURN_ON_ERROR(queue_finish_all());
  REQUIRE(get_allocation_kind(address), cudaErrorInvalidValue);
  global_free(global_find_by_start((uint64_t)address));
  return cudaSuccess;
}

cudaError_t cudaFree(void *address) {
  NEEDS_DEVICE;
  if (!address)
    return cudaSuccess;
  MemoryKind kind = get_allocation_kind(address);
  if (kind & STREAM_ORDERED) {
    global_free(global_find_by_start((uint64_t)address));
    return cudaSuccess;
  }
  REQUIRE(kind == DEVICE_MEMORY || kind == MANAGED_MEMORY, cudaErrorInvalidValue);
  return wait_and_free(address);
}

cudaError_t cudaFreeHost(void *address) {
  NEEDS_DEVICE;
  if (!address)
    return cudaSuccess;
  REQUIRE(get_allocation_kind(address) == PINNED_MEMORY, cudaErrorInvalidValue);
  return wait_and_free(address);
}

static cudaError_t free_in_stream(void *data) {
  const Range *range = global_find_by_start(*(uint64_t *)data);
  if (!range)
    exit_with_error("memory was freed again while its cudaFreeAsync was queued");
  global_free(range);
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t handle) {
  NEEDS_DEVICE;
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  if (!address)
    return cudaSuccess;
  REQUIRE((get_allocation_kind(address) & ~STREAM_ORDERED) == DEVICE_MEMORY, cudaErrorInvalidValue);
  uint64_t *data = allocate_zeroed(sizeof *data);
  *data = (uint64_t)address;
  queue_add(stream, free_in_stream, data);
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned flags) {
  NEEDS_DEVICE;
  REQUIRE(address && bytes && !is_reserved_global_address((uint64_t)address),
          cudaErrorInvalidValue);
  REQUIRE(!(flags & ~(cudaHostRegisterPortable | cudaHostRegisterMapped)), cudaErrorNotSupported);
  REQUIRE(global_register(address, bytes), cudaErrorHostMemoryAlreadyRegistered);
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *address) {
  NEEDS_DEVICE;
  REQUIRE(get_allocation_kind(address) == REGISTERED_MEMORY, cudaErrorHostMemoryNotRegistered);
  return wait_and_free(address);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  NEEDS_DEVICE;
  REQUIRE(available && total, cudaErrorInvalidValue);
  *available = TOTAL_MEMORY - global_get_bytes_in_use();
  *total = TOTAL_MEMORY;
  return cudaSuccess;
}
