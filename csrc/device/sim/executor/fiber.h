/* User-level threads: a stack for each, and the switch between two. A suspended fiber is
 * represented by its stack pointer. */
#pragma once
#include "device/sim/constants.h"

/* Maps a stack with a guard page, and returns its top, or NULL on failure. Stacks that are used
 * together should differ in `index`. */
char *allocate_fiber_stack(unsigned index);

/* Returns a suspended fiber that will call function(argument) on the stack at `stack_top`. The
 * function must not return. */
void *create_fiber(char *stack_top, void (*function)(void *), void *argument);

/* Suspends the calling fiber, stores it in `*from`, and resumes `to`. */
void switch_fiber(void **from, void *to);
