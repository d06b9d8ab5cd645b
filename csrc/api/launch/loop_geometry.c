/* Chooses the grid and the block of a kernel loop. */
#include "base/core.h"
#include "interface/program.h"

enum {
  AXES = 3,
  BLOCK_THREADS = 256,
  MAX_BLOCK_DEPTH = 64,
  /* In a nest, a block of several rows reuses more of a stencil's data. With reductions, a narrower
   * one leaves each thread several iterations of the innermost loop, whose loads can overlap. */
  NEST_ROW_THREADS = 64,
  REDUCTION_ROW_THREADS = 32,
  /* Each block ends with a partial result, which the last block reads. */
  MAX_REDUCTION_BLOCKS = 1024,
  MIN_LIGHT_ITERATIONS = 4
};

static const int64_t max_blocks[AXES] = {INT32_MAX, 65535, 65535};

static int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

/* Doubles `*threads` until it covers `limit`, or the block would exceed BLOCK_THREADS. */
static void widen_axis(int32_t *threads, int64_t limit, int64_t *block_threads) {
  for (; *threads < limit && *block_threads * 2 <= BLOCK_THREADS; *block_threads *= 2)
    *threads *= 2;
}

static void choose_block(int32_t *block, unsigned stars, const int64_t *trips, int32_t flags) {
  int64_t block_threads = 1;
  for (int axis = 0; axis < AXES; axis++)
    block_threads *= MIN(MAX(block[axis], 1), 2 * BLOCK_THREADS);
  int64_t row_threads = flags & LOOP_HAS_REDUCTIONS ? REDUCTION_ROW_THREADS : NEST_ROW_THREADS;
  int64_t limits[AXES] = {MIN(trips[0], row_threads), trips[1], MIN(trips[2], MAX_BLOCK_DEPTH)};
  for (int axis = 0; axis < AXES; axis++)
    if (stars >> axis & 1)
      widen_axis(&block[axis], limits[axis], &block_threads);
  if (stars & 1)
    widen_axis(&block[0], trips[0], &block_threads);
}

static void choose_grid(int32_t *grid, unsigned stars, const int32_t *block, const int64_t *trips,
                        int32_t flags) {
  int64_t reduction_blocks = MAX_REDUCTION_BLOCKS;
  for (int axis = AXES - 1; axis >= 0; axis--) {
    int64_t iterations = !axis && flags & LOOP_IS_LIGHT ? MIN_LIGHT_ITERATIONS : 1;
    int64_t blocks = MAX(divide_up(trips[axis], MAX(block[axis], 1) * iterations), 1);
    int64_t limit = flags & LOOP_HAS_REDUCTIONS ? reduction_blocks : max_blocks[axis];
    /* Below the limit, each block gets the same number of rounds. */
    if (stars >> axis & 1)
      grid[axis] = (int32_t)divide_up(blocks, divide_up(blocks, limit));
    /* A grid that the program computed for no iterations is empty, which CUDA would reject. */
    grid[axis] = MAX(grid[axis], 1);
    reduction_blocks = MAX(reduction_blocks / grid[axis], 1);
  }
}

int32_t cufrt_choose_loop_geometry(int32_t *extents, int32_t stars, int64_t x_trips,
                                   int64_t y_trips, int64_t z_trips, int32_t flags) {
  const int64_t trips[AXES] = {x_trips, y_trips, z_trips};
  int32_t *grid = extents, *block = extents + AXES;
  if (flags & LOOP_IS_SERIAL) {
    for (int i = 0; i < 2 * AXES; i++)
      extents[i] = 1;
  } else {
    choose_block(block, (unsigned)stars >> AXES, trips, flags);
    choose_grid(grid, (unsigned)stars, block, trips, flags);
  }
  bool covers = true;
  for (int axis = 0; axis < AXES; axis++) {
    int64_t threads = (int64_t)grid[axis] * block[axis];
    covers &= trips[axis] <= threads && threads <= INT32_MAX;
  }
  return covers;
}

void cufrt_warn_once(int32_t *is_printed, const char *message) {
  if (!__atomic_exchange_n(is_printed, 1, __ATOMIC_RELAXED))
    fprintf(stderr, "%s\n", message);
}
