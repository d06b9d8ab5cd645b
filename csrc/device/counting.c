#include "device/counting.h"

#include "base/core.h"

static CudaTable uncounted; /* the backend's functions */
static CudaTable counted;   /* the same, with a counter in front of each */
static uint64_t bus_bytes;
static struct {
#define X(name, parameters, arguments) uint64_t name;
  CUDA_FUNCTIONS(X)
#undef X
} calls;

#define X(name, parameters, arguments)                                                             \
  static CuError count_##name parameters {                                                         \
    __atomic_fetch_add(&calls.name, 1, __ATOMIC_RELAXED);                                          \
    return uncounted.name arguments;                                                               \
  }
CUDA_FUNCTIONS(X)
#undef X

static bool is_on_device(const void *address) {
  CuPointerAttributes attributes = {0};
  return !uncounted.PointerGetAttributes(&attributes, address) &&
         (attributes.type == CUFRT_DEVICE || attributes.type == CUFRT_MANAGED);
}

#define BYTES_OF_Memcpy bytes
#define BYTES_OF_MemcpyAsync bytes
#define BYTES_OF_Memcpy2D (width * height)
#define BYTES_OF_Memcpy2DAsync (width * height)

#define X(name, parameters, arguments)                                                             \
  static CuError count_bytes_of_##name parameters {                                                \
    if (is_on_device(to) != is_on_device(from))                                                    \
      __atomic_fetch_add(&bus_bytes, BYTES_OF_##name, __ATOMIC_RELAXED);                           \
    return counted.name arguments;                                                                 \
  }
CUDA_COPY_FUNCTIONS(X)
#undef X

static void print_totals(void) {
  uint64_t total = 0;
#define X(name, parameters, arguments) total += calls.name;
  CUDA_FUNCTIONS(X)
#undef X
  uint64_t launches = calls.LaunchKernel + calls.LaunchCooperativeKernel + calls.LaunchKernelExC;
  uint64_t blocking_copies = calls.Memcpy + calls.Memcpy2D;
  uint64_t commands = launches + blocking_copies + calls.MemcpyAsync + calls.Memcpy2DAsync +
                      calls.Memset + calls.MemsetAsync;
  uint64_t waits = blocking_copies + calls.StreamSynchronize + calls.EventSynchronize +
                   calls.DeviceSynchronize + calls.Free + calls.FreeHost;
  fprintf(stderr,
          "cufrt: %lu CUDA calls, %lu launches, %lu commands, %lu host waits, %lu allocations, "
          "%lu bus bytes\n",
          total, launches, commands, waits, calls.Malloc + calls.MallocManaged + calls.HostAlloc,
          bus_bytes);
}

void count_calls_if_requested(CudaTable *table) {
  if (!cufrt_get_option(OPTION_COUNT_CALLS))
    return;
  uncounted = *table;
#define X(name, parameters, arguments) table->name = uncounted.name ? count_##name : NULL;
  CUDA_FUNCTIONS(X)
#undef X
  counted = *table;
#define X(name, parameters, arguments) table->name = count_bytes_of_##name;
  CUDA_COPY_FUNCTIONS(X)
#undef X
  atexit(print_totals);
}
