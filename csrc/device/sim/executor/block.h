/* Schedules the threads of a block under RUN_BY_THREAD, where they may wait for each other. A
 * thread gets a fiber of its own only when it has to wait; otherwise the next one runs on the same
 * stack.
 */
#pragma once
#include "device/sim/executor/worker.h"

typedef struct {
  void *fiber; /* while it is suspended */
  int32_t index[3];
  uint32_t epoch; /* with which it resumes from a warp operation or a spin */
} Thread;

/* A thread's call of a warp operation. */
typedef struct {
  uint32_t mask;
  int32_t operation, argument, width;
  int64_t value, result;
} Lane;

typedef struct {
  uint32_t live_mask, waiting_mask;
} Warp;

/* A ring of thread indices. */
typedef struct {
  unsigned head, tail;
  uint16_t threads[MAX_BLOCK_THREADS];
} ThreadQueue;

typedef struct {
  unsigned waiting_count, vote_count;
  unsigned released_count, released_vote_count; /* the same two, of the previous barrier */
  const char *file;                             /* where the first thread waits */
  int line;
  bool has_diverged;
} Barrier;

struct Block {
  Worker *worker;
  size_t resident_index;
  void *scheduler_fiber; /* the caller of resume_block() */
  unsigned thread_count, started_count, live_count, used_stack_count;
  unsigned current; /* the linear index of the running thread */
  int32_t next_index[3];
  unsigned spin_count;
  unsigned remaining_time_slices; /* for spinning threads, before the block yields */
  bool is_at_grid_barrier;
  Barrier barrier;
  ThreadQueue ready, spinning;
  uint16_t barrier_waiters[MAX_BLOCK_THREADS];
  Thread threads[MAX_BLOCK_THREADS];
  Lane lanes[MAX_BLOCK_THREADS];
  Warp warps[MAX_BLOCK_THREADS / WARP_SIZE];
  char *stacks[MAX_BLOCK_THREADS];
};

/* Prepares the block that `worker->view` describes, in slot `resident_index`. */
Block *begin_block(Worker *worker, size_t resident_index);

/* Runs `block`, and returns true once all its threads have finished. Returns false if they have
 * spun for `round_count` time slices each; it must then be resumed later. */
bool resume_block(Block *block, unsigned round_count);

static inline void push_thread(ThreadQueue *queue, unsigned thread_index) {
  queue->threads[queue->tail++ % MAX_BLOCK_THREADS] = (uint16_t)thread_index;
}
