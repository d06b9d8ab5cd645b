/* The operations that a stream can queue. A command is immutable, and knows nothing of streams or
 * of order: a Submission adds those. */
#pragma once
#include "device/backend.h"
#include "device/sim/clock.h"

typedef struct Worker Worker;

/* Runs one thread, one block or the whole grid, as the kernel's ExecutionMode says. `parameters`
 * holds the address of each parameter's value. */
typedef void KernelEntry(Worker *worker, void **parameters);

typedef struct {
  const KernelFacts *facts;
  KernelEntry *entry, *checked_entry;
} KernelCode;

typedef struct {
  const KernelCode *code;
  CuDim3 grid, block;
  size_t dynamic_shared_bytes;
  bool is_cooperative;
  bool is_loop, was_given_freed_data; /* as in LaunchDescription */
  void **parameters;
} KernelLaunch;

/* Returns the number of threads in a block of `shape`, or of blocks in such a grid. */
static inline size_t get_volume(CuDim3 shape) { return (size_t)shape.x * shape.y * shape.z; }

/* A copy or a fill of `height` rows of `width` bytes. */
typedef struct {
  char *destination;
  const char *source; /* NULL for a fill */
  size_t destination_pitch, source_pitch, width, height;
  int fill_value;
} Transfer;

/* The size of a range that stands for the whole allocation that contains its start. */
#define WHOLE_ALLOCATION SIZE_MAX

/* Memory that a command may access. */
typedef struct {
  const char *start;
  size_t bytes;
  bool is_read, is_written;
} MemoryRange;

typedef enum { COMMAND_KERNEL, COMMAND_COPY, COMMAND_FILL } CommandKind;

typedef struct {
  CommandKind kind;
  unsigned reference_count; /* the one field that changes, under the device's lock */
  Site site;
  bool is_order_checked; /* the sanitizer compares it with other streams and with the host */
  const char *name;      /* of a kernel; NULL for other commands */
  union {
    KernelLaunch launch;
    Transfer transfer;
  };
  size_t range_count;
  MemoryRange ranges[];
} Command;

/* These return a command with one reference. The first copies the values of `launch->parameters`,
 * as CUDA does at a launch. */
const Command *create_kernel_command(const KernelLaunch *launch,
                                     const LaunchDescription *description);
const Command *create_transfer_command(const Transfer *transfer, bool is_order_checked, Site site);

const Command *retain_command(const Command *command);
void release_command(const Command *command);

/* Returns the distance from the first byte of `transfer` to just past its last, for one `pitch`. */
static inline size_t get_transfer_span(const Transfer *transfer, size_t pitch) {
  return (transfer->height - 1) * pitch + transfer->width;
}

/* A command with its position in the device's happens-before order. */
typedef struct {
  const Command *command;
  Timestamp timestamp;
  VectorClock clock; /* covers this command, and all that happen before it */
} Submission;

/* How far a device has got with its commands. The streams write it, and the sanitizer reads it,
 * the first two fields from a signal handler too. */
typedef struct {
  uint64_t oldest_number;     /* the lowest sequence number that is pending or running */
  uint64_t next_number;       /* the sequence number of the next submission */
  size_t pending_count;       /* of commands that have not started */
  bool has_other_busy_stream; /* some of those are not on the running command's stream */
} QueueProgress;
