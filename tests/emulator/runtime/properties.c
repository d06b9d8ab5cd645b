/* The properties and attributes of the emulated device. */
#include "../device/global_memory.h"
#include "../device/grid.h"
#include "calls.h"
#include "hardware.h"

enum { CLOCK_KILOHERTZ = 1000000 };

static const struct cudaDeviceProp device = {
    .name = "PTX emulator (not a GPU)",
    .major = ARCHITECTURE / 10,
    .minor = ARCHITECTURE % 10,
    .totalGlobalMem = TOTAL_MEMORY,
    .totalConstMem = MAX_CONSTANT_BYTES,
    .sharedMemPerBlock = MAX_SHARED_BYTES,
    .sharedMemPerBlockOptin = MAX_OPT_IN_SHARED_BYTES,
    .sharedMemPerMultiprocessor = MULTIPROCESSOR_SHARED_BYTES,
    .reservedSharedMemPerBlock = RESERVED_SHARED_BYTES_PER_BLOCK,
    .regsPerBlock = MULTIPROCESSOR_REGISTERS,
    .regsPerMultiprocessor = MULTIPROCESSOR_REGISTERS,
    .warpSize = WARP_SIZE,
    .memPitch = INT32_MAX,
    .maxThreadsPerBlock = MAX_THREADS_PER_BLOCK,
    .maxThreadsDim = {MAX_THREADS_PER_BLOCK, MAX_THREADS_PER_BLOCK, MAX_BLOCK_Z},
    .maxGridSize = {MAX_GRID_X, MAX_GRID_Y_OR_Z, MAX_GRID_Y_OR_Z},
    .multiProcessorCount = MULTIPROCESSOR_COUNT,
    .maxThreadsPerMultiProcessor = MULTIPROCESSOR_THREADS,
    .maxBlocksPerMultiProcessor = MULTIPROCESSOR_BLOCKS,
    .memoryBusWidth = 64,
    .asyncEngineCount = 1,
    .canMapHostMemory = 1,
    .unifiedAddressing = 1,
    .managedMemory = 1,
    .concurrentManagedAccess = 1,
    .cooperativeLaunch = 1,
    .clusterLaunch = 1,
    .hostRegisterSupported = 1,
    .memoryPoolsSupported = 1,
};

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int ordinal) {
  STARTS_RUNTIME;
  REQUIRE(properties, cudaErrorInvalidValue);
  REQUIRE(ordinal == 0, cudaErrorInvalidDevice);
  *properties = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int ordinal) {
  STARTS_RUNTIME;
  /* Any other attribute is 0: the device lacks that feature. */
  const int values[cudaDevAttrMax] = {
      [cudaDevAttrComputeCapabilityMajor] = device.major,
      [cudaDevAttrComputeCapabilityMinor] = device.minor,
      [cudaDevAttrTotalConstantMemory] = device.totalConstMem,
      [cudaDevAttrMaxSharedMemoryPerBlock] = device.sharedMemPerBlock,
      [cudaDevAttrMaxSharedMemoryPerBlockOptin] = device.sharedMemPerBlockOptin,
      [cudaDevAttrMaxSharedMemoryPerMultiprocessor] = device.sharedMemPerMultiprocessor,
      [cudaDevAttrReservedSharedMemoryPerBlock] = device.reservedSharedMemPerBlock,
      [cudaDevAttrMaxRegistersPerBlock] = device.regsPerBlock,
      [cudaDevAttrMaxRegistersPerMultiprocessor] = device.regsPerMultiprocessor,
      [cudaDevAttrWarpSize] = device.warpSize,
      [cudaDevAttrMaxPitch] = device.memPitch,
      [cudaDevAttrMaxThreadsPerBlock] = device.maxThreadsPerBlock,
      [cudaDevAttrMaxBlockDimX] = device.maxThreadsDim[0],
      [cudaDevAttrMaxBlockDimY] = device.maxThreadsDim[1],
      [cudaDevAttrMaxBlockDimZ] = device.maxThreadsDim[2],
      [cudaDevAttrMaxGridDimX] = device.maxGridSize[0],
      [cudaDevAttrMaxGridDimY] = device.maxGridSize[1],
      [cudaDevAttrMaxGridDimZ] = device.maxGridSize[2],
      [cudaDevAttrMultiProcessorCount] = device.multiProcessorCount,
      [cudaDevAttrMaxThreadsPerMultiProcessor] = device.maxThreadsPerMultiProcessor,
      [cudaDevAttrMaxBlocksPerMultiprocessor] = device.maxBlocksPerMultiProcessor,
      [cudaDevAttrGlobalMemoryBusWidth] = device.memoryBusWidth,
      [cudaDevAttrAsyncEngineCount] = device.asyncEngineCount,
      [cudaDevAttrCanMapHostMemory] = device.canMapHostMemory,
      [cudaDevAttrUnifiedAddressing] = device.unifiedAddressing,
      [cudaDevAttrManagedMemory] = device.managedMemory,
      [cudaDevAttrConcurrentManagedAccess] = device.concurrentManagedAccess,
      [cudaDevAttrCooperativeLaunch] = device.cooperativeLaunch,
      [cudaDevAttrClusterLaunch] = device.clusterLaunch,
      [cudaDevAttrHostRegisterSupported] = device.hostRegisterSupported,
      [cudaDevAttrMemoryPoolsSupported] = device.memoryPoolsSupported,
      [cudaDevAttrClockRate] = CLOCK_KILOHERTZ,
      [cudaDevAttrMemoryClockRate] = CLOCK_KILOHERTZ,
  };
  REQUIRE(value && attribute > 0 && attribute < cudaDevAttrMax, cudaErrorInvalidValue);
  REQUIRE(ordinal == 0, cudaErrorInvalidDevice);
  *value = values[attribute];
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  REQUIRE(version, cudaErrorInvalidValue);
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }
