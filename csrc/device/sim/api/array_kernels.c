/* The simulated device's image of the built-in kernels. */
#include "device/array_kernels/host.h"
#include "device/array_kernels/launch.h"
#include "device/sim/api/modules.h"
#include "device/sim/executor/worker.h"
#include "device/sim/sanitizer/stream_order.h"
#include "device/sim/sanitizer/uninitialized.h"

/* An ArrayAccessObserver. It checks the accesses as those of a copy, which may move uninitialized
 * data. An observer has no context parameter, so it takes the worker from the thread's record. */
static void check_accesses(const char *first, size_t bytes, int64_t stride, size_t count,
                           bool is_write) {
  Checker *checker = &sim_host_thread.running_worker->checker;
  bool checks_order = checks & CHECK_ORDER && may_command_conflict(checker);
  bool records_poison = checks & CHECK_UNSET && is_write;
  if (stride == (int64_t)bytes) {
    bytes *= count;
    count = 1;
  }
  for (size_t i = 0; (checks_order || records_poison) && i < count; i++) {
    const char *element = first + (int64_t)i * stride;
    if (checks_order)
      check_command_range(checker, element, bytes, is_write);
    if (records_poison)
      record_copied_poison(checker->sanitizer, element, bytes);
  }
}

#define X(name, type)                                                                              \
  static void run_##name(Worker *worker, void **parameters) {                                      \
    array_access_observer = worker->is_checked ? check_accesses : NULL;                            \
    cufrt_array_##name(parameters[0]);                                                             \
    array_access_observer = NULL;                                                                  \
  }
ARRAY_KERNELS(X)
#undef X

void *sim_get_array_kernel_image(void) {
  static const struct {
    KernelEntry *entry;
    KernelFacts facts;
    int32_t parameter_bytes;
  } kernels[] = {
#define X(name, type)                                                                              \
  {run_##name, {.mode = RUN_ONCE, .checked_mode = RUN_ONCE, .parameter_count = 1}, sizeof(type)},
      ARRAY_KERNELS(X)
#undef X
  };
  void *image = cufrt_sim_image();
  for (size_t i = 0; i < LENGTH(kernels); i++)
    cufrt_sim_define_kernel(image, array_kernels[i].name, kernels[i].entry, kernels[i].entry,
                            &kernels[i].facts);
  return image;
}
