/* Times a descriptor's allocation, filling and launch in each placement. `placements ROUNDS` prints
 * lines of "operation rank placement seconds". */
#include <cufrt.h>
#include <cufrt_abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Declared here so that `cufrt bench` needs no CUDA headers. */
int cudaMallocManaged(void **, size_t, unsigned), cudaFree(void *), cudaDeviceSynchronize(void);
int cudaMemcpy(void *, const void *, size_t, int), cudaGetLastError(void);
void _QMreadersPrank1(void), _QMreadersPrank3(void), _QMreadersPrank7(void);
void _QMby_valuePrank1(void), _QMby_valuePrank3(void), _QMby_valuePrank7(void);

enum {
  STACK = 4,
  UPSTREAM,
  PARAMETER,
  PLACEMENTS,
  MAX_DESCRIPTOR_BYTES = 24 + 24 * 7,
  HOST_TO_DEVICE = 1
};
enum { ALLOCATE, FILL, LAUNCH, OPERATIONS };

static const char *const placements[] = {"host",  "pinned",   "device",   "managed",
                                         "stack", "upstream", "parameter"};
static const char *const operations[] = {"allocate", "fill", "launch"};
static const struct {
  int rank;
  void (*kernel)(void), (*by_value)(void);
} kernels[] = {{1, _QMreadersPrank1, _QMby_valuePrank1},
               {3, _QMreadersPrank3, _QMby_valuePrank3},
               {7, _QMreadersPrank7, _QMby_valuePrank7}};

static struct {
  float *base;
  size_t element_bytes;
  int32_t version;
  uint8_t rank, type, attribute, extra;
  int64_t dimensions[7][3];
} prototype = {.element_bytes = 4, .version = 20240719, .type = 27};

/* The simulated device runs in this process, so CPU time includes its work but no other load. */
static double read_clock(void) {
  struct timespec time;
#ifdef SIMULATED
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
#else
  clock_gettime(CLOCK_MONOTONIC, &time);
#endif
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void require_success(int succeeded) {
  if (!succeeded) {
    fprintf(stderr, "a benchmarked call failed. %s\n", cufrt_error());
    exit(1);
  }
}

/* Each operation includes those before it, and the free. */
static double time_batch(int operation, int kernel_index, int placement, long count) {
  size_t bytes = 24 + 24 * (size_t)kernels[kernel_index].rank;
  prototype.rank = (uint8_t)kernels[kernel_index].rank;
  void (*kernel)(void) =
      placement == PARAMETER ? kernels[kernel_index].by_value : kernels[kernel_index].kernel;
  double start = read_clock();
  for (long i = 0; i < count; i++) {
    _Alignas(8) char on_stack[MAX_DESCRIPTOR_BYTES];
    void *descriptor = on_stack, *parameters[] = {&descriptor};
    if (placement == UPSTREAM)
      require_success(!cudaMallocManaged(&descriptor, bytes, 1));
    else if (placement < STACK)
      require_success(!!(
          descriptor = cufrt_alloc_descriptor(bytes, (cufrt_space)placement, __FILE__, __LINE__)));
    if (operation >= FILL && placement == CUFRT_DEVICE)
      cudaMemcpy(descriptor, &prototype, bytes, HOST_TO_DEVICE);
    else if (operation >= FILL)
      memcpy(descriptor, &prototype, bytes);
    __asm__ volatile("" : : "r"(descriptor) : "memory");
    if (operation == LAUNCH)
      CUF(LaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, NULL, 0, parameters, NULL);
    if (placement == UPSTREAM)
      cudaFree(descriptor);
    else if (placement < STACK)
      cufrt_free_descriptor(descriptor, __FILE__, __LINE__);
  }
  require_success(!cudaDeviceSynchronize() && !cudaGetLastError());
  return read_clock() - start;
}

static double time_operation(int operation, int kernel_index, int placement) {
  time_batch(operation, kernel_index, placement, 1);
  long count = 16;
  double seconds;
  while ((seconds = time_batch(operation, kernel_index, placement, count)) < 0.004)
    count *= 4;
  if (operation == LAUNCH) {
    float elements;
    cudaMemcpy(&elements, prototype.base, sizeof elements, 4);
    require_success(elements == (float)(1 << kernels[kernel_index].rank));
  }
  return seconds / (double)count;
}

int main(int argc, char **argv) {
  require_success(
      !!(prototype.base = cufrt_alloc_data(sizeof(float) << 7, CUFRT_DEVICE, __FILE__, __LINE__)));
  for (int i = 0; i < 7; i++)
    memcpy(prototype.dimensions[i], (int64_t[]){1, 2, 4 << i}, sizeof prototype.dimensions[i]);
  for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--)
    for (int operation = 0; operation < OPERATIONS; operation++)
      for (int kernel_index = 0; kernel_index < 3; kernel_index++)
        for (int placement = 0; placement < PLACEMENTS; placement++)
          if (operation != LAUNCH || (placement != STACK && placement != CUFRT_HOST))
            printf("%s %d %s %g\n", operations[operation], kernels[kernel_index].rank,
                   placements[placement], time_operation(operation, kernel_index, placement));
  return cufrt_free_data(prototype.base, __FILE__, __LINE__);
}
