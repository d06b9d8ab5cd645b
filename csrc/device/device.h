/* The device that this process uses, and the calls that the core makes on its own behalf. */
#pragma once
#include "base/descriptor.h"
#include "device/backend.h"
#include "ledger/sites.h"

/* Valid once the device is bound. Until it has started, the table serves for registration only. */
extern CudaTable cuda;
extern const Backend *backend;
extern bool is_device_reset; /* and nothing has been allocated since */
extern unsigned device_reset_count;

/* The stream for work that specifies none. The program may set it for each thread. */
extern THREAD_LOCAL CuStream default_stream;

/* Runs at exit, while CUDA still works. It must be set before the device starts. */
extern void (*device_exit_hook)(void);

/* Registration has nvcc's order: the image, its kernels and variables, and then its end, with no
 * other CUDA call between. Starting the device finishes an open registration. */
void device_bind(void);
void **device_register_module(void *image);
void device_finish_registration(void);

int device_start(void);
bool is_device_started(void);
void device_require(void);

/* Declares that the program has kernels for `target`: "sim" or a GPU architecture. */
void device_set_target(const char *target);

/* A later CUDA call returns a kernel's failure. device_check_result() takes any call's result, and
 * attributes such a failure to the launches recorded since the last device_clear_last_launch(). */
CuError device_check_result(CuError error);
bool is_kernel_failure(CuError error);
void device_record_launch(Site site, const char *kernel);
void device_clear_last_launch(bool was_reset);
CuError device_synchronize(void);

/* Returns `error`, the result of the CUDA function `call`. Sets cufrt_error() if it is nonzero. */
int check_cuda_call(CuError error, const char *call);

/* The core makes its own CUDA calls in a PRESERVE_LAST_ERROR scope, which preserves the program's
 * last error and does not invalidate a stream capture. A nested scope makes no CUDA calls. */
typedef struct {
  CuError last_error;
  CuCaptureMode mode;
} SavedErrorState;
SavedErrorState save_error_state(void);
void restore_error_state(SavedErrorState *saved);
#define PRESERVE_LAST_ERROR                                                                        \
  __attribute__((cleanup(restore_error_state))) SavedErrorState saved_error_state =                \
      save_error_state()

/* Returns the program's last error, including one that a PRESERVE_LAST_ERROR scope had to clear in
 * CUDA. */
CuError device_get_last_error(bool clear);

/* Returns the ordinal of this thread's device. Makes no CUDA call if only device_select() can
 * change it. */
int device_get_current(void);
CuError device_select(int device);

/* The properties of the device that was current at the start. */
typedef struct {
  size_t memory_bytes;
  int multiprocessor_count;
} DeviceSize;
extern DeviceSize device_size;

int device_allocate(void **address, size_t bytes, cufrt_space space);
int device_free(void *address, cufrt_space space);
int device_probe(const void *address, CuPointerAttributes *attributes);

typedef struct {
  cufrt_space space;
  int device; /* the ordinal of the device that holds CUFRT_DEVICE memory */
} MemoryLocation;

/* Each queries CUDA. The space is CUFRT_HOST if the query fails. */
MemoryLocation device_locate(const void *address);
cufrt_space device_query_space(const void *address);

/* Reads memory of any `space` without waiting for queued work. Returns false if it is not
 * mapped. */
bool device_read_internal(void *to, const void *from, size_t bytes, cufrt_space space);
void device_invalidate_streams(int device);

/* Copies a descriptor from any space; false if there is none at `address`. */
bool descriptor_read(DescriptorCopy *copy, const void *address, cufrt_space space);

int device_wait(CuStream stream);

/* Waits for `default_stream`, if set. The legacy stream does not wait for a non-blocking stream by
 * itself. */
int device_wait_for_default_stream(void);

/* Copies after the default stream's work, and returns only once the data has arrived. cudaMemcpy
 * may return sooner, and a non-blocking stream could then overtake it. */
int device_copy(void *to, const void *from, size_t bytes);
