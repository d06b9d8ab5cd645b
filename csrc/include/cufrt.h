/* cufrt's C interface. Build against it with `cufrt config --cflags --libs`.
 *
 * Every function is thread-safe. `file` must be a string constant or NULL: sites are distinguished
 * by its address. A function that returns int gives 0, or a code that cufrt_error() explains. */
#ifndef CUFRT_H
#define CUFRT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The values are those of CUDA's cudaMemoryType. */
typedef enum { CUFRT_HOST, CUFRT_PINNED, CUFRT_DEVICE, CUFRT_MANAGED } cufrt_space;

typedef enum { CUFRT_UNTRACKED, CUFRT_LIVE, CUFRT_FREED } cufrt_state;

typedef struct {
  /* From cudaPointerGetAttributes. */
  int space;
  int device;
  void *device_pointer;
  void *host_pointer;
  /* From the ledger; zero where the state is CUFRT_UNTRACKED. */
  int state;
  int is_descriptor;
  void *base;
  size_t bytes;
  const char *file;
  const char *free_file;
  int line;
  int free_line;
  int site;
  int free_site;
} cufrt_probe_result;

/* Allocates uninitialized storage for a descriptor, 8-byte aligned. Returns NULL on failure. */
void *cufrt_alloc_descriptor(size_t bytes, cufrt_space space, const char *file, int line);
int cufrt_free_descriptor(void *descriptor, const char *file, int line);

/* Allocates tracked array data. Returns NULL on failure. */
void *cufrt_alloc_data(size_t bytes, cufrt_space space, const char *file, int line);
int cufrt_free_data(void *data, const char *file, int line);

/* Describes `address` in `*result`. Preserves the program's last CUDA error. */
int cufrt_probe(const void *address, cufrt_probe_result *result);

/* Returns the device address to which OpenACC or OpenMP has mapped `host`, or NULL if it is not
 * mapped. */
void *cufrt_mapped_address(const void *host);

/* Reports a `placement-mismatch` unless cufrt_probe() finds `address` in `space`. */
int cufrt_assert_space(const void *address, cufrt_space space, const char *file, int line);

/* Returns the message of the calling thread's last failed cufrt call. */
const char *cufrt_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
