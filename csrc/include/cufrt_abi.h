/* flang's CUDA Fortran runtime entry points, as C sees them. */
#ifndef CUFRT_ABI_H
#define CUFRT_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define CUF(name) _FortranACUF##name
#define CUF_LOC const char *file, int line
#define CUF_STAT bool has_stat, const void *errmsg, CUF_LOC
#define CUF_OPTIONS int64_t *stream, bool *pinned, CUF_STAT
#define CUF_DIM3(name) intptr_t name##_x, intptr_t name##_y, intptr_t name##_z
#define CUF_LAUNCH                                                                                 \
  CUF_DIM3(grid), CUF_DIM3(block), int64_t *stream, int32_t shared, void **params, void **extra

/* LLVM 22. */
void CUF(Init)(void);
void CUF(RegisterAllocator)(void);
void *CUF(GetAssociatedStream)(void *data);
void *CUF(RegisterModule)(void *image);
void CUF(RegisterFunction)(void **module, const char *stub, char *name);
void CUF(RegisterVariable)(void **module, char *host, const char *name, int64_t bytes);
void *CUF(AllocDescriptor)(size_t bytes, CUF_LOC);
void CUF(FreeDescriptor)(void *descriptor, CUF_LOC);
void *CUF(GetDeviceAddress)(void *host, CUF_LOC);
void CUF(DescriptorSync)(void *to, const void *from, CUF_LOC);
void CUF(SyncGlobalDescriptor)(void *host, CUF_LOC);
void CUF(DescriptorCheckSection)(const void *descriptor, CUF_LOC);
int CUF(AllocatableAllocate)(void *descriptor, CUF_OPTIONS, bool device_init);
int CUF(AllocatableAllocateSync)(void *descriptor, CUF_OPTIONS, bool device_init);
int CUF(AllocatableAllocateSource)(void *descriptor, const void *source, CUF_OPTIONS, bool device);
int CUF(AllocatableAllocateSourceSync)(void *descriptor, const void *source, CUF_OPTIONS,
                                       bool device);
int CUF(AllocatableDeallocate)(void *descriptor, CUF_STAT);
int CUF(PointerAllocate)(void *descriptor, CUF_OPTIONS, bool device_init);
int CUF(PointerAllocateSync)(void *descriptor, CUF_OPTIONS, bool device_init);
int CUF(PointerAllocateSource)(void *descriptor, const void *source, CUF_OPTIONS, bool device);
int CUF(PointerAllocateSourceSync)(void *descriptor, const void *source, CUF_OPTIONS, bool device);
void *CUF(MemAlloc)(size_t bytes, unsigned type, CUF_LOC);
void CUF(MemFree)(void *data, unsigned type, CUF_LOC);
void CUF(MemsetDescriptor)(void *descriptor, void *value, CUF_LOC);
void CUF(DataTransferPtrPtr)(void *to, void *from, size_t bytes, unsigned mode, CUF_LOC);
void CUF(DataTransferPtrDesc)(void *to, void *from, size_t bytes, unsigned mode, CUF_LOC);
void CUF(DataTransferDescDesc)(void *to, void *from, unsigned mode, CUF_LOC);
void CUF(DataTransferDescDescNoRealloc)(void *to, void *from, unsigned mode, CUF_LOC);
void CUF(DataTransferCstDesc)(void *to, void *from, unsigned mode, CUF_LOC);
void CUF(DataTransferGlobalDescDesc)(void *to, void *from, unsigned mode, CUF_LOC);
void CUF(LaunchKernel)(const void *kernel, CUF_LAUNCH);
void CUF(LaunchClusterKernel)(const void *kernel, CUF_DIM3(cluster), CUF_LAUNCH);
void CUF(LaunchCooperativeKernel)(const void *kernel, CUF_LAUNCH);

/* Added after LLVM 22. */
bool CUF(DeviceIsActive)(void);
int CUF(PointerDeallocate)(void *descriptor, CUF_STAT);
int CUF(SetAssociatedStream)(void *data, void *stream);
int CUF(SetDefaultStream)(void *stream);
void *CUF(GetDefaultStream)(void);
int CUF(StreamSynchronize)(void *stream);
int CUF(StreamSynchronizeNull)(void);
int CUF(StreamDestroy)(void *stream);
void CUF(RegisterManagedVariable)(void **module, void **companion, char *name, int64_t bytes);
void CUF(InitModule)(void **module);
void CUF(RegisterExternalVariable)(void **module, char *host, const char *name, int64_t bytes);
void CUF(RegisterHostMemoryRange)(void *begin, void *end);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
