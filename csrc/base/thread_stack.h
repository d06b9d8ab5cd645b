/* The stack of the calling thread. */
#pragma once
#include "base/core.h"

/* Returns the address just past the stack's oldest frame, or NULL if `address` is not on the
 * stack. */
const char *get_thread_stack_end(const void *address);

static inline bool is_in_callers_frames(const void *address) {
  return address > __builtin_frame_address(0) && get_thread_stack_end(address);
}
