/* Warp-collective instructions. Between them, each lane is scheduled independently. */
#pragma once
#include "thread.h"

/* Blocks until every live lane in `mask` has reached the same `instruction` with the same `mask`,
 * and then stores each lane's `value` in `exchange`. */
void warp_exchange(int line, const char *instruction, uint32_t mask, uint64_t value,
                   WarpExchange *exchange);
/* Implements `activemask`: returns the mask of the lanes that are converged at `line`. */
uint32_t warp_get_active_lanes(int line);
/* Wakes the lanes of `warp` whose wait is over. Call after each scheduler step of a lane. */
void warp_release_waiters(Warp *warp);
