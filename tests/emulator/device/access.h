/* Checks each access of the running thread: its space, its alignment and its bounds. */
#pragma once
#include "../prelude/image.h"

/* Returns the host address of the `bytes` bytes at `address`. An invalid access fails the
 * launch. */
void *access_check(int line, Access access, Space space, uint64_t address, size_t bytes);
/* Like `access_check`, but first yields to other threads if the memory is global or shared. */
void *access_yield_and_check(int line, Access access, Space space, uint64_t address, size_t bytes);
