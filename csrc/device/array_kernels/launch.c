#include "device/array_kernels/launch.h"

#include "device/array_kernels/host.h"
#include "device/device.h"

THREAD_LOCAL ArrayAccessObserver *array_access_observer;

#define X(name, type)                                                                              \
  static void run_##name(const void *arguments) { cufrt_array_##name(arguments); }
ARRAY_KERNELS(X)
#undef X

const ArrayKernelInfo array_kernels[] = {
#define X(name, type) {"cufrt_array_" #name, run_##name, sizeof(type)},
    ARRAY_KERNELS(X)
#undef X
};

/* A kernel's entry in `array_kernels` serves as its host stub. CUDA loads the image at the first
 * launch, so a program that needs none of these kernels does not pay for them. */
static void register_kernels(void) {
  void **module = cuda.RegisterFatBinary(backend->get_array_kernel_image());
  for (const ArrayKernelInfo *kernel = array_kernels; kernel < array_kernels + ARRAY_KERNEL_COUNT;
       kernel++)
    cuda.RegisterFunction(module, (const char *)kernel, (char *)kernel->name, kernel->name, -1,
                          NULL, NULL, NULL, NULL, NULL);
  cuda.RegisterFatBinaryEnd(module);
}

int launch_array_kernel(const ArrayLaunch *launch) {
  static pthread_once_t registration = PTHREAD_ONCE_INIT;
  pthread_once(&registration, register_kernels);
  Site site = site_attach_callers(site_get_current());
  backend->describe_launch(&(LaunchDescription){.site = site,
                                                .kernel = launch->title,
                                                .arrays = launch->arrays,
                                                .array_count = LENGTH(launch->arrays)});
  CuDim3 grid = {(unsigned)MIN(launch->block_count, INT32_MAX), 1, 1};
  CuDim3 block = {ARRAY_KERNEL_THREADS, 1, 1};
  void *parameter = (void *)launch->arguments;
  return check_cuda_call(cuda.LaunchKernel(&array_kernels[launch->kernel], grid, block, &parameter,
                                           0, CU_STREAM_LEGACY),
                         launch->title);
}

Divisor make_divisor(uint64_t value) {
  if (value <= 1)
    return (Divisor){0, 0};
  uint32_t bits = 64 - (uint32_t)__builtin_clzll(value - 1); /* log2(value), rounded up */
  return (Divisor){(uint64_t)(((unsigned __int128)1 << (63 + bits)) / value) + 1, bits - 1};
}
