/* The scheduler. Each step resumes a random ready thread from any resident block. */
#include "barriers.h"
#include "blocks.h"
#include "warps.h"

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const Launch *current_launch;
RangeList current_parameters;
Thread *current_thread;

static Thread **ready;
static uint32_t ready_count;
static Block *resident;
static uint64_t blocks_started;
static cudaError_t launch_error;
static uint64_t ticks;

uint64_t advance_device_clock(void) { return ++ticks; }

void thread_wake(Thread *thread) {
  thread->warp->waiting &= ~get_lane_bit(thread);
  ready[ready_count++] = thread;
}

void thread_yield(void) {
  thread_wake(current_thread);
  coroutine_suspend(&current_thread->coroutine);
}

void thread_wait(int line) {
  current_thread->waiting_line = line;
  current_thread->warp->waiting |= get_lane_bit(current_thread);
  coroutine_suspend(&current_thread->coroutine);
}

void thread_exit(void) {
  current_thread->warp->live &= ~get_lane_bit(current_thread);
  current_thread->block->live_count--;
  coroutine_suspend(&current_thread->coroutine);
  exit_with_error("an exited thread was resumed");
}

static void log_thread_error(const Thread *thread, int line, const char *message) {
  Dim3 block = thread->special_registers.ctaid, index = thread->special_registers.tid;
  log_error("%s, block (%u,%u,%u), thread (%u,%u,%u), PTX line %d: %s",
            current_launch->kernel->name, block.x, block.y, block.z, index.x, index.y, index.z,
            line, message);
}

void thread_fail(cudaError_t error, int line, const char *format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  log_thread_error(current_thread, line, message);
  launch_error = error;
  thread_exit();
}

static void run_thread(void) {
  current_launch->kernel->run();
  thread_exit();
}

static void start_next_block(void) {
  if (blocks_started == count_elements(current_launch->grid))
    return;
  Block *block = block_create(blocks_started++);
  block->next = resident;
  resident = block;
  for (uint32_t i = 0; i < block->thread_count; i++)
    thread_wake(&block->threads[i]);
}

static void retire_block(Block *block) {
  Block **link = &resident;
  while (*link != block)
    link = &(*link)->next;
  *link = block->next;
  block_destroy(block);
}

static void run_next_thread(void) {
  uint32_t ready_index = draw_random_below(ready_count);
  Thread *thread = current_thread = ready[ready_index];
  ready[ready_index] = ready[--ready_count];
  ticks++;
  coroutine_resume(&thread->coroutine, run_thread);

  /* `thread` may have been the last to arrive at a warp instruction or barrier. */
  warp_release_waiters(thread->warp);
  barrier_release_waiters(thread->block);
  if (!(thread->warp->live & get_lane_bit(thread)))
    coroutine_discard(&thread->coroutine);
  if (!thread->block->live_count) {
    retire_block(thread->block);
    start_next_block();
  }
}

static _Noreturn void report_deadlock(void) {
  int last_line = 0;
  for (uint32_t i = 0; i < resident->thread_count; i++) {
    const Thread *thread = &resident->threads[i];
    if (thread->warp->live & get_lane_bit(thread) && thread->waiting_line != last_line)
      log_thread_error(thread, last_line = thread->waiting_line, "blocked");
  }
  exit_with_error("deadlock: all live threads are blocked");
}

static void copy_arguments_to_parameters(const Launch *launch) {
  const unsigned char *argument = launch->arguments;
  uint64_t address = PARAMETER_START;
  for (size_t i = 0; i < launch->kernel->parameter_count; i++) {
    Parameter parameter = launch->kernel->parameters[i];
    address = align_exactly(address, parameter.alignment);
    ranges_allocate(&current_parameters, address, parameter.bytes);
    memcpy(current_parameters.items[i].data, argument, parameter.bytes);
    argument += parameter.bytes;
    address += parameter.bytes + RANGE_GAP;
  }
}

cudaError_t grid_run(const Launch *launch) {
  /* Device code must not inherit the host's rounding mode, traps or exception flags. */
  fenv_t host_float_environment;
  fegetenv(&host_float_environment);
  fesetenv(FE_DFL_ENV);

  current_launch = launch;
  launch_error = cudaSuccess;
  blocks_started = ready_count = 0;
  ready = checked_realloc(ready,
                          launch->resident_blocks * count_elements(launch->block) * sizeof *ready);
  copy_arguments_to_parameters(launch);
  for (uint64_t i = 0; i < launch->resident_blocks; i++)
    start_next_block();
  while (ready_count && !launch_error)
    run_next_thread();
  if (resident && !launch_error)
    report_deadlock();

  while (resident)
    retire_block(resident);
  ranges_free_all(&current_parameters);
  fesetenv(&host_float_environment);
  return launch_error;
}
