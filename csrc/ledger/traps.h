/* Errors that arrive as signals.
 *
 * A handler must not lock or allocate, so it fills a preallocated record in the ledger. Python can
 * read that record after a crash; otherwise traps_collect() converts it to an ordinary error
 * record. */
#pragma once
#include "base/core.h"

#include <signal.h>
#include <ucontext.h>

/* Returns true if the hook handled the signal. It may call only async-signal-safe functions. */
typedef bool TrapHook(int signal, siginfo_t *info, ucontext_t *context);

/* Installs the signal handlers. A signal that `hook` does not handle is recorded as a crash, and
 * then forwarded to the previous handler. `hook` may be NULL. */
void traps_install(TrapHook *hook);

/* Gives this thread an alternate signal stack, so that the handlers can run after a stack
 * overflow. */
void traps_prepare_thread(void);

/* Records `report` with the interrupted call stack, from a TrapHook. Outside an audit, the program
 * exits with that error as soon as the handler has returned. */
void trap_raise(const ErrorReport *report, ucontext_t *context);

void traps_collect(void);

/* `notify` is called in the handler after each trap_raise(). */
void traps_set_callback(void (*notify)(void));
