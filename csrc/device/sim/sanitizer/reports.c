#include "device/sim/sanitizer/reports.h"

#include "ledger/stacks.h"

#include <execinfo.h>
#include <search.h>

enum { MAX_DEVICE_FRAMES = 24 };

/* The fields before `record` are the key. */
typedef struct {
  int access_index;
  Site launch_site;
  uint16_t cause;
  ErrorRecord *record;
} ReportedError;

ErrorReport make_kernel_error(const Checker *checker, ErrorCause cause, const char *file,
                              int line) {
  const KernelState *kernel = &checker->kernel;
  ErrorReport report = {.cause = cause,
                        .site = file ? site_intern(file, line) : kernel->command->site};
  COPY_TEXT(report.kernel, kernel->command->name);
  report.launch_site = file ? kernel->command->site : SITE_UNKNOWN;
  /* A kernel loop that runs as one plain loop has no threads to name. */
  if (kernel->mode != RUN_ONCE) {
    memcpy(report.thread, &kernel->view->indices[INDEX_THREAD], sizeof report.thread);
    memcpy(report.block, &kernel->view->indices[INDEX_BLOCK], sizeof report.block);
  }
  return report;
}

/* An entry that loops over a block's threads does not store their indices, since that would slow
 * every thread. For such a kernel, this derives `report->thread` from the running epoch. */
static void set_thread_from_epoch(const Checker *checker, ErrorReport *report) {
  const KernelLaunch *launch = &checker->kernel.command->launch;
  if (checker->kernel.mode != RUN_BY_BLOCK || launch->is_loop)
    return;
  CuDim3 shape = launch->block;
  uint32_t index = checker->view.epoch_step ? checker->view.epoch - checker->block->first_epoch : 0;
  report->thread[0] = (int32_t)(index % shape.x + 1);
  report->thread[1] = (int32_t)(index / shape.x % shape.y + 1);
  report->thread[2] = (int32_t)(index / shape.x / shape.y + 1);
}

ErrorReport make_access_error(const Checker *checker, ErrorCause cause, int access_index) {
  AccessTable *table = &checker->sanitizer->access_table;
  void *frames[MAX_DEVICE_FRAMES];
  int depth = stack_count_outside_frames(frames, backtrace(frames, MAX_DEVICE_FRAMES));
  ErrorReport report = make_kernel_error(checker, cause, NULL, 0);
  set_thread_from_epoch(checker, &report);
  report.launch_site = report.site;
  report.site = site_attach_stack(get_access_site(table, access_index),
                                  site_intern_frames(frames, depth, NULL));
  COPY_TEXT(report.subject, get_access_variable(table, access_index));
  return report;
}

void set_allocation_sites(ErrorReport *report, Extent extent) {
  if (!extent.record)
    return;
  report->alloc_site = extent.record->site;
  report->free_site =
      extent.record->state == ALLOCATION_FREED ? extent.record->free_site : SITE_UNKNOWN;
}

static int compare_errors(const void *left, const void *right) {
  return memcmp(left, right, offsetof(ReportedError, record));
}

bool count_if_reported(const Checker *checker, ErrorCause cause, int access_index) {
  ReportedError key = {access_index, checker->kernel.command->site, cause, NULL};
  ReportedError **node = tfind(&key, &checker->sanitizer->reported_errors, compare_errors);
  if (node && (*node)->record)
    __atomic_fetch_add(&(*node)->record->count, 1, __ATOMIC_RELAXED);
  return node;
}

void raise_access_error(const Checker *checker, int access_index, const ErrorReport *report) {
  error_raise(report);
  ReportedError *error = allocate_zeroed(sizeof *error);
  *error = (ReportedError){access_index, checker->kernel.command->site, report->cause,
                           error_get_last_record()};
  tsearch(error, &checker->sanitizer->reported_errors, compare_errors);
}

CommandName format_command_name(const Command *command) {
  CommandName name = {"a copy"};
  if (command->kind == COMMAND_KERNEL) /* a kernel loop's name is a phrase already */
    snprintf(name.text, sizeof name.text,
             !*command->name              ? "a kernel"
             : strchr(command->name, ' ') ? "%.70s"
                                          : "kernel `%.70s`",
             command->name);
  return name;
}
