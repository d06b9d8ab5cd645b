/* See stack.h. */
#include "stack.h"

#include "thread.h"

#include <inttypes.h>
#include <stdlib.h>

static Range *get_top_range(const RangeList *locals) {
  return locals->count ? &locals->items[locals->count - 1] : NULL;
}

uint64_t stack_save(void) {
  const Range *top = get_top_range(&current_thread->locals);
  return top ? range_get_end(top) + RANGE_GAP : LOCAL_START;
}

uint64_t stack_allocate(int line, uint64_t bytes, uint64_t alignment) {
  Thread *thread = current_thread;
  if (bytes > current_launch->stack_bytes - thread->stack_bytes_used)
    thread_fail(cudaErrorIllegalAddress, line,
                "stack overflow: %" PRIu64 " more bytes, with %zu of %zu in use", bytes,
                thread->stack_bytes_used, current_launch->stack_bytes);
  if (is_coroutine_stack_low(&thread->coroutine))
    exit_with_error("%s exceeds the emulator's maximum recursion depth",
                    current_launch->kernel->name);
  uint64_t address = align_exactly(stack_save(), alignment);
  ranges_allocate(&thread->locals, address, bytes);
  thread->stack_bytes_used += bytes;
  return address;
}

void stack_restore(uint64_t saved) {
  Thread *thread = current_thread;
  Range *top;
  while ((top = get_top_range(&thread->locals)) && top->address >= saved) {
    thread->stack_bytes_used -= top->bytes;
    free(top->data);
    ranges_remove(&thread->locals, top);
  }
}
