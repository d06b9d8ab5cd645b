#include "ledger/traps.h"
#include "interface/embed.h"
#include "ledger/errors.h"
#include "ledger/ledger.h"
#include "ledger/sites.h"
#include "ledger/stacks.h"

#include <errno.h>
#include <execinfo.h>
#include <sys/mman.h>

enum { HANDLER_STACK_BYTES = 128 << 10, MAX_FRAMES = 32, RED_ZONE_BYTES = 128 };

/* The first record is reserved for a crash, so that one is available however many other traps
 * occur. */
enum { CRASH_RECORD = 0 };

static const struct {
  int number;
  const char *name;
} signals[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
               {SIGILL, "SIGILL"},   {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}};

static struct sigaction previous_actions[LENGTH(signals)];
static TrapHook *trap_hook;
static void (*notify_of_trap)(void);
static TrapRecord *records;
static bool has_pending_traps;
static pthread_key_t stack_key;

static void *get_instruction_pointer(const ucontext_t *context) {
  return (void *)context->uc_mcontext.gregs[REG_RIP];
}

static void fill_record(TrapRecord *record, const ErrorReport *report, const ucontext_t *context) {
  void *frames[MAX_FRAMES];
  int count = backtrace(frames, MAX_FRAMES), first = 0;
  while (first < count && frames[first] != get_instruction_pointer(context))
    first++;
  record->report = *report;
  stack_write(record->stack, sizeof record->stack, frames + first, count - first,
              get_instruction_pointer(context));
  RELEASE(record->state, TRAP_READY);
}

static bool claim_record(TrapRecord *record, uint32_t state) {
  return __atomic_compare_exchange_n(&record->state, &state, TRAP_WRITING, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED);
}

static _Noreturn void exit_after_trap(void) {
  traps_collect();
  error_exit_with_last();
}

/* Makes the thread call exit_after_trap() when the handler returns. Exiting prints and closes
 * Fortran's units, which a handler must not do. */
static void exit_on_return(ucontext_t *context) {
  greg_t *registers = context->uc_mcontext.gregs;
  registers[REG_RSP] = (registers[REG_RSP] - RED_ZONE_BYTES) / 16 * 16 - 8; /* as after a call */
  registers[REG_RIP] = (greg_t)exit_after_trap;
}

void trap_raise(const ErrorReport *report, ucontext_t *context) {
  size_t number = CRASH_RECORD + 1;
  while (number < TRAPS_PER_CHUNK && !claim_record(&records[number], TRAP_EMPTY))
    number++;
  if (number < TRAPS_PER_CHUNK)
    fill_record(&records[number], report, context);
  else
    __atomic_fetch_add(&ledger->errors_past_limit, 1, __ATOMIC_RELAXED);
  RELEASE(has_pending_traps, true);
  if (!auditing)
    exit_on_return(context);
  else if (notify_of_trap)
    notify_of_trap();
}

static void collect_traps(Site python_site) {
  if (!ACQUIRE(has_pending_traps) || is_forked)
    return;
  RELEASE(has_pending_traps, false);
  for (size_t number = CRASH_RECORD + 1; number < TRAPS_PER_CHUNK; number++) {
    TrapRecord *record = &records[number];
    if (!claim_record(record, TRAP_READY))
      continue;
    if (!record->report.site)
      record->report.site = python_site ? python_site : site_intern_stack_text(record->stack);
    error_add_record(&record->report);
    RELEASE(record->state, TRAP_EMPTY);
  }
}

void traps_collect(void) { collect_traps(SITE_UNKNOWN); }
void cufrt_collect_traps(void) { collect_traps(site_get_python_caller()); }
void traps_set_callback(void (*notify)(void)) { notify_of_trap = notify; }

/* An overflow is an access within a page of the stack pointer, or one after a large frame has moved
 * the stack pointer to unmapped memory. */
static bool is_stack_overflow(int signal, const siginfo_t *info, const ucontext_t *context) {
  uintptr_t top = (uintptr_t)context->uc_mcontext.gregs[REG_RSP],
            address = (uintptr_t)info->si_addr;
  return signal == SIGSEGV && info->si_code > 0 && address >= top - SYSTEM_PAGE_BYTES &&
         (address < top + SYSTEM_PAGE_BYTES ||
          msync((void *)(top / SYSTEM_PAGE_BYTES * SYSTEM_PAGE_BYTES), SYSTEM_PAGE_BYTES,
                MS_ASYNC));
}

static void forward_signal(const struct sigaction *action, int signal, siginfo_t *info,
                           void *context) {
  bool was_sent = info->si_code <= 0;
  if (action->sa_handler == SIG_DFL || (action->sa_handler == SIG_IGN && !was_sent)) {
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(signal);
  } else if (action->sa_flags & SA_SIGINFO) {
    action->sa_sigaction(signal, info, context);
  } else if (action->sa_handler != SIG_IGN) {
    action->sa_handler(signal);
  }
}

static void handle_signal(int signal, siginfo_t *info, void *context) {
  int interrupted_errno = errno;
  if (is_forked || !trap_hook || !trap_hook(signal, info, context)) {
    size_t signal_index = 0;
    while (signals[signal_index].number != signal)
      signal_index++;
    ErrorReport crash = {.cause = is_stack_overflow(signal, info, context) ? CAUSE_STACK_OVERFLOW
                                                                           : CAUSE_HOST_CRASH};
    strcpy(crash.text, signals[signal_index].name);
    fill_record(&records[CRASH_RECORD], &crash, context);
    forward_signal(&previous_actions[signal_index], signal, info, context);
    /* The program's own handler has recovered, so this was no crash. */
    RELEASE(records[CRASH_RECORD].state, TRAP_EMPTY);
  }
  errno = interrupted_errno;
}

static void free_handler_stack(void *stack) {
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  free(stack);
}

void traps_prepare_thread(void) {
  stack_t current;
  if (!ACQUIRE(records) || pthread_getspecific(stack_key) || sigaltstack(NULL, &current) ||
      current.ss_size >= HANDLER_STACK_BYTES)
    return;
  stack_t handler_stack = {.ss_sp = allocate_zeroed(HANDLER_STACK_BYTES),
                           .ss_size = HANDLER_STACK_BYTES};
  pthread_setspecific(stack_key, handler_stack.ss_sp);
  sigaltstack(&handler_stack, NULL);
}

static void install_handlers(void) {
  TrapsRecord *chunk = ledger_append(CHUNK_TRAPS, sizeof *chunk, NULL, 0);
  if (!chunk)
    exit_with_fatal_error(SITE_UNKNOWN);
  /* The first backtrace loads the unwinder, which a handler could not do. */
  backtrace((void *[1]){0}, 1);
  pthread_key_create(&stack_key, free_handler_stack);
  RELEASE(records, chunk->traps);
  /* A hook may leave by a long jump, so the signal must not stay blocked. */
  struct sigaction action = {.sa_sigaction = handle_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  for (size_t i = 0; i < LENGTH(signals); i++)
    sigaction(signals[i].number, &action, &previous_actions[i]);
}

void traps_install(TrapHook *hook) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (hook)
    trap_hook = hook;
  pthread_once(&once, install_handlers);
  stacks_find_modules();
  traps_prepare_thread();
}
