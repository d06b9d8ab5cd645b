/* Finds commands on different streams that access the same bytes with nothing to order them. */
#pragma once
#include "device/sim/sanitizer/state.h"

/* Gives the command of `submission` its first epoch, and finds the concurrent commands. */
void begin_checked_command(Checker *checker, const Submission *submission);

/* Adds the running command to the history, and compares its accesses with the host's. */
void end_checked_command(Checker *checker);

/* Clears the shadow memory and starts counting epochs again, for when they are running out.
 * Conflicts with earlier accesses are missed. */
void restart_epochs(Checker *checker);

/* The running command's access to `address` conflicts with an access by an earlier command, in
 * `prior_epoch`. Raises an error if that command is concurrent. `variable` names the memory if its
 * allocation has no name. */
void check_conflict_with_command(Checker *checker, uint32_t prior_epoch, bool is_prior_write,
                                 bool is_write, const void *address, const char *variable);

/* Returns false if the running command cannot conflict with another command or with the host, so
 * that check_command_range() may be skipped. */
bool may_command_conflict(const Checker *checker);

/* Checks and records an access by the running command as a whole, as a copy makes. */
void check_command_range(Checker *checker, const char *start, size_t bytes, bool is_write);
