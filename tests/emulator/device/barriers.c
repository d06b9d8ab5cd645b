/* See barriers.h. */
#include "barriers.h"

/* PTX leaves an aligned barrier undefined unless the whole warp executes the same instruction. */
static void check_warp_convergence(int line) {
  const Warp *warp = current_thread->warp;
  if (!warp->at_barrier)
    return;
  int other_line = warp->lanes[__builtin_ctz(warp->at_barrier)].waiting_line;
  if (other_line != line)
    thread_fail(cudaErrorIllegalInstruction, line,
                "another lane of the warp waits at the barrier in line %d", other_line);
}

BarrierCounts barrier_wait(int line, uint32_t barrier_id, bool is_aligned, bool vote) {
  Thread *thread = current_thread;
  Block *block = thread->block;
  if (is_aligned)
    check_warp_convergence(line);
  if (!block->barrier.threads)
    block->barrier_id = barrier_id;
  /* A thread at a different barrier is never counted, which correctly results in a deadlock. */
  if (barrier_id == block->barrier_id) {
    block->barrier.threads++;
    block->barrier.votes += vote;
    thread->warp->at_barrier |= get_lane_bit(thread);
  }
  thread_wait(line);
  return thread->barrier_counts;
}

void barrier_release_waiters(Block *block) {
  if (block->barrier.threads != block->live_count)
    return;
  for (uint32_t i = 0; i < block->thread_count; i++) {
    Thread *thread = &block->threads[i];
    if (thread->warp->at_barrier & get_lane_bit(thread)) {
      thread->warp->at_barrier &= ~get_lane_bit(thread);
      thread->barrier_counts = block->barrier;
      thread_wake(thread);
    }
  }
  block->barrier = (BarrierCounts){0};
}
