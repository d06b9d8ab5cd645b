#include "device/sim/executor/warp.h"

#include "device/sim/sanitizer/thread_order.h"

/* In this file, `lanes` are the WARP_SIZE lanes of one warp, and `group` is a mask of them. */

static int64_t compute_shuffle(const Lane *lanes, uint32_t group, int lane) {
  const Lane *own = &lanes[lane];
  int width = own->width > 0 ? own->width : WARP_SIZE, first = lane / width * width;
  int source = own->operation == WARP_INDEXED ? first + (own->argument & (width - 1))
               : own->operation == WARP_UP    ? lane - own->argument
               : own->operation == WARP_DOWN  ? lane + own->argument
                                              : lane ^ own->argument;
  bool is_outside = source >= first + width || source < (own->operation == WARP_XOR ? 0 : first);
  if (is_outside)
    return own->value;
  /* The value of a lane outside `group` is undefined on a GPU, where it is mostly 0. */
  return group >> source & 1 ? lanes[source].value : 0;
}

static int64_t compute_lane_result(const Lane *lanes, uint32_t group, int lane) {
  int operation = lanes[lane].operation % AMONG_ACTIVE_LANES;
  if (operation >= WARP_INDEXED && operation <= WARP_XOR)
    return compute_shuffle(lanes, group, lane);
  uint32_t matching = 0;
  for (int other = 0; other < WARP_SIZE; other++)
    if (group >> other & 1 && (operation >= WARP_MATCH_ANY ? lanes[other].value == lanes[lane].value
                                                           : lanes[other].value))
      matching |= 1u << other;
  return operation == WARP_ALL         ? matching == group
         : operation == WARP_ANY       ? matching != 0
         : operation == WARP_MATCH_ALL ? (matching == group ? group : 0)
                                       : matching;
}

/* Returns the mask of the waiting lanes that have the same operation and mask as `lane`. */
static uint32_t find_matching_callers(const Block *block, unsigned warp_index, int lane) {
  const Lane *lanes = &block->lanes[warp_index * WARP_SIZE];
  uint32_t matching = 0;
  for (int other = 0; other < WARP_SIZE; other++)
    matching |= (uint32_t)(lanes[other].operation == lanes[lane].operation &&
                           lanes[other].mask == lanes[lane].mask)
                << other;
  return matching & block->warps[warp_index].waiting_mask;
}

static void release_lanes(Block *block, unsigned warp_index, uint32_t group) {
  Lane *lanes = &block->lanes[warp_index * WARP_SIZE];
  Worker *worker = block->worker;
  uint32_t first_epoch =
      worker->is_checked && group ? record_warp_operation(&worker->checker, warp_index) : 0;
  for (int lane = 0; lane < WARP_SIZE; lane++)
    if (group >> lane & 1) {
      unsigned thread_index = warp_index * WARP_SIZE + (unsigned)lane;
      block->threads[thread_index].epoch = first_epoch + (uint32_t)lane;
      lanes[lane].result = compute_lane_result(lanes, group & lanes[lane].mask, lane);
      push_thread(&block->ready, thread_index);
    }
  block->warps[warp_index].waiting_mask &= ~group;
}

static inline void release_if_complete(Block *block, unsigned warp_index, int lane) {
  const Warp *warp = &block->warps[warp_index];
  uint32_t expected = block->lanes[warp_index * WARP_SIZE + (unsigned)lane].mask & warp->live_mask;
  if (expected & ~warp->waiting_mask)
    return;
  uint32_t callers = find_matching_callers(block, warp_index, lane);
  if (!(expected & ~callers))
    release_lanes(block, warp_index, callers);
}

void join_warp_operation(Block *block) {
  unsigned warp_index = block->current / WARP_SIZE, lane = block->current % WARP_SIZE;
  block->warps[warp_index].waiting_mask |= 1u << lane;
  release_if_complete(block, warp_index, (int)lane);
}

void leave_warp(Block *block) {
  unsigned warp_index = block->current / WARP_SIZE;
  Warp *warp = &block->warps[warp_index];
  warp->live_mask &= ~(1u << block->current % WARP_SIZE);
  for (int lane = 0; warp->waiting_mask && lane < WARP_SIZE; lane++)
    if (warp->waiting_mask >> lane & 1)
      release_if_complete(block, warp_index, lane);
}

bool release_unmasked_lanes(Block *block) {
  for (unsigned warp_index = 0; warp_index * WARP_SIZE < block->thread_count; warp_index++)
    for (uint32_t waiting = block->warps[warp_index].waiting_mask; waiting;
         waiting &= waiting - 1) {
      int lane = __builtin_ctz(waiting);
      if (block->lanes[warp_index * WARP_SIZE + (unsigned)lane].operation >= AMONG_ACTIVE_LANES) {
        release_lanes(block, warp_index, find_matching_callers(block, warp_index, lane));
        return true;
      }
    }
  return false;
}

void release_all_lanes(Block *block) {
  for (unsigned warp_index = 0; warp_index * WARP_SIZE < block->thread_count; warp_index++)
    release_lanes(block, warp_index, block->warps[warp_index].waiting_mask);
}
