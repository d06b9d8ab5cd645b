#include "device/sim/executor/intrinsics.h"

#include "device/sim/sanitizer/reports.h"
#include "device/sim/sanitizer/thread_order.h"

EXPORT int64_t cufrt_device_clock(void) { return (int64_t)get_monotonic_ns(); }

EXPORT void cufrt_device_fence(Worker *worker) {
  if (worker->is_checked)
    record_fence(&worker->checker);
}

/* Replaces the `bytes` at `total` by combine(total, word). Threads run one at a time, so that is
 * atomic. */
EXPORT void cufrt_device_combine_into(void *total, int32_t bytes, int64_t word,
                                      int64_t (*combine)(int64_t, int64_t)) {
  int64_t value = 0;
  memcpy(&value, total, (size_t)bytes);
  value = combine(value, word);
  memcpy(total, &value, (size_t)bytes);
}

void cufrt_device_stop(Worker *worker, const char *text, int64_t length, const char *file,
                       int line) {
  ErrorReport report = make_kernel_error(&worker->checker, CAUSE_KERNEL_STOP, NULL, 0);
  report.other_site = site_intern(file, line);
  snprintf(report.text, sizeof report.text, "%.*s", (int)length, text);
  error_raise_and_continue(&report);
  abort_kernel(worker, CU_ASSERT);
}
