/* Votes, shuffles and matches among the lanes of a warp. To release a lane is to compute its result
 * and to add its thread to the block's ready queue. */
#pragma once
#include "device/sim/executor/block.h"

/* The running thread waits in the operation that its Lane describes. Releases the lanes of that
 * operation if it was the last to arrive. */
void join_warp_operation(Block *block);

/* The running thread has finished. Releases the operations that were waiting only for it. */
void leave_warp(Block *block);

/* Releases one operation that has no mask, and returns false if there is none. Call it when no
 * thread can run, since only then is the set of active lanes known. */
bool release_unmasked_lanes(Block *block);

/* Releases every waiting lane, to end a deadlock. */
void release_all_lanes(Block *block);
