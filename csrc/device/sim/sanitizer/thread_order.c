#include "device/sim/sanitizer/thread_order.h"

#include "device/sim/sanitizer/stream_order.h"
#include "device/sim/sanitizer/uninitialized.h"

enum { NO_WARP = 0xFF };

typedef struct SharedRange {
  char *start;
  size_t bytes;
} SharedRange;

static const KernelLaunch *get_launch(const Checker *checker) {
  return &checker->kernel.command->launch;
}

void begin_checked_launch(Checker *checker) {
  CuDim3 grid = get_launch(checker)->grid, block = get_launch(checker)->block;
  checker->view.epoch_step = (grid.x | grid.y | grid.z | block.x | block.y | block.z) > 1;
}

void end_checked_launch(Checker *checker) {
  for (size_t index = 0; index < checker->kernel.used_resident_count; index++) {
    BlockState *block = &checker->residents[index];
    for (size_t i = 0; i < block->shared_range_count; i++)
      shadow_invalidate(&checker->sanitizer->shadow, block->shared_ranges[i].start,
                        block->shared_ranges[i].bytes);
    free(block->shared_ranges);
    free(block->epoch_owners);
    *block = (BlockState){0};
  }
  free(checker->kernel.block_first_epochs);
}

/* Makes `range` uninitialized, as shared memory is at the start of each block. */
static void reset_shared_range(Sanitizer *sanitizer, SharedRange range) {
  shadow_validate(&sanitizer->shadow, range.start, range.bytes);
  if (checks & CHECK_UNSET)
    poison_range(sanitizer, range.start, range.bytes);
}

void add_shared_range(Checker *checker, char *start, size_t bytes) {
  SharedRange range = {start, bytes};
  APPEND(checker->block->shared_ranges, checker->block->shared_range_count, range);
  reset_shared_range(checker->sanitizer, range);
}

/* Reserves WARP_SIZE consecutive epochs for warp `warp_index`, and returns the first. */
static uint32_t take_warp_epochs(Checker *checker, unsigned warp_index) {
  BlockState *block = checker->block;
  size_t group =
      (checker->view.last_epoch + 1 - block->phase_first_epoch + WARP_SIZE - 1) / WARP_SIZE;
  while (block->epoch_owner_capacity <= group)
    APPEND(block->epoch_owners, block->epoch_owner_capacity, NO_WARP);
  /* Other resident blocks may have taken the groups in between. */
  while (block->epoch_owner_count <= group)
    block->epoch_owners[block->epoch_owner_count++] = NO_WARP;
  block->epoch_owners[group] = (uint8_t)warp_index;
  uint32_t first_epoch = block->phase_first_epoch + (uint32_t)group * WARP_SIZE;
  checker->view.last_epoch = first_epoch + WARP_SIZE - 1;
  return first_epoch;
}

/* Tells generated code which epochs of the running block precede its last barrier. */
static void publish_block_epochs(Checker *checker) {
  const BlockState *block = checker->block;
  checker->view.block_first_epoch = block->first_epoch;
  checker->view.block_epoch_count = block->phase_first_epoch - block->first_epoch;
}

static void begin_phase(Checker *checker, unsigned thread_count) {
  checker->block->phase_first_epoch = checker->view.last_epoch + 1;
  checker->block->epoch_owner_count = 0;
  for (unsigned warp_index = 0; warp_index * WARP_SIZE < thread_count; warp_index++)
    take_warp_epochs(checker, warp_index);
  publish_block_epochs(checker);
}

/* For a launch of billions of threads, which uses up the epochs. */
static void restart_launch_epochs(Checker *checker) {
  KernelState *kernel = &checker->kernel;
  restart_epochs(checker);
  kernel->published_epoch = kernel->grid_barrier_epoch = 0;
  for (size_t i = 0; i < kernel->started_block_count; i++)
    kernel->block_first_epochs[i] = 0;
}

void begin_checked_block(Checker *checker, size_t resident_index, unsigned thread_count) {
  KernelState *kernel = &checker->kernel;
  const KernelLaunch *launch = get_launch(checker);
  BlockState *block = checker->block = &checker->residents[resident_index];
  if (checker->view.last_epoch > UINT32_MAX / 16 * 15 && kernel->used_resident_count == 1)
    restart_launch_epochs(checker);
  kernel->used_resident_count = MAX(kernel->used_resident_count, resident_index + 1);
  for (size_t i = 0; i < block->shared_range_count; i++)
    reset_shared_range(checker->sanitizer, block->shared_ranges[i]);
  bool is_first_in_slot = !block->first_epoch;
  if (is_first_in_slot && launch->dynamic_shared_bytes)
    add_shared_range(checker, kernel->view->shared, launch->dynamic_shared_bytes);
  block->first_epoch = checker->view.last_epoch + 1;
  block->has_fenced = block->has_acquired = false;
  if (!launch->is_loop)
    APPEND(kernel->block_first_epochs, kernel->started_block_count, block->first_epoch);
  begin_phase(checker, thread_count);
}

void resume_checked_block(Checker *checker, size_t resident_index) {
  checker->block = &checker->residents[resident_index];
  publish_block_epochs(checker);
}

void record_block_barrier(Checker *checker, unsigned thread_count) {
  begin_phase(checker, thread_count);
}

void record_grid_barrier(Checker *checker) {
  checker->kernel.grid_barrier_epoch = checker->view.last_epoch;
  if (!checker->concurrent_count)
    checker->view.ordered_epoch = checker->view.last_epoch;
}

uint32_t record_warp_operation(Checker *checker, unsigned warp_index) {
  return checker->block->warp_sync_epochs[warp_index] = take_warp_epochs(checker, warp_index);
}

void record_fence(Checker *checker) {
  checker->block->has_fenced = checker->kernel.has_fenced = true;
}

void record_atomic(Checker *checker, bool is_write, bool is_observed) {
  if (is_write && checker->block->has_fenced)
    checker->kernel.published_epoch = checker->view.last_epoch;
  checker->block->has_acquired |= is_observed;
}

/* Returns the index of the warp that has `epoch`, or -1 if the epoch does not belong to the current
 * phase of the running block. */
static int find_warp(const Checker *checker, uint32_t epoch) {
  const BlockState *block = checker->block;
  size_t group = (epoch - block->phase_first_epoch) / WARP_SIZE;
  bool is_listed = !get_launch(checker)->is_loop && group < block->epoch_owner_count;
  return is_listed && block->epoch_owners[group] != NO_WARP ? block->epoch_owners[group] : -1;
}

bool is_ordered_before_thread(const Checker *checker, uint32_t epoch) {
  const CheckView *view = &checker->view;
  if (epoch == view->epoch || epoch == checker->command_epoch ||
      epoch <= checker->kernel.grid_barrier_epoch ||
      epoch - view->block_first_epoch < view->block_epoch_count)
    return true;
  if (epoch <= checker->kernel.published_epoch && checker->block->has_acquired)
    return true;
  int warp_index = find_warp(checker, epoch);
  return warp_index >= 0 && warp_index == find_warp(checker, view->epoch) &&
         epoch < checker->block->warp_sync_epochs[warp_index];
}

/* Writes `noun` and the coordinates of `linear_index` in `shape`, counted from 1. It leaves out
 * trailing axes of extent 1, and returns the length as snprintf() does. */
static int format_index(char *text, size_t capacity, const char *noun, size_t linear_index,
                        CuDim3 shape) {
  size_t x = linear_index % shape.x + 1, y = linear_index / shape.x % shape.y + 1,
         z = linear_index / shape.x / shape.y + 1;
  return shape.z > 1   ? snprintf(text, capacity, "%s (%zu, %zu, %zu)", noun, x, y, z)
         : shape.y > 1 ? snprintf(text, capacity, "%s (%zu, %zu)", noun, x, y)
                       : snprintf(text, capacity, "%s %zu", noun, x);
}

ThreadName format_thread_name(const Checker *checker, uint32_t epoch) {
  const KernelState *kernel = &checker->kernel;
  const KernelLaunch *launch = get_launch(checker);
  if (launch->is_loop)
    return (ThreadName){"another iteration"};
  ThreadName name;
  int warp_index = find_warp(checker, epoch), length;
  if (warp_index >= 0) {
    size_t lane_index = (epoch - checker->block->phase_first_epoch) % WARP_SIZE;
    length = format_index(name.text, sizeof name.text, "thread",
                          (size_t)warp_index * WARP_SIZE + lane_index, launch->block);
    snprintf(name.text + length, sizeof name.text - (size_t)length, " of the same block");
    return name;
  }
  if (kernel->used_resident_count > 1)
    return (ThreadName){"a thread of another block"};
  size_t block_index = kernel->started_block_count - 1;
  while (block_index && kernel->block_first_epochs[block_index] > epoch)
    block_index--;
  length = kernel->mode == RUN_BY_THREAD
               ? snprintf(name.text, sizeof name.text, "a thread")
               : format_index(name.text, sizeof name.text, "thread",
                              epoch - kernel->block_first_epochs[block_index], launch->block);
  format_index(name.text + length, sizeof name.text - (size_t)length, " of block", block_index,
               launch->grid);
  return name;
}
