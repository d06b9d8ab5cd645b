/* Finds host code that accesses managed or pinned memory while a command that uses it is pending.
 *
 * Host code is not instrumented. The allocations that pending commands can access are *watched*:
 * their pages are protected, and each access that traps is recorded and then single-stepped. Once a
 * command has run, its epochs in the shadow memory say whether it accessed the same bytes. */
#pragma once
#include "device/sim/sanitizer/state.h"

#include <signal.h>
#include <ucontext.h>

void start_host_access_tracker(HostAccessTracker *tracker);

/* Watches the host-accessible allocations of `submission` until it has run. */
void watch_command_ranges(Sanitizer *sanitizer, const Submission *submission);

/* The first unprotects all watched pages. The second protects those that still have a pending
 * command. */
void suspend_watching(Sanitizer *sanitizer);
void resume_watching(Sanitizer *sanitizer);

/* Between these two, the pages of `extent` stay unprotected. MPI may pass them to a system call,
 * which would fail instead of trapping. */
void add_watch_exemption(HostAccessTracker *tracker, Extent extent);
void remove_watch_exemption(HostAccessTracker *tracker, Extent extent);

/* Records that the MPI function `call` accesses the `bytes` at `start`. */
void record_mpi_access(Sanitizer *sanitizer, const void *start, size_t bytes, bool is_write,
                       const char *call);

/* Returns true if `signal` came from a watched page or from a single step, and has been handled. */
bool handle_watch_signal(Sanitizer *sanitizer, int signal, siginfo_t *info, ucontext_t *context);

/* Reports the host accesses that conflict with `finished`, and were made while it was pending. */
void check_host_accesses(Sanitizer *sanitizer, const HistoryEntry *finished);

static inline bool has_host_accesses(const HostAccessTracker *tracker) {
  return LOAD(tracker->access_count);
}
