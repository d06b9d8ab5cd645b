/* State common to all CUDA calls: the global lock, runtime initialization and error state. An
 * exported function begins with LOCKED, STARTS_RUNTIME or NEEDS_DEVICE, and holds the lock until it
 * returns. */
#pragma once
#include "../device/base.h"

#include <cuda_runtime_api.h>

/* For calls that do not start the runtime. */
#define LOCKED __attribute__((cleanup(call_unlock))) int lock_held = call_lock()

/* For calls that start the runtime, but ignore the sticky error. */
#define STARTS_RUNTIME                                                                             \
  LOCKED;                                                                                          \
  call_start_runtime(__func__)

/* For calls that start the runtime, and fail if there is a sticky error. */
#define NEEDS_DEVICE                                                                               \
  STARTS_RUNTIME;                                                                                  \
  RETURN_ON_ERROR(sticky_error)

#define RETURN_ON_ERROR(expression)                                                                \
  do {                                                                                             \
    cudaError_t error_to_return = (expression);                                                    \
    if (error_to_return)                                                                           \
      return set_last_error(error_to_return);                                                      \
  } while (0)

#define REQUIRE(condition, error) RETURN_ON_ERROR((condition) ? cudaSuccess : (error))

/* The first error on the device. Only `cudaDeviceReset` clears it. */
extern cudaError_t sticky_error;

/* Records `error` as the calling thread's last error, and returns it. */
cudaError_t set_last_error(cudaError_t error);
/* Clears the error state, and makes the next call restart the runtime. */
void call_stop_runtime(void);

int call_lock(void);
void call_unlock(int *unused);
void call_start_runtime(const char *function);
