/* The one table through which the core calls CUDA. libcudart or the simulated device fills it.
 * With CUFRT_NVIDIA_TYPES the types are NVIDIA's own, for the test that compares the two. */
#pragma once
#include "interface/cuda_constants.h"

#include <stddef.h>

#ifndef CUFRT_NVIDIA_TYPES
typedef int CuError, CuCopyKind, CuDeviceAttribute, CuFunctionAttribute, CuLimit, CuCacheConfig,
    CuCaptureStatus, CuCaptureMode, CuAdvice;
typedef void *CuStream, *CuEvent;
typedef struct {
  unsigned x, y, z;
} CuDim3;
typedef struct {
  int type, id;
} CuLocation;
/* 24 bytes in CUDA 12 and 88 in 13, which requires a zeroed tail. */
typedef struct {
  int type, device;
  void *devicePointer, *hostPointer;
  long reserved[8];
} CuPointerAttributes;
/* These two structures grow with each CUDA release; `tail` reserves space for that. */
typedef struct {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA,
      maxDynamicSharedSizeBytes;
  char tail[512];
} CuFunctionAttributes;
typedef struct {
  char name[256], identity[32];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  size_t totalConstMem;
  int major, minor;
  size_t textureAlignment, texturePitchAlignment;
  int multiProcessorCount;
  char tail[2048];
} CuDeviceProperties;
typedef struct {
  int id;
  _Alignas(8) union {
    CuDim3 clusterDim;
    char pad[64];
  } val;
} CuLaunchAttribute;
typedef struct {
  CuDim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  CuStream stream;
  CuLaunchAttribute *attrs;
  unsigned numAttrs;
} CuLaunchConfig;
#endif

/* clang-format off */
#define CUDA_CONSTANTS(X) \
  X(CU_INVALID_VALUE, cudaErrorInvalidValue) \
  X(CU_OUT_OF_MEMORY, cudaErrorMemoryAllocation) \
  X(CU_NOT_INITIALIZED, cudaErrorInitializationError) \
  X(CU_INVALID_CONFIGURATION, cudaErrorInvalidConfiguration) \
  X(CU_INVALID_PITCH, cudaErrorInvalidPitchValue) \
  X(CU_INVALID_SYMBOL, cudaErrorInvalidSymbol) \
  X(CU_INVALID_DIRECTION, cudaErrorInvalidMemcpyDirection) \
  X(CU_STUB_LIBRARY, cudaErrorStubLibrary) \
  X(CU_INSUFFICIENT_DRIVER, cudaErrorInsufficientDriver) \
  X(CU_INVALID_FUNCTION, cudaErrorInvalidDeviceFunction) \
  X(CU_NO_DEVICE, cudaErrorNoDevice) \
  X(CU_INVALID_DEVICE, cudaErrorInvalidDevice) \
  X(CU_INVALID_HANDLE, cudaErrorInvalidResourceHandle) \
  X(CU_NOT_READY, cudaErrorNotReady) \
  X(CU_INVALID_IMAGE, cudaErrorInvalidKernelImage) \
  X(CU_NO_KERNEL_IMAGE, cudaErrorNoKernelImageForDevice) \
  X(CU_INVALID_PTX, cudaErrorInvalidPtx) \
  X(CU_NO_PTX_COMPILER, cudaErrorJitCompilerNotFound) \
  X(CU_PTX_TOO_NEW, cudaErrorUnsupportedPtxVersion) \
  X(CU_PTX_COMPILER_OFF, cudaErrorJitCompilationDisabled) \
  X(CU_ILLEGAL_ADDRESS, cudaErrorIllegalAddress) \
  X(CU_ASSERT, cudaErrorAssert) \
  X(CU_STACK_ERROR, cudaErrorHardwareStackError) \
  X(CU_LAUNCH_FAILURE, cudaErrorLaunchFailure) \
  X(CU_COOPERATIVE_TOO_LARGE, cudaErrorCooperativeLaunchTooLarge) \
  X(CU_ALREADY_REGISTERED, cudaErrorHostMemoryAlreadyRegistered) \
  X(CU_NOT_REGISTERED, cudaErrorHostMemoryNotRegistered) \
  X(CU_NOT_SUPPORTED, cudaErrorNotSupported) \
  X(CU_COPY_DEFAULT, cudaMemcpyDefault) \
  X(CU_ATTACH_GLOBAL, cudaMemAttachGlobal) \
  X(CU_ATTACH_HOST, cudaMemAttachHost) \
  X(CU_HOST_PORTABLE, cudaHostAllocPortable) \
  X(CU_HOST_MAPPED, cudaHostRegisterMapped) \
  X(CU_STREAM_NON_BLOCKING, cudaStreamNonBlocking) \
  X(CU_EVENT_NO_TIMING, cudaEventDisableTiming) \
  X(CU_CAPTURE_RELAXED, cudaStreamCaptureModeRelaxed) \
  X(CU_PREFERRED_LOCATION, cudaMemAdviseSetPreferredLocation) \
  X(CU_ACCESSED_BY, cudaMemAdviseSetAccessedBy) \
  X(CU_AT_DEVICE, cudaMemLocationTypeDevice) \
  X(CU_AT_HOST, cudaMemLocationTypeHost) \
  X(CU_LIMIT_STACK, cudaLimitStackSize) \
  X(CU_LIMIT_HEAP, cudaLimitMallocHeapSize) \
  X(CU_MAX_DYNAMIC_SHARED, cudaFuncAttributeMaxDynamicSharedMemorySize) \
  X(CU_CLUSTER_DIMENSION, cudaLaunchAttributeClusterDimension) \
  X(CU_MULTIPROCESSORS, cudaDevAttrMultiProcessorCount) \
  X(CU_CONCURRENT_MANAGED, cudaDevAttrConcurrentManagedAccess)

#define CU_STREAM_LEGACY ((CuStream)1)
#define CU_STREAM_PER_THREAD ((CuStream)2)

/* X(name, parameters, arguments). A program's own calls to these pass straight through. */
#define CUDA_PLAIN_FUNCTIONS(X) \
  X(GetDeviceCount, (int *count), (count)) \
  X(GetDevice, (int *device), (device)) \
  X(SetDeviceFlags, (unsigned flags), (flags)) \
  X(DeviceGetAttribute, (int *value, CuDeviceAttribute attribute, int device), (value, attribute, device)) \
  X(DeviceCanAccessPeer, (int *can, int device, int peer), (can, device, peer)) \
  X(DeviceEnablePeerAccess, (int peer, unsigned flags), (peer, flags)) \
  X(DeviceDisablePeerAccess, (int peer), (peer)) \
  X(DeviceGetLimit, (size_t *value, CuLimit limit), (value, limit)) \
  X(DeviceSetCacheConfig, (CuCacheConfig config), (config)) \
  X(DeviceGetStreamPriorityRange, (int *least, int *greatest), (least, greatest)) \
  X(DriverGetVersion, (int *version), (version)) \
  X(RuntimeGetVersion, (int *version), (version)) \
  X(PointerGetAttributes, (CuPointerAttributes *attributes, const void *address), (attributes, address)) \
  X(HostRegister, (void *address, size_t bytes, unsigned flags), (address, bytes, flags)) \
  X(HostUnregister, (void *address), (address)) \
  X(HostGetDevicePointer, (void **device, void *host, unsigned flags), (device, host, flags)) \
  X(GetSymbolAddress, (void **address, const void *symbol), (address, symbol)) \
  X(StreamSynchronize, (CuStream stream), (stream)) \
  X(StreamWaitEvent, (CuStream stream, CuEvent event, unsigned flags), (stream, event, flags)) \
  X(StreamIsCapturing, (CuStream stream, CuCaptureStatus *status), (stream, status)) \
  X(ThreadExchangeStreamCaptureMode, (CuCaptureMode *mode), (mode)) \
  X(EventRecord, (CuEvent event, CuStream stream), (event, stream)) \
  X(EventSynchronize, (CuEvent event), (event)) \
  X(EventElapsedTime, (float *ms, CuEvent start, CuEvent end), (ms, start, end)) \
  X(FuncGetAttributes, (CuFunctionAttributes *attributes, const void *kernel), (attributes, kernel)) \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, const void *kernel, int threads, size_t shared), (blocks, kernel, threads, shared))

/* Before a program's call of these, the core checks `to` and `from` for freed memory. */
#define CUDA_COPY_FUNCTIONS(X) \
  X(Memcpy, (void *to, const void *from, size_t bytes, CuCopyKind kind), (to, from, bytes, kind)) \
  X(MemcpyAsync, (void *to, const void *from, size_t bytes, CuCopyKind kind, CuStream stream), (to, from, bytes, kind, stream)) \
  X(Memcpy2D, (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height, CuCopyKind kind), (to, to_pitch, from, from_pitch, width, height, kind)) \
  X(Memcpy2DAsync, (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height, CuCopyKind kind, CuStream stream), (to, to_pitch, from, from_pitch, width, height, kind, stream))

/* A program's calls of these also update the core's own state. */
#define CUDA_TRACKED_FUNCTIONS(X) \
  X(Malloc, (void **address, size_t bytes), (address, bytes)) \
  X(MallocManaged, (void **address, size_t bytes, unsigned flags), (address, bytes, flags)) \
  X(HostAlloc, (void **address, size_t bytes, unsigned flags), (address, bytes, flags)) \
  X(Free, (void *address), (address)) \
  X(FreeHost, (void *address), (address)) \
  X(Memset, (void *address, int value, size_t bytes), (address, value, bytes)) \
  X(MemsetAsync, (void *address, int value, size_t bytes, CuStream stream), (address, value, bytes, stream)) \
  X(DeviceSynchronize, (void), ()) \
  X(GetLastError, (void), ()) \
  X(PeekAtLastError, (void), ()) \
  X(DeviceReset, (void), ()) \
  X(FuncSetAttribute, (const void *kernel, CuFunctionAttribute attribute, int value), (kernel, attribute, value)) \
  X(FuncSetCacheConfig, (const void *kernel, CuCacheConfig config), (kernel, config)) \
  X(SetDevice, (int device), (device)) \
  X(DeviceSetLimit, (CuLimit limit, size_t value), (limit, value)) \
  X(MemGetInfo, (size_t *available, size_t *total), (available, total)) \
  X(StreamCreateWithPriority, (CuStream *stream, unsigned flags, int priority), (stream, flags, priority)) \
  X(EventCreateWithFlags, (CuEvent *event, unsigned flags), (event, flags)) \
  X(EventDestroy, (CuEvent event), (event)) \
  X(StreamDestroy, (CuStream stream), (stream)) \
  X(StreamQuery, (CuStream stream), (stream)) \
  X(EventQuery, (CuEvent event), (event)) \
  X(LaunchKernel, (const void *kernel, CuDim3 grid, CuDim3 block, void **params, size_t shared, CuStream stream), (kernel, grid, block, params, shared, stream)) \
  X(LaunchCooperativeKernel, (const void *kernel, CuDim3 grid, CuDim3 block, void **params, size_t shared, CuStream stream), (kernel, grid, block, params, shared, stream)) \
  X(LaunchKernelExC, (const CuLaunchConfig *config, const void *kernel, void **params), (config, kernel, params))

/* CUDA 13's forms; the binding adapts CUDA 12 to them. */
#define CUDA_VERSIONED_FUNCTIONS(X) \
  X(GetDeviceProperties, (CuDeviceProperties *properties, int device), (properties, device)) \
  X(MemAdvise, (const void *address, size_t bytes, CuAdvice advice, CuLocation where), (address, bytes, advice, where)) \
  X(MemPrefetchAsync, (const void *address, size_t bytes, CuLocation where, unsigned flags, CuStream stream), (address, bytes, where, flags, stream))

#define CUDA_FUNCTIONS(X) \
  CUDA_PLAIN_FUNCTIONS(X) CUDA_COPY_FUNCTIONS(X) CUDA_TRACKED_FUNCTIONS(X) CUDA_VERSIONED_FUNCTIONS(X)

/* X(result, name, prefix of the symbol, parameters) */
#define CUDA_OTHER_FUNCTIONS(X) \
  X(const char *, GetErrorString, cuda, (CuError error)) \
  X(const char *, GetErrorName, cuda, (CuError error)) \
  X(void **, RegisterFatBinary, __cuda, (void *image)) \
  X(void, RegisterFatBinaryEnd, __cuda, (void **module)) \
  X(void, RegisterFunction, __cuda, (void **module, const char *stub, char *function, const char *name, int threads, void *tid, void *bid, void *block, void *grid, int *warp)) \
  X(void, RegisterVar, __cuda, (void **module, char *host, char *address, const char *name, int external, size_t bytes, int constant, int global)) \
  X(void, RegisterManagedVar, __cuda, (void **module, void **address_slot, char *address, const char *name, int external, size_t bytes, int constant, int global)) \
  X(void, RegisterHostVar, __cuda, (void **module, const char *name, char *host, size_t bytes)) \
  X(char, InitModule, __cuda, (void **module))

#define X(ours, theirs) ours = CUDA_VALUE_##theirs,
enum { CUDA_CONSTANTS(X) };
#undef X

typedef struct {
#define X(name, parameters, arguments) CuError (*name) parameters;
  CUDA_FUNCTIONS(X)
#undef X
#define X(result, name, prefix, parameters) result (*name) parameters;
  CUDA_OTHER_FUNCTIONS(X)
#undef X
} CudaTable;
/* clang-format on */
