/* Creates and destroys the thread blocks of the current launch. */
#pragma once
#include "thread.h"

/* `index` is the block's 0-based linear index in the grid, with x varying fastest. */
Block *block_create(uint64_t index);
void block_destroy(Block *block);
