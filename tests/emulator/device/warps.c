/* See warps.h.
 *
 * CUDA guarantees little about `activemask`, but programs rely on a GPU keeping a warp converged. A
 * lane therefore waits at `activemask` until the other lanes are blocked. The lanes at the earliest
 * PTX line then resume together, since they may still reconverge with the others. */
#include "warps.h"

#include <limits.h>
#include <string.h>

/* Bounds the wait, because other lanes may spin on a store that follows the `activemask`. */
enum { MAX_ACTIVEMASK_WAIT_STEPS = 20000 };

#define FOR_EACH_LANE(lane, set)                                                                   \
  for (int lane = 0; lane < WARP_SIZE; lane++)                                                     \
    if ((set) >> lane & 1)

void warp_exchange(int line, const char *instruction, uint32_t mask, uint64_t value,
                   WarpExchange *exchange) {
  Thread *thread = current_thread;
  if (!(mask & get_lane_bit(thread)))
    thread_fail(cudaErrorIllegalInstruction, line, "lane %u is not in the mask %#x of its own %s",
                thread->special_registers.laneid, mask, instruction);
  thread->request = (WarpRequest){instruction, mask, value, exchange};
  thread->warp->at_exchange |= get_lane_bit(thread);
  thread_wait(line);
}

static bool has_every_lane_arrived(const Warp *warp, const WarpRequest *request) {
  uint32_t expected = request->mask & warp->live;
  if (expected & ~warp->at_exchange)
    return false;
  FOR_EACH_LANE(lane, expected) {
    const WarpRequest *other = &warp->lanes[lane].request;
    if (other->mask != request->mask || strcmp(other->instruction, request->instruction))
      return false;
  }
  return true;
}

static void complete_exchange(Warp *warp, uint32_t lanes) {
  WarpExchange exchange = {.lanes = lanes};
  fill_with_poison(exchange.values, sizeof exchange.values);
  FOR_EACH_LANE(lane, lanes) { exchange.values[lane] = warp->lanes[lane].request.value; }
  FOR_EACH_LANE(lane, lanes) {
    *warp->lanes[lane].request.exchange = exchange;
    thread_wake(&warp->lanes[lane]);
  }
  warp->at_exchange &= ~lanes;
}

uint32_t warp_get_active_lanes(int line) {
  Thread *thread = current_thread;
  thread->warp->at_activemask |= get_lane_bit(thread);
  thread->warp->steps_since_activemask = 0;
  thread_wait(line);
  return thread->active_lanes;
}

static void release_earliest_activemask(Warp *warp) {
  int earliest = INT_MAX;
  uint32_t converged_lanes = 0;
  FOR_EACH_LANE(lane, warp->at_activemask) {
    if (warp->lanes[lane].waiting_line < earliest)
      earliest = warp->lanes[lane].waiting_line;
  }
  FOR_EACH_LANE(lane, warp->at_activemask) {
    if (warp->lanes[lane].waiting_line == earliest)
      converged_lanes |= 1u << lane;
  }
  FOR_EACH_LANE(lane, converged_lanes) {
    warp->lanes[lane].active_lanes = converged_lanes;
    thread_wake(&warp->lanes[lane]);
  }
  warp->at_activemask &= ~converged_lanes;
}

void warp_release_waiters(Warp *warp) {
  if (!warp->at_exchange && !warp->at_activemask)
    return;
  FOR_EACH_LANE(lane, warp->at_exchange) {
    const WarpRequest *request = &warp->lanes[lane].request;
    if (has_every_lane_arrived(warp, request))
      complete_exchange(warp, request->mask & warp->live);
  }
  if (warp->at_activemask &&
      (warp->waiting == warp->live || ++warp->steps_since_activemask > MAX_ACTIVEMASK_WAIT_STEPS))
    release_earliest_activemask(warp);
}
