#include "device/sim/executor/grid.h"

#include "device/sim/executor/block.h"
#include "device/sim/sanitizer/guards.h"
#include "device/sim/sanitizer/thread_order.h"

enum { ROUNDS_BEFORE_SECOND_BLOCK = 64, MAX_RESIDENT_THREADS = 4 * 2048 };

/* The slot of one resident block. */
typedef struct {
  KernelView view; /* saved here while another block runs */
  Block *block;    /* NULL while the slot is free */
} Resident;

size_t get_max_resident_blocks(size_t thread_count) {
  return MIN(MAX_RESIDENT_BLOCKS, MAX_RESIDENT_THREADS / thread_count);
}

/* Copies by field: a wider load of `value` would stall behind the store that advanced it. */
static void set_indices(KernelView *view, int first_index, CuDim3 value) {
  view->indices[first_index] = (int32_t)value.x;
  view->indices[first_index + 1] = (int32_t)value.y;
  view->indices[first_index + 2] = (int32_t)value.z;
}

static void initialize_view(const Worker *worker, KernelView *view, size_t resident_index) {
  *view =
      (KernelView){.shared = get_shared_area(worker->checker.sanitizer->memory, resident_index)};
  set_indices(view, INDEX_BLOCK_DIM, worker->launch->block);
  set_indices(view, INDEX_GRID_DIM, worker->launch->grid);
  write_shared_guard(&worker->checker, view->shared);
}

/* Moves `index` to the next block of `grid`, x first. Returns false after the last block. */
static bool advance_block_index(CuDim3 *index, CuDim3 grid) {
  if (++index->x <= grid.x)
    return true;
  index->x = 1;
  if (++index->y <= grid.y)
    return true;
  index->y = 1;
  return ++index->z <= grid.z;
}

/* For RUN_BY_BLOCK and RUN_ONCE, whose threads never wait. */
static void run_blocks_without_fibers(Worker *worker) {
  const KernelLaunch *launch = worker->launch;
  CuDim3 index = {1, 1, 1};
  initialize_view(worker, &worker->view, 0);
  do {
    set_indices(&worker->view, INDEX_BLOCK, index);
    if (worker->is_checked)
      begin_checked_block(&worker->checker, 0, 0);
    worker->entry(worker, launch->parameters);
  } while (worker->mode != RUN_ONCE && advance_block_index(&index, launch->grid));
  check_shared_guard(&worker->checker, worker->view.shared);
}

static void run_blocks_with_fibers(Worker *worker) {
  const KernelLaunch *launch = worker->launch;
  Resident residents[MAX_RESIDENT_BLOCKS];
  size_t max_slots = get_max_resident_blocks(get_volume(launch->block));
  size_t slot_count = 0, unfinished_count = 0;
  CuDim3 index = {1, 1, 1};
  bool has_unstarted = true;
  while (has_unstarted || unfinished_count) {
    if (has_unstarted && unfinished_count == slot_count && slot_count < max_slots) {
      residents[slot_count].block = NULL;
      initialize_view(worker, &residents[slot_count].view, slot_count);
      slot_count++;
    }
    for (size_t slot = 0; slot < slot_count; slot++) {
      Resident *resident = &residents[slot];
      worker->view = resident->view;
      if (!resident->block && has_unstarted) {
        set_indices(&worker->view, INDEX_BLOCK, index);
        resident->block = begin_block(worker, slot);
        unfinished_count++;
        has_unstarted = advance_block_index(&index, launch->grid);
      }
      if (resident->block &&
          resume_block(resident->block, slot_count > 1 ? 1 : ROUNDS_BEFORE_SECOND_BLOCK)) {
        resident->block = NULL;
        unfinished_count--;
      }
      resident->view = worker->view;
    }
  }
  for (size_t slot = 0; slot < slot_count; slot++)
    check_shared_guard(&worker->checker, residents[slot].view.shared);
}

void run_grid(Worker *worker) {
  if (worker->mode == RUN_BY_THREAD)
    run_blocks_with_fibers(worker);
  else
    run_blocks_without_fibers(worker);
}
