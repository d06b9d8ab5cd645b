/* A libcudart of version MOCK_VERSION that prints how the two version-dependent calls reach it.
 * The test defines every other symbol as a function that returns 0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cudaRuntimeGetVersion(int *version) { return *version = MOCK_VERSION, 0; }
int cudaMallocManaged(void **address, size_t bytes) { return !(*address = malloc(bytes)); }

int cudaPointerGetAttributes(int *attributes) {
  static const char zeros[88];
  printf("zeroed %d\n", !memcmp(attributes, zeros, sizeof zeros));
  memset(attributes, 0, MOCK_VERSION < 13000 ? 24 : 88);
  return attributes[0] = 3, 0;
}

#if MOCK_VERSION < 13000
int cudaMemAdvise(void *address, size_t bytes, int advice, int device) {
  return printf("advice %d device %d\n", advice, device), 1;
}
#else
struct Location {
  int type, id;
};
int cudaMemAdvise(void *address, size_t bytes, int advice, struct Location location) {
  return printf("advice %d location %d %d\n", advice, location.type, location.id), 1;
}
#endif
