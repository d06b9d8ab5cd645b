/* A worker runs one command at a time, on whichever host thread waits for that command. */
#pragma once
#include "device/sim/sanitizer/state.h"

#include <setjmp.h>

typedef struct Block Block;

struct Worker {
  /* Generated code sees these two as a WorkerView. */
  KernelView view; /* of the running block */
  Checker checker;

  /* The running kernel: */
  const KernelLaunch *launch;
  KernelEntry *entry;
  ExecutionMode mode;
  bool is_checked;
  uint64_t grid_arrival_count; /* of blocks, summed over all grid-wide barriers so far */
  CuError error;
  sigjmp_buf abort_point;

  Block *block;                       /* the running one, under RUN_BY_THREAD */
  Block *blocks[MAX_RESIDENT_BLOCKS]; /* kept, with their stacks, for later launches */
};

Worker *create_worker(Sanitizer *sanitizer);

/* Runs the command of `submission`, between begin_device_access() and end_device_access(). Returns
 * 0, or the error with which a kernel failed. */
CuError execute_command(Worker *worker, const Submission *submission);

/* What abort_kernel() passes to `abort_point` in place of a signal. */
enum { ABORTED_AFTER_REPORT = -1 };

/* Ends the running kernel with `error`, which the caller has reported. */
static inline _Noreturn void abort_kernel(Worker *worker, CuError error) {
  worker->error = error;
  siglongjmp(worker->abort_point, ABORTED_AFTER_REPORT);
}

/* Ends the running kernel, which is then reported as crashed by `signal`. Async-signal-safe. */
static inline _Noreturn void crash_kernel(Worker *worker, int signal) {
  siglongjmp(worker->abort_point, signal);
}
