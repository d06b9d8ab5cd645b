/* Block-wide barriers. Exited threads do not participate. */
#pragma once
#include "thread.h"

BarrierCounts barrier_wait(int line, uint32_t barrier_id, bool is_aligned, bool vote);
/* Wakes the threads at the barrier of `block` if all live threads have arrived. */
void barrier_release_waiters(Block *block);
