/* Unwinding takes microseconds, so each call stack is cached with the stack slots of its return
 * addresses. An entry is valid if the stack pointer is the same and each slot still holds its
 * return address. */
#include "ledger/callers.h"

#include "ledger/sites.h"

#include <unwind.h>

enum { MAX_FRAMES = 32, SET_COUNT = 64, WAY_COUNT = 8 };

typedef struct {
  const char *top;
  Site site;
  int count;
  void *const *return_slots[MAX_FRAMES];
  void *frames[MAX_FRAMES];
} CachedStack;

typedef struct {
  CachedStack *stacks[SET_COUNT][WAY_COUNT];
  unsigned replacement_count;
} StackCache;

static pthread_key_t cache_key;

static void destroy_cache(void *thread_cache) {
  StackCache *cache = thread_cache;
  for (size_t i = 0; i < SET_COUNT * WAY_COUNT; i++)
    free(cache->stacks[i / WAY_COUNT][i % WAY_COUNT]);
  free(cache);
}

__attribute__((constructor)) static void create_cache_key(void) {
  pthread_key_create(&cache_key, destroy_cache);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
  CachedStack *stack = argument;
  void *const *return_slot = (void *const *)_Unwind_GetCFA(context) - 1;
  if ((const char *)return_slot < stack->top) /* the unwinder's own caller */
    return _URC_NO_REASON;
  stack->return_slots[stack->count] = return_slot;
  stack->frames[stack->count] = (void *)_Unwind_GetIP(context);
  if (!stack->frames[stack->count])
    return _URC_END_OF_STACK;
  return ++stack->count == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Reads a frame's return slot only after those of all newer frames have matched, so no read is
 * outside the stack. */
__attribute__((no_sanitize("address", "thread"))) static bool
is_current_stack(const CachedStack *stack, const char *top) {
  if (!stack || stack->top != top)
    return false;
  for (int i = 0; i < stack->count; i++)
    if (*stack->return_slots[i] != stack->frames[i])
      return false;
  return true;
}

__attribute__((noinline)) Site site_capture_callers(void) {
  const char *top = __builtin_frame_address(0);
  StackCache *cache = pthread_getspecific(cache_key);
  if (!cache)
    pthread_setspecific(cache_key, cache = allocate_zeroed(sizeof *cache));
  CachedStack **set = cache->stacks[((uintptr_t)top / 16 + entry_site) % SET_COUNT];
  for (int way = 0; way < WAY_COUNT; way++)
    if (is_current_stack(set[way], top))
      return set[way]->site;
  CachedStack *stack = allocate_zeroed(sizeof *stack);
  stack->top = top;
  _Unwind_Backtrace(add_frame, stack);
  stack->site = site_intern_frames(stack->frames, stack->count, NULL);
  CachedStack **replaced = &set[cache->replacement_count++ % WAY_COUNT];
  free(*replaced);
  *replaced = stack;
  return stack->site;
}
