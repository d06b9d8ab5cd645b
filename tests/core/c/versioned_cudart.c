/* A libcudart of version RUNTIME under a driver of version DRIVER, which prints how advice and
 * prefetches reach it. The test defines every other symbol as a function that returns 0. */
#include <stdio.h>

int cudaRuntimeGetVersion(int *version) { return *version = RUNTIME * 1000, 0; }
int cudaDriverGetVersion(int *version) { return *version = DRIVER * 1000, 0; }
int cudaGetDeviceCount(int *count) { return *count = 1, RUNTIME > DRIVER ? 35 : 0; }

#if RUNTIME == 12
typedef int Location;
#define DEVICE(location) location
#define FLAGS
#else
typedef struct {
  int type, id;
} Location;
#define DEVICE(location) (location.type == 1 ? location.id : location.type == 2 ? -1 : -99)
#define FLAGS unsigned flags,
#endif

int cudaMemAdvise(void *address, size_t bytes, int advice, Location location) {
  return printf("%d: advice for %d\n", RUNTIME, DEVICE(location)), 0;
}

int cudaMemPrefetchAsync(void *address, size_t bytes, Location location, FLAGS void *stream) {
  return printf("%d: prefetch to %d on %p\n", RUNTIME, DEVICE(location), stream), 0;
}
