/* Compiles only if our declarations agree with NVIDIA's headers. */
#include <cuda_runtime_api.h>
#include <stddef.h>

#define CHECK(condition) _Static_assert(condition, #condition);
#define SAME_OFFSET(ours, theirs, field)                                                           \
  CHECK(offsetof(ours, field) == offsetof(struct theirs, field))

#ifdef CUFRT_NVIDIA_TYPES
typedef cudaError_t CuError;
typedef cudaStream_t CuStream;
typedef cudaEvent_t CuEvent;
typedef dim3 CuDim3;
typedef cudaLaunchConfig_t CuLaunchConfig;
typedef enum cudaMemcpyKind CuCopyKind;
typedef enum cudaDeviceAttr CuDeviceAttribute;
typedef enum cudaFuncAttribute CuFunctionAttribute;
typedef enum cudaLimit CuLimit;
typedef enum cudaFuncCache CuCacheConfig;
typedef enum cudaStreamCaptureStatus CuCaptureStatus;
typedef enum cudaStreamCaptureMode CuCaptureMode;
typedef enum cudaMemoryAdvise CuAdvice;
typedef struct cudaMemLocation CuLocation;
typedef struct cudaPointerAttributes CuPointerAttributes;
typedef struct cudaFuncAttributes CuFunctionAttributes;
typedef struct cudaDeviceProp CuDeviceProperties;
#endif

#include "device/cuda_table.h"
#include "include/cufrt.h"

#define X(ours, theirs) CHECK((int)ours == (int)theirs)
CUDA_CONSTANTS(X)
#undef X

#ifdef CUFRT_NVIDIA_TYPES
#define X(name, parameters, arguments)                                                             \
  CHECK(__builtin_types_compatible_p(__typeof__(cuda##name), CuError parameters))
CUDA_PLAIN_FUNCTIONS(X)
CUDA_COPY_FUNCTIONS(X)
CUDA_TRACKED_FUNCTIONS(X)
#if CUDART_VERSION >= 13000
CUDA_VERSIONED_FUNCTIONS(X)
#else
X(MemAdvise, (const void *, size_t, CuAdvice, int), )
X(MemPrefetchAsync, (const void *, size_t, int, CuStream), )
#endif
#else
CHECK((int)CUFRT_HOST == cudaMemoryTypeUnregistered && (int)CUFRT_PINNED == cudaMemoryTypeHost)
CHECK((int)CUFRT_DEVICE == cudaMemoryTypeDevice && (int)CUFRT_MANAGED == cudaMemoryTypeManaged)
CHECK(sizeof(CuPointerAttributes) >= sizeof(struct cudaPointerAttributes))
CHECK(sizeof(CuFunctionAttributes) >= sizeof(struct cudaFuncAttributes))
CHECK(sizeof(CuDeviceProperties) >= sizeof(struct cudaDeviceProp) &&
      sizeof(struct cudaDeviceProp) >= 1008)
CHECK(sizeof(CuLocation) == sizeof(struct cudaMemLocation) && sizeof(CuDim3) == sizeof(dim3))
CHECK(sizeof(CuLaunchAttribute) == sizeof(cudaLaunchAttribute))
SAME_OFFSET(CuLaunchAttribute, cudaLaunchAttribute_st, val)
SAME_OFFSET(CuLaunchConfig, cudaLaunchConfig_st, numAttrs)
SAME_OFFSET(CuPointerAttributes, cudaPointerAttributes, hostPointer)
SAME_OFFSET(CuFunctionAttributes, cudaFuncAttributes, maxDynamicSharedSizeBytes)
SAME_OFFSET(CuDeviceProperties, cudaDeviceProp, totalGlobalMem)
SAME_OFFSET(CuDeviceProperties, cudaDeviceProp, maxGridSize)
SAME_OFFSET(CuDeviceProperties, cudaDeviceProp, minor)
CHECK(offsetof(CuDeviceProperties, multiProcessorCount) + 4 * (CUDART_VERSION < 13000) ==
      offsetof(struct cudaDeviceProp, multiProcessorCount))
#endif
