/* See kernels.h. */
#include "kernels.h"

#include "hardware.h"
#include "images.h"
#include "modules.h"

#include <sys/param.h>

/* The emulator allocates no registers, so it reports a count that never limits occupancy. */
enum { REGISTERS = MULTIPROCESSOR_REGISTERS / MULTIPROCESSOR_THREADS };

uint32_t kernel_get_max_threads(const Kernel *kernel) {
  return kernel->max_threads ? MIN(kernel->max_threads, MAX_THREADS_PER_BLOCK)
                             : MAX_THREADS_PER_BLOCK;
}

uint32_t kernel_count_resident_blocks(const Kernel *kernel, size_t threads,
                                      size_t dynamic_shared_bytes) {
  size_t shared =
      count_static_shared_bytes(kernel) + dynamic_shared_bytes + RESERVED_SHARED_BYTES_PER_BLOCK;
  size_t by_threads = MULTIPROCESSOR_THREADS / round_up(threads, WARP_SIZE);
  size_t by_shared = MULTIPROCESSOR_SHARED_BYTES / shared;
  return MIN(MIN(by_threads, by_shared), MULTIPROCESSOR_BLOCKS);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub,
                                                          int threads, size_t shared_bytes) {
  NEEDS_DEVICE;
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_kernel(stub, &symbol));
  REQUIRE(blocks && threads > 0, cudaErrorInvalidValue);
  bool can_launch = (uint32_t)threads <= kernel_get_max_threads(symbol->kernel) &&
                    shared_bytes <= symbol->dynamic_shared_limit;
  *blocks = can_launch ? kernel_count_resident_blocks(symbol->kernel, threads, shared_bytes) : 0;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub) {
  NEEDS_DEVICE;
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_kernel(stub, &symbol));
  REQUIRE(attributes, cudaErrorInvalidValue);
  *attributes = (struct cudaFuncAttributes){
      .sharedSizeBytes = count_static_shared_bytes(symbol->kernel),
      .constSizeBytes = count_constant_bytes(symbol->module->image),
      .localSizeBytes = symbol->kernel->frame_bytes,
      .maxThreadsPerBlock = kernel_get_max_threads(symbol->kernel),
      .numRegs = REGISTERS,
      .ptxVersion = symbol->module->image->architecture,
      .binaryVersion = ARCHITECTURE,
      .maxDynamicSharedSizeBytes = symbol->dynamic_shared_limit,
      .preferredShmemCarveout = cudaSharedmemCarveoutDefault,
  };
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *stub, enum cudaFuncAttribute attribute, int value) {
  NEEDS_DEVICE;
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_kernel(stub, &symbol));
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) {
    REQUIRE(value >= cudaSharedmemCarveoutDefault && value <= cudaSharedmemCarveoutMaxShared,
            cudaErrorInvalidValue);
    return cudaSuccess;
  }
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
    exit_with_error("cudaFuncSetAttribute: unsupported attribute %d", attribute);
  REQUIRE(value >= 0 &&
              count_static_shared_bytes(symbol->kernel) + value <= MAX_OPT_IN_SHARED_BYTES,
          cudaErrorInvalidValue);
  symbol->dynamic_shared_limit = value;
  return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void *stub, enum cudaFuncCache preference) {
  NEEDS_DEVICE;
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_kernel(stub, &symbol));
  REQUIRE(preference <= cudaFuncCachePreferEqual, cudaErrorInvalidValue);
  return cudaSuccess;
}
