#include "device/sim/executor/worker.h"

#include "device/sim/executor/grid.h"
#include "device/sim/host_thread.h"
#include "device/sim/sanitizer/guards.h"
#include "device/sim/sanitizer/stream_order.h"
#include "device/sim/sanitizer/thread_order.h"
#include "device/sim/sanitizer/uninitialized.h"
#include "ledger/errors.h"
#include "ledger/traps.h"

static_assert(offsetof(Worker, view) == offsetof(WorkerView, kernel) &&
                  offsetof(Worker, checker.view) == offsetof(WorkerView, checks),
              "a Worker must start with the fields of WorkerView");

Worker *create_worker(Sanitizer *sanitizer) {
  Worker *worker = allocate_zeroed(sizeof *worker);
  worker->checker.sanitizer = sanitizer;
  return worker;
}

/* Reports that `signal` ended the kernel of `command`, and returns CUDA's error for that. */
static CuError report_crash(const Command *command, int signal) {
  bool is_memory_fault = signal == SIGSEGV || signal == SIGBUS;
  ErrorCause cause = is_memory_fault    ? CAUSE_KERNEL_INVALID_ADDRESS
                     : signal == SIGFPE ? CAUSE_KERNEL_DIVISION_BY_ZERO
                                        : CAUSE_KERNEL_ABORTED;
  ErrorReport report = {.cause = cause, .site = command->site};
  COPY_TEXT(report.kernel, command->name);
  error_raise_and_continue(&report);
  return is_memory_fault ? CU_ILLEGAL_ADDRESS : CU_LAUNCH_FAILURE;
}

/* Returns the signal that crashed the kernel, or 0. As on a GPU, its other threads are dropped. */
static int run_grid_until_abort(Worker *worker) {
  int signal = sigsetjmp(worker->abort_point, false);
  if (!signal) {
    sim_host_thread.running_worker = worker;
    run_grid(worker);
  } else {
    protection_restore_suspension(&worker->checker.sanitizer->memory->protection);
  }
  sim_host_thread.running_worker = NULL;
  return signal == ABORTED_AFTER_REPORT ? 0 : signal;
}

static void load_kernel(Worker *worker, const Command *command) {
  const KernelCode *code = command->launch.code;
  worker->launch = &command->launch;
  worker->is_checked = checks & (CHECK_BOUNDS | CHECK_UNSET | CHECK_RACES | CHECK_ORDER);
  worker->entry = worker->is_checked ? code->checked_entry : code->entry;
  worker->mode = worker->is_checked ? code->facts->checked_mode : code->facts->mode;
  worker->grid_arrival_count = 0;
  worker->error = 0;
  worker->checker.kernel = (KernelState){
      .command = command, .view = &worker->view, .mode = worker->mode, .bad_subscript_access = -1};
}

static CuError execute_kernel(Worker *worker, const Submission *submission) {
  Checker *checker = &worker->checker;
  load_kernel(worker, submission->command);
  /* A kernel can follow pointers, so its ranges may not list all the device memory that it uses. */
  unprotect_all(&checker->sanitizer->memory->protection);
  traps_prepare_thread();
  if (worker->is_checked) {
    begin_checked_command(checker, submission);
    begin_checked_launch(checker);
  }
  int signal = run_grid_until_abort(worker);
  if (worker->is_checked) {
    end_checked_launch(checker);
    end_checked_command(checker);
  }
  CuError error = signal ? report_crash(submission->command, signal) : worker->error;
  check_kernel_guards(checker);
  return error;
}

static void check_transfer_order(Checker *checker, const Submission *submission) {
  const Transfer *transfer = &submission->command->transfer;
  begin_checked_command(checker, submission);
  bool may_conflict = may_command_conflict(checker);
  for (size_t row = 0; may_conflict && row < transfer->height; row++) {
    if (transfer->source)
      check_command_range(checker, transfer->source + row * transfer->source_pitch, transfer->width,
                          false);
    check_command_range(checker, transfer->destination + row * transfer->destination_pitch,
                        transfer->width, true);
  }
  end_checked_command(checker);
}

static void execute_transfer(Worker *worker, const Submission *submission) {
  const Command *command = submission->command;
  const Transfer *transfer = &command->transfer;
  Sanitizer *sanitizer = worker->checker.sanitizer;
  for (size_t i = 0; i < command->range_count; i++)
    unprotect_range(&sanitizer->memory->protection, command->ranges[i].start,
                    command->ranges[i].bytes);
  if (command->is_order_checked)
    check_transfer_order(&worker->checker, submission);
  for (size_t row = 0; row < transfer->height; row++) {
    char *destination = transfer->destination + row * transfer->destination_pitch;
    if (command->kind == COMMAND_FILL)
      memset(destination, transfer->fill_value, transfer->width);
    else
      memmove(destination, transfer->source + row * transfer->source_pitch, transfer->width);
  }
  bool may_copy_poison = checks & CHECK_UNSET && command->kind == COMMAND_COPY;
  for (size_t row = 0; may_copy_poison && row < transfer->height; row++)
    record_copied_poison(sanitizer, transfer->destination + row * transfer->destination_pitch,
                         transfer->width);
}

CuError execute_command(Worker *worker, const Submission *submission) {
  if (submission->command->kind == COMMAND_KERNEL)
    return execute_kernel(worker, submission);
  execute_transfer(worker, submission);
  return 0;
}
