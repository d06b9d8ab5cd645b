/* See coroutine.h. `setcontext` is used only to start a coroutine on its stack. Later switches use
 * `_longjmp`, which makes no system call. Its fortified variant would reject a change of stack. */
#undef _FORTIFY_SOURCE
#include "coroutine.h"

#include "base.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 4 << 20, MIN_FREE_STACK_BYTES = 1 << 20 };

static jmp_buf scheduler;
static char **free_stacks;
static size_t stack_count, free_stack_count;

static char *acquire_stack(void) {
  if (free_stack_count)
    return free_stacks[--free_stack_count];
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (stack == MAP_FAILED)
    exit_with_error("cannot map a coroutine stack of %d bytes", STACK_BYTES);
  /* A thread typically uses only one or two pages of its stack. */
  madvise(stack, STACK_BYTES, MADV_NOHUGEPAGE);
  free_stacks = checked_realloc(free_stacks, ++stack_count * sizeof *free_stacks);
  return stack;
}

static void start_coroutine(Coroutine *coroutine, void (*body)(void)) {
  coroutine->stack = acquire_stack();
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = coroutine->stack, .ss_size = STACK_BYTES};
  context.uc_link = NULL;
  makecontext(&context, body, 0);
  setcontext(&context);
}

void coroutine_resume(Coroutine *coroutine, void (*body)(void)) {
  if (_setjmp(scheduler))
    return;
  if (coroutine->stack)
    _longjmp(coroutine->resume_point, 1);
  start_coroutine(coroutine, body);
}

void coroutine_suspend(Coroutine *coroutine) {
  if (!_setjmp(coroutine->resume_point))
    _longjmp(scheduler, 1);
}

void coroutine_discard(Coroutine *coroutine) {
  if (coroutine->stack)
    free_stacks[free_stack_count++] = coroutine->stack;
  coroutine->stack = NULL;
}

bool is_coroutine_stack_low(const Coroutine *coroutine) {
  return (char *)__builtin_frame_address(0) < coroutine->stack + MIN_FREE_STACK_BYTES;
}
