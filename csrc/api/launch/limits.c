#include "api/launch/limits.h"

#include "ledger/errors.h"

enum { STACK_FOR_CALLS = 1024, HEAP_BYTES = 128 << 20 };

/* What this thread has requested of one device, so that a launch need not ask CUDA again. */
typedef struct {
  int device;
  unsigned generation;
  size_t stack_bytes, heap_bytes;
} RequestedLimits;

static unsigned limits_generation;
static THREAD_LOCAL RequestedLimits requested;

void invalidate_device_limits(void) { __atomic_fetch_add(&limits_generation, 1, __ATOMIC_RELAXED); }

/* CUDA does not change the heap once a kernel has used it. The kernel then reports any lack. */
static void raise_limit(CuLimit limit, size_t needed_bytes, size_t *requested_bytes) {
  if (needed_bytes <= *requested_bytes)
    return;
  PRESERVE_LAST_ERROR;
  size_t current_bytes = 0;
  if (!cuda.DeviceGetLimit(&current_bytes, limit) && current_bytes < needed_bytes)
    cuda.DeviceSetLimit(limit, needed_bytes);
  *requested_bytes = needed_bytes;
}

void provide_kernel_resources(const Launch *launch, Requirements requirements) {
  if (requirements.shared_bytes > MAX_STATIC_SHARED_BYTES) {
    fail(ERROR_SETUP, "`%s` and its callees take %zu bytes of static shared memory; CUDA allows %d",
         launch->kernel, requirements.shared_bytes, MAX_STATIC_SHARED_BYTES);
    exit_with_fatal_error(launch->site);
  }
  if (backend->is_simulated)
    return;
  unsigned generation = LOAD(limits_generation);
  if (requested.device != launch->device || requested.generation != generation)
    requested = (RequestedLimits){.device = launch->device, .generation = generation};
  if (requirements.local_bytes)
    raise_limit(CU_LIMIT_STACK, requirements.local_bytes + STACK_FOR_CALLS, &requested.stack_bytes);
  if (requirements.uses_heap)
    raise_limit(CU_LIMIT_HEAP, HEAP_BYTES, &requested.heap_bytes);
}
