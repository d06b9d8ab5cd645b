/* What assignments and reductions share: their operands, their temporaries and their waits.
 *
 * An operation queues its commands on the legacy stream, inside a PRESERVE_LAST_ERROR scope. A
 * function that returns an int returns 0, or an error with cufrt_error() set. */
#pragma once
#include "device/array_kernels/launch.h"
#include "memory/data_cache.h"

/* A processor is the host, or the ordinal of a device. */
enum { HOST_PROCESSOR = -1 };

typedef struct {
  int device;         /* the current one */
  bool is_idle;       /* the legacy stream is known to be empty */
  bool is_observable; /* its commands touch memory that the host can reach */
} Operation;

typedef struct {
  const Descriptor *descriptor;
  cufrt_space space;
  int processor; /* which works on its data; the current device for managed memory */
} Operand;

/* A contiguous array that the core allocates. Generated code holds one as TEMPORARY_BYTES bytes,
 * and reads the descriptor at its start. */
typedef struct Temporary {
  DescriptorCopy copy;
  CudaAllocation allocation; /* its address is NULL if nothing is allocated */
} Temporary;
_Static_assert(sizeof(Temporary) <= TEMPORARY_BYTES, "generated code reserves too little");

/* Orders the operation after the work of this thread's default stream. */
int begin_operation(Operation *operation);

/* Waits until the legacy stream is empty. */
int wait_for_commands(Operation *operation);

/* The same, unless the program could not observe the difference. */
int finish_commands(Operation *operation);

Operand make_operand(const Operation *operation, const Descriptor *descriptor);

/* Allocates an array with the bounds of `shape` and the type of `element` in the memory of
 * `processor`. */
int allocate_temporary(Operation *operation, Temporary *temporary, int processor,
                       const Descriptor *shape, const Descriptor *element);
Operand get_temporary_operand(const Temporary *temporary);

/* Finishes the commands that may use `temporary`, and frees it. Returns `error` if that is not 0.
 */
int free_temporary(Operation *operation, Temporary *temporary, int error);

/* Queues the kernel on a device, or runs it on the host once the queued commands are complete. */
int run_array_kernel(Operation *operation, int processor, const ArrayLaunch *launch);

/* True if `processor` runs a kernel as one thread: the host, and the simulated device. */
static inline bool is_serial_processor(int processor) {
  return processor == HOST_PROCESSOR || backend->is_simulated;
}

static inline uint64_t divide_up(uint64_t count, uint64_t unit) {
  return (count + unit - 1) / unit;
}
