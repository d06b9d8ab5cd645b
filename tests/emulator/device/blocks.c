/* See blocks.h. */
#include "blocks.h"

#include <stdlib.h>

static Dim3 delinearize_index(uint64_t index, Dim3 extents) {
  return (Dim3){index % extents.x, index / extents.x % extents.y, index / extents.x / extents.y};
}

static void add_thread(Block *block, uint64_t block_index, uint32_t index) {
  const Launch *launch = current_launch;
  Thread *thread = &block->threads[index];
  thread->special_registers =
      (SpecialRegisters){.tid = delinearize_index(index, launch->block),
                         .ntid = launch->block,
                         .ctaid = delinearize_index(block_index, launch->grid),
                         .nctaid = launch->grid,
                         .cluster_nctaid = launch->cluster,
                         .laneid = index % WARP_SIZE,
                         .warpid = index / WARP_SIZE,
                         .dynamic_smem_size = launch->dynamic_shared_bytes};
  thread->block = block;
  thread->warp = &block->warps[thread->special_registers.warpid];
  thread->warp->lanes = thread - thread->special_registers.laneid;
  thread->warp->live |= get_lane_bit(thread);
}

Block *block_create(uint64_t index) {
  const Kernel *kernel = current_launch->kernel;
  Block *block = allocate_zeroed(sizeof *block);
  block->thread_count = block->live_count = count_elements(current_launch->block);
  block->threads = allocate_zeroed(block->thread_count * sizeof(Thread));
  block->warps = allocate_zeroed((block->thread_count / WARP_SIZE + 1) * sizeof(Warp));
  for (uint32_t i = 0; i < block->thread_count; i++)
    add_thread(block, index, i);

  ranges_allocate(&block->shared, DYNAMIC_SHARED_START, current_launch->dynamic_shared_bytes);
  for (size_t i = 0; i < kernel->shared_count; i++)
    if (!kernel->shared[i]->is_dynamic)
      ranges_allocate(&block->shared, kernel->shared[i]->address, kernel->shared[i]->bytes);
  return block;
}

void block_destroy(Block *block) {
  for (uint32_t i = 0; i < block->thread_count; i++) {
    coroutine_discard(&block->threads[i].coroutine);
    ranges_free_all(&block->threads[i].locals);
  }
  ranges_free_all(&block->shared);
  free(block->threads);
  free(block->warps);
  free(block);
}
