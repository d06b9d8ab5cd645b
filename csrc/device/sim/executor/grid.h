/* Runs the blocks of a launch. They run one after another. Further blocks become resident only
 * while the running ones keep spinning, as if they waited for another block. */
#pragma once
#include "device/sim/executor/worker.h"

/* Returns how many blocks of `thread_count` threads can be resident at once. */
size_t get_max_resident_blocks(size_t thread_count);

/* Runs all blocks of `worker->launch`. */
void run_grid(Worker *worker);
