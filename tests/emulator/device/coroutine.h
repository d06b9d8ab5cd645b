/* Stackful coroutines, which switch to and from a single scheduler. */
#pragma once
#include <setjmp.h>
#include <stdbool.h>

/* A zero-initialized coroutine has not started. */
typedef struct {
  jmp_buf resume_point;
  char *stack;
} Coroutine;

/* Runs `coroutine` until it suspends. The first call starts `body`, which must never return. */
void coroutine_resume(Coroutine *coroutine, void (*body)(void));
void coroutine_suspend(Coroutine *coroutine);
/* Releases the stack of `coroutine` without unwinding it. */
void coroutine_discard(Coroutine *coroutine);
/* Returns true if `coroutine`, which must be running, has too little stack for deeper calls. */
bool is_coroutine_stack_low(const Coroutine *coroutine);
