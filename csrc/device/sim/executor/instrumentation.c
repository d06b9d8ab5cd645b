/* The functions that checked device code calls. Each passes its worker's Checker to the sanitizer,
 * whose headers describe the parameters. */
#include "device/sim/executor/worker.h"
#include "device/sim/sanitizer/accesses.h"
#include "device/sim/sanitizer/thread_order.h"
#include "device/sim/sanitizer/uninitialized.h"

#include <signal.h>

EXPORT void cufrt_check_scalar(Worker *worker, char *address, int32_t bytes, int32_t flags,
                               int32_t access_index, int64_t value) {
  check_scalar_access(&worker->checker, address, (size_t)bytes, flags, access_index, value);
}

EXPORT void cufrt_check_range(Worker *worker, char *address, int64_t bytes, int32_t flags,
                              int32_t access_index, const void *source) {
  check_range_access(&worker->checker, address, (size_t)bytes, flags, access_index, source);
}

EXPORT void cufrt_check_atomic(Worker *worker, char *address, int32_t bytes, int32_t flags,
                               int32_t access_index, int32_t is_observed) {
  check_atomic_access(&worker->checker, address, (size_t)bytes, flags, access_index, is_observed);
}

EXPORT void cufrt_check_initialized(Worker *worker, char *address, int32_t bytes, int32_t flags,
                                    int32_t access_index) {
  check_initialized(&worker->checker, address, bytes, flags, access_index);
}

EXPORT int64_t cufrt_check_poisoned_local(Worker *worker, int64_t bits, int32_t is_certain,
                                          int32_t access_index) {
  return check_poisoned_local(&worker->checker, bits, is_certain, access_index);
}

/* Called before a procedure first uses a static shared variable. */
EXPORT void cufrt_check_add_shared(Worker *worker, char *start, int64_t bytes) {
  add_shared_range(&worker->checker, start, (size_t)bytes);
}

/* Called for subscripts outside `axes`, or for an unallocated array, whose `base` is NULL. The
 * kernel cannot continue after the latter. */
EXPORT void cufrt_check_bad_subscripts(Worker *worker, const char *base, const Axis *axes,
                                       int32_t rank, int32_t access_index) {
  if (base) {
    report_bad_subscripts(&worker->checker, base, axes, rank, access_index);
    return;
  }
  if (!(checks & CHECK_BOUNDS))
    crash_kernel(worker, SIGSEGV);
  report_unallocated_array(&worker->checker, access_index);
  abort_kernel(worker, CU_ILLEGAL_ADDRESS);
}
