#include "device/sim/executor/block.h"

#include "device/sim/executor/fiber.h"
#include "device/sim/executor/intrinsics.h"
#include "device/sim/executor/warp.h"
#include "device/sim/sanitizer/reports.h"
#include "device/sim/sanitizer/thread_order.h"

enum { SPINS_PER_TIME_SLICE = 64 };

static bool is_empty(const ThreadQueue *queue) { return queue->head == queue->tail; }

static unsigned pop_thread(ThreadQueue *queue) {
  return queue->threads[queue->head++ % MAX_BLOCK_THREADS];
}

static void report_divergence(const Block *block, ErrorCause cause) {
  const Barrier *barrier = &block->barrier;
  ErrorReport report = make_kernel_error(
      &block->worker->checker, cause, barrier->waiting_count ? barrier->file : NULL, barrier->line);
  error_raise(&report);
}

static void release_barrier(Block *block) {
  Barrier *barrier = &block->barrier;
  if (barrier->has_diverged)
    report_divergence(block, CAUSE_WAITING_AT_OTHER_BARRIER);
  for (unsigned i = 0; i < barrier->waiting_count; i++)
    push_thread(&block->ready, block->barrier_waiters[i]);
  if (block->worker->is_checked)
    record_block_barrier(&block->worker->checker, block->thread_count);
  *barrier = (Barrier){.released_count = barrier->waiting_count,
                       .released_vote_count = barrier->vote_count};
}

static _Noreturn void run_unstarted_threads(void *argument);

static void *create_thread_fiber(Block *block) {
  unsigned index = block->used_stack_count++;
  if (!block->stacks[index] && !(block->stacks[index] = allocate_fiber_stack(index))) {
    fail(ERROR_SETUP, "out of host memory for a kernel's threads");
    exit_with_fatal_error(block->worker->checker.kernel.command->site);
  }
  return create_fiber(block->stacks[index], run_unstarted_threads, block);
}

/* For when no thread is ready. Returns the fiber to switch to, or makes a thread ready and returns
 * NULL. */
static void *refill_ready_queue(Block *block) {
  if (!block->live_count)
    return block->scheduler_fiber;
  if (block->started_count < block->thread_count)
    return create_thread_fiber(block);
  if (release_unmasked_lanes(block))
    return NULL;
  if (is_empty(&block->spinning)) {
    report_divergence(block, CAUSE_WAITING_IN_WARP_OPERATION);
    release_all_lanes(block);
    return NULL;
  }
  if (!block->remaining_time_slices)
    return block->scheduler_fiber;
  block->remaining_time_slices--;
  push_thread(&block->ready, pop_thread(&block->spinning));
  return NULL;
}

/* Suspends the calling fiber in `*suspended`, and runs whichever of `block` is next. */
static inline void switch_to_next_thread(Block *block, void **suspended) {
  ThreadQueue *ready = &block->ready;
  void *fiber = is_empty(ready) ? refill_ready_queue(block) : NULL;
  if (fiber) {
    switch_fiber(suspended, fiber);
    return;
  }
  block->current = pop_thread(ready);
  Thread *next = &block->threads[block->current];
  __builtin_prefetch(block->threads[ready->threads[(ready->head + 2) % MAX_BLOCK_THREADS]].fiber);
  memcpy(&block->worker->view.indices[INDEX_THREAD], next->index, sizeof next->index);
  if (suspended != &next->fiber)
    switch_fiber(suspended, next->fiber);
}

/* Returns when the running thread has been made ready, and is scheduled again. */
static void suspend_thread(Block *block) {
  Thread *self = &block->threads[block->current];
  switch_to_next_thread(block, &self->fiber);
  block->worker->checker.view.epoch = self->epoch;
}

static void start_next_thread(Worker *worker, Block *block) {
  int32_t *index = block->next_index, *indices = worker->view.indices;
  block->current = block->started_count++;
  if (worker->is_checked)
    begin_thread_epoch(&worker->checker, block->current);
  for (int axis = 0; axis < 3; axis++)
    indices[INDEX_THREAD + axis] = block->threads[block->current].index[axis] = index[axis];
  for (int axis = 0; axis < 3 && ++index[axis] > indices[INDEX_BLOCK_DIM + axis]; axis++)
    index[axis] = 1;
}

/* The function of every fiber. `argument` is its Block. */
static void run_unstarted_threads(void *argument) {
  Block *block = argument;
  Worker *worker = block->worker;
  while (block->started_count < block->thread_count) {
    start_next_thread(worker, block);
    worker->entry(worker, worker->launch->parameters);
    leave_warp(block);
    if (--block->live_count == block->barrier.waiting_count && block->live_count)
      release_barrier(block);
  }
  void *finished_fiber;
  switch_to_next_thread(block, &finished_fiber);
  abort();
}

Block *begin_block(Worker *worker, size_t resident_index) {
  if (!worker->blocks[resident_index])
    worker->blocks[resident_index] = allocate_zeroed(sizeof(Block));
  Block *block = worker->blocks[resident_index];
  unsigned thread_count = (unsigned)get_volume(worker->launch->block);
  block->worker = worker;
  block->resident_index = resident_index;
  block->thread_count = block->live_count = thread_count;
  block->started_count = block->used_stack_count = 0;
  block->next_index[0] = block->next_index[1] = block->next_index[2] = 1;
  block->barrier = (Barrier){0};
  block->ready.head = block->ready.tail;
  block->spinning.head = block->spinning.tail;
  for (unsigned warp_index = 0; warp_index * WARP_SIZE < thread_count; warp_index++) {
    unsigned lane_count = MIN(thread_count - warp_index * WARP_SIZE, WARP_SIZE);
    block->warps[warp_index] = (Warp){.live_mask = UINT32_MAX >> (WARP_SIZE - lane_count)};
  }
  if (worker->is_checked)
    begin_checked_block(&worker->checker, resident_index, thread_count);
  return block;
}

bool resume_block(Block *block, unsigned round_count) {
  Worker *worker = block->worker;
  worker->block = block;
  if (worker->is_checked)
    resume_checked_block(&worker->checker, block->resident_index);
  block->remaining_time_slices = round_count * block->live_count;
  switch_to_next_thread(block, &block->scheduler_fiber);
  return !block->live_count;
}

/* The rest is the part of the device interface that can suspend a thread. */

EXPORT int32_t cufrt_device_barrier(Worker *worker, int32_t operation, int32_t vote,
                                    const char *file, int line) {
  Block *block = worker->block;
  Barrier *barrier = &block->barrier;
  if (!barrier->waiting_count) {
    barrier->file = file;
    barrier->line = line;
  }
  barrier->has_diverged |= file != barrier->file || line != barrier->line;
  barrier->vote_count += vote != 0;
  block->barrier_waiters[barrier->waiting_count++] = (uint16_t)block->current;
  if (barrier->waiting_count == block->live_count)
    release_barrier(block);
  switch_to_next_thread(block, &block->threads[block->current].fiber);
  if (worker->is_checked)
    begin_thread_epoch(&worker->checker, block->current);
  return operation == BARRIER_AND  ? barrier->released_vote_count == barrier->released_count
         : operation == BARRIER_OR ? barrier->released_vote_count != 0
                                   : (int32_t)barrier->released_vote_count;
}

EXPORT int64_t cufrt_device_warp(Worker *worker, int32_t operation, uint32_t mask, int64_t value,
                                 int32_t argument, int32_t width, const char *file, int line) {
  Block *block = worker->block;
  unsigned self = block->current;
  /* CUDA leaves a caller outside `mask` undefined. Here it adds nothing, and gets the result. */
  if (UNLIKELY(!(mask >> self % WARP_SIZE & 1)) && auditing) {
    ErrorReport report = make_kernel_error(&worker->checker, CAUSE_OUTSIDE_MASK, file, line);
    report.lane_mask = mask;
    error_raise(&report);
  }
  block->lanes[self] = (Lane){mask, operation, argument, width, value, 0};
  join_warp_operation(block);
  suspend_thread(block);
  return block->lanes[self].result;
}

/* Called in each iteration of a loop that may be waiting for another thread. */
EXPORT void cufrt_device_spin(Worker *worker) {
  Block *block = worker->block;
  if (++block->spin_count % SPINS_PER_TIME_SLICE)
    return;
  block->threads[block->current].epoch = worker->checker.view.epoch;
  push_thread(&block->spinning, block->current);
  suspend_thread(block);
}

/* Between two barriers of the block, its first thread to resume waits for the other blocks. */
EXPORT void cufrt_device_grid_barrier(Worker *worker, const char *file, int line) {
  Block *block = worker->block;
  if (!worker->launch->is_cooperative) {
    static const char text[] = "a barrier for the whole grid needs ATTRIBUTES(GRID_GLOBAL)";
    cufrt_device_stop(worker, text, sizeof text - 1, file, line);
  }
  block->is_at_grid_barrier = false;
  cufrt_device_barrier(worker, BARRIER_PLAIN, 0, file, line);
  if (!block->is_at_grid_barrier) {
    block->is_at_grid_barrier = true;
    uint64_t block_count = get_volume(worker->launch->grid);
    uint64_t release_count = ROUND_UP(worker->grid_arrival_count + 1, block_count);
    if (++worker->grid_arrival_count == release_count && worker->is_checked)
      record_grid_barrier(&worker->checker);
    while (worker->grid_arrival_count < release_count)
      cufrt_device_spin(worker);
  }
  cufrt_device_barrier(worker, BARRIER_PLAIN, 0, file, line);
}
