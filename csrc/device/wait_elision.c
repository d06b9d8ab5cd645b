#include "device/wait_elision.h"

#include "device/device.h"
#include "device/linked_libraries.h"

static bool has_observable_work, has_elided_wait, is_disabled;

void record_observable_work(void) { RELEASE(has_observable_work, true); }
void clear_observable_work(void) { RELEASE(has_observable_work, false); }

void disable_wait_elision(void) {
  __atomic_store_n(&is_disabled, true, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&has_elided_wait, __ATOMIC_SEQ_CST)) {
    PRESERVE_LAST_ERROR;
    device_check_result(cuda.StreamSynchronize(CU_STREAM_LEGACY));
    RELEASE(has_elided_wait, false);
  }
}

bool try_elide_wait(void) {
  /* An audit attributes each error to its own statement, so it always waits. */
  if (auditing || checks || default_stream || ACQUIRE(has_observable_work) || LOAD(is_disabled) ||
      may_have_foreign_cuda_calls())
    return false;
  /* Either a concurrent disable_wait_elision() sees this store, or this thread sees its store. */
  __atomic_store_n(&has_elided_wait, true, __ATOMIC_SEQ_CST);
  return !__atomic_load_n(&is_disabled, __ATOMIC_SEQ_CST);
}
