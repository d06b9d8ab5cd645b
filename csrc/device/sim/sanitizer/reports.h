/* Builds the records of errors in device code, and counts those that repeat. */
#pragma once
#include "device/sim/sanitizer/state.h"
#include "ledger/errors.h"

/* Returns an error of the running kernel. Its site is `file` and `line`, or the launch if `file` is
 * NULL. */
ErrorReport make_kernel_error(const Checker *checker, ErrorCause cause, const char *file, int line);

/* Returns an error of the running thread at an access, with the device code's call stack. */
ErrorReport make_access_error(const Checker *checker, ErrorCause cause, int access_index);

/* Sets where the allocation of `extent` was allocated and freed, if the ledger tracks it. */
void set_allocation_sites(ErrorReport *report, Extent extent);

/* If this launch site has raised an error of `cause` at this access before, counts it again and
 * returns true. That is far cheaper than building the record for each of a million threads. */
bool count_if_reported(const Checker *checker, ErrorCause cause, int access_index);

/* Raises `report`, and records it for count_if_reported(). */
void raise_access_error(const Checker *checker, int access_index, const ErrorReport *report);

/* Such as "kernel `scale`" or "a copy". */
typedef struct {
  char text[88];
} CommandName;
CommandName format_command_name(const Command *command);
