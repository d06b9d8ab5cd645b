/* The simulator's only thread-local state: what CUDA defines for each host thread, and what a
 * signal handler must know about the thread that it interrupts. */
#pragma once
#include "device/backend.h"

/* One instruction may span two pages for each of two operands. */
enum { MAX_STEPPED_PAGES = 4 };

/* The watched pages that are unprotected for the one instruction that is being single-stepped. */
typedef struct {
  char *pages[MAX_STEPPED_PAGES];
  unsigned page_count;
  unsigned generation; /* HostAccessTracker.generation when they were unprotected */
} SingleStep;

typedef struct {
  /* CUDA's per-thread semantics: */
  int device_ordinal;
  CuError last_error;
  CuCaptureMode capture_mode;
  LaunchDescription next_launch; /* from Backend.describe_launch() */

  /* For the signal handler: */
  bool is_accessing_device;      /* its memory accesses are the device's, not the host's */
  struct Worker *running_worker; /* while it runs a kernel's code; otherwise NULL */
  SingleStep single_step;
} HostThread;

extern THREAD_LOCAL HostThread sim_host_thread;

/* Makes `error` the calling thread's last error, unless it is 0. Returns `error`. */
static inline CuError record_error(CuError error) {
  return error ? sim_host_thread.last_error = error : 0;
}
