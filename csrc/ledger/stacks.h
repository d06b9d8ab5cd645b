/* Call stacks as text: one line of "offset module" for each frame outside this library. */
#pragma once
#include "base/core.h"

/* Records the address ranges of the loaded modules. It is fast if none was loaded since the last
 * call. */
void stacks_find_modules(void);

/* Returns the index of the first of `frames` at which the stack, having left this library, enters
 * it again, or `count` if it does not. */
int stack_count_outside_frames(void *const *frames, int count);

/* Writes as many whole frames as fit in `capacity`. `interrupted` is the one frame that is not a
 * return address, or NULL. Resolves only the modules that stacks_find_modules() recorded, and is
 * async-signal-safe. */
void stack_write(char *text, size_t capacity, void *const *frames, int count,
                 const void *interrupted);
