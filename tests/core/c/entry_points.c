/* The entry points that no Fortran test program reaches, called as flang would call them. */
#include <assert.h>
#include <cuda_runtime.h>
#include <cufrt.h>
#include <cufrt_abi.h>
#include <stdio.h>
#include <string.h>

#define HERE __FILE__, __LINE__

enum { POINTER = 1, ALLOCATABLE = 2, DEVICE = 2 << 1, TO_DEVICE = 0, TO_HOST = 1 };

typedef struct {
  void *base;
  size_t length;
  int32_t version;
  uint8_t rank, type, attribute, extra;
  int64_t lower, extent, stride;
} Box;

extern struct {
  void *(*allocate)(size_t, size_t, int64_t *);
  void (*free)(void *);
} registry[7] __asm__("_ZN7Fortran7runtime17allocatorRegistryE");

static Box box(void *base, uint8_t attribute, uint8_t extra, int64_t extent) {
  return (Box){base, 4, 20240719, 1, 9, attribute, extra, 1, extent, 4};
}

static void *twin_base(Box *host) {
  Box device_copy;
  assert(!cudaMemcpy(&device_copy, CUF(GetDeviceAddress)(host, HERE), sizeof device_copy,
                     cudaMemcpyDefault));
  return device_copy.base;
}

static void module_variables(void **module) {
  static Box pointer, allocatable;
  int values[3] = {1, 2, 3}, back[3], seven = 7;
  Box source = box(values, 0, 0, 3);
  pointer = box(NULL, POINTER, DEVICE, 3);
  allocatable = box(NULL, ALLOCATABLE, DEVICE, 0);
  CUF(RegisterVariable)(module, (char *)&pointer, "pointer", sizeof pointer);
  CUF(RegisterVariable)(module, (char *)&allocatable, "allocatable", sizeof allocatable);
  assert(!CUF(PointerAllocateSourceSync)(&pointer, &source, NULL, NULL, true, NULL, HERE, false));
  assert(pointer.base && twin_base(&pointer) == pointer.base);
  assert(CUF(AllocatableDeallocate)(&pointer, true, NULL, HERE) == 18);
  CUF(DataTransferGlobalDescDesc)(&allocatable, &pointer, 2, HERE);
  assert(allocatable.extent == 3 && twin_base(&allocatable) == allocatable.base);
  CUF(DataTransferPtrDesc)(back, &allocatable, sizeof back, TO_HOST, HERE);
  assert(!memcmp(back, values, sizeof back));
  CUF(MemsetDescriptor)(&pointer, &seven, HERE);
  CUF(DataTransferPtrPtr)(back, pointer.base, sizeof back, TO_HOST, HERE);
  assert(back[2] == 7);
  CUF(DescriptorSync)(CUF(GetDeviceAddress)(&pointer, HERE), &source, HERE);
  assert(twin_base(&pointer) == values);
  assert(!CUF(PointerDeallocate)(&pointer, true, NULL, HERE) && !twin_base(&pointer));
  assert(!CUF(AllocatableDeallocate)(&allocatable, true, NULL, HERE));
  char text[80];
  Box message = {text, sizeof text, 20240719, 0, 40};
  memset(text, '?', sizeof text);
  assert(CUF(AllocatableDeallocate)(&allocatable, true, &message, HERE) == 11 && text[0] != '?');
}

static void streams(void) {
  cudaStream_t stream;
  assert(!cudaStreamCreate(&stream));
  Box array = box(NULL, ALLOCATABLE, DEVICE, 3);
  bool pinned = false;
  assert(!CUF(AllocatableAllocate)(&array, (int64_t *)&stream, &pinned, true, NULL, HERE, true));
  assert(pinned && CUF(GetAssociatedStream)(array.base) == stream);
  assert(CUF(SetAssociatedStream)(NULL, stream) == 11);
  assert(!CUF(SetDefaultStream)(stream) && CUF(GetDefaultStream)() == stream);
  assert(!CUF(StreamSynchronizeNull)() && !CUF(StreamSynchronize)(stream));
  assert(!CUF(StreamDestroy)(stream));
  assert(!CUF(GetAssociatedStream)(array.base) && !CUF(GetDefaultStream)());
  CUF(MemFree)(array.base, 0, HERE);
}

int main(void) {
  static int *managed, exposed[4096];
  CUF(Init)();
  CUF(RegisterAllocator)();
  void **module = CUF(RegisterModule)(NULL);
  module_variables(module);
  streams();
  CUF(RegisterManagedVariable)(module, (void **)&managed, "managed", sizeof *managed);
  CUF(InitModule)(module);
  assert(!cufrt_assert_space(managed, CUFRT_MANAGED, HERE));
  for (int twice = 0; twice < 2; twice++)
    CUF(RegisterHostMemoryRange)(exposed, exposed + 4096);
  assert(!cufrt_assert_space(exposed, CUFRT_PINNED, HERE) && !cudaGetLastError());

  /* After LLVM 22 an alignment stands where the stream pointer was. */
  void *data = registry[2].allocate(40, 64, NULL);
  assert(!cufrt_assert_space(data, CUFRT_DEVICE, HERE));
  registry[2].free(data);

  void *descriptor = CUF(AllocDescriptor)(48, HERE);
  assert(CUF(DeviceIsActive)() && !cudaDeviceReset() && !CUF(DeviceIsActive)());
  assert(!cufrt_assert_space(descriptor, CUFRT_HOST, HERE));
  CUF(FreeDescriptor)(descriptor, HERE);
  puts("done");
  return 0;
}
