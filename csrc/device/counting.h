/* Counts a process's CUDA calls, and the commands, waits and bus traffic that they cause. */
#pragma once
#include "device/cuda_table.h"

/* With CUFRT_COUNT_CALLS set, wraps each function of `table`, and prints the totals at exit. */
void count_calls_if_requested(CudaTable *table);
