/* Assigns epochs to the threads of a checked launch, and tracks the barriers, warp operations and
 * fences that order them. */
#pragma once
#include "device/sim/sanitizer/state.h"

/* These go between begin_checked_command() and end_checked_command(). */
void begin_checked_launch(Checker *checker);
void end_checked_launch(Checker *checker);

/* Starts the block of `checker->kernel.view` in slot `resident_index`, and reserves an epoch for
 * each of `thread_count` threads. If that is 0, the kernel's entry takes the epochs itself. */
void begin_checked_block(Checker *checker, size_t resident_index, unsigned thread_count);
void resume_checked_block(Checker *checker, size_t resident_index);

/* Gives thread `thread_index` of the running block its first epoch since the last barrier. */
static inline void begin_thread_epoch(Checker *checker, unsigned thread_index) {
  checker->view.epoch = checker->block->phase_first_epoch + thread_index;
}

/* Makes `bytes` at `start` a shared variable of the running block, and of its slot's later ones. */
void add_shared_range(Checker *checker, char *start, size_t bytes);

void record_block_barrier(Checker *checker, unsigned thread_count);
void record_grid_barrier(Checker *checker);

/* Returns the new epoch of the first lane of warp `warp_index`. The other lanes' follow it. */
uint32_t record_warp_operation(Checker *checker, unsigned warp_index);

void record_fence(Checker *checker);

/* `is_observed` says that the thread uses the value that it found. */
void record_atomic(Checker *checker, bool is_write, bool is_observed);

/* Returns true if `epoch`, which belongs to the running launch, happens before the running thread.
 */
bool is_ordered_before_thread(const Checker *checker, uint32_t epoch);

/* Such as "thread 5 of block 2". */
typedef struct {
  char text[96];
} ThreadName;
ThreadName format_thread_name(const Checker *checker, uint32_t epoch);
