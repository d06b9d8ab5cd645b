/* Records the program errors that the core detects. Python converts the records to findings. */
#pragma once
#include "interface/numbers.h"
#include "ledger/sites.h"

/* Records `report`. Returns ERROR_REPORTED under audit, and otherwise stops the program. */
int error_raise(const ErrorReport *report);

/* Records `report` and stops the program, under audit too. */
_Noreturn void error_raise_fatal(const ErrorReport *report);

/* Records `report`, and does not stop the program. Returns NULL past MAX_ERROR_RECORDS. */
ErrorRecord *error_add_record(const ErrorReport *report);

/* Returns the record of this thread's last error, or NULL if that was past MAX_ERROR_RECORDS. */
ErrorRecord *error_get_last_record(void);

/* Prints this thread's last error, and exits with status 1. */
_Noreturn void error_exit_with_last(void);

/* Raises an error that CUDA lets the program handle. Outside an audit, the error is printed, the
 * program continues, and its exit status cannot be 0. */
void error_raise_and_continue(const ErrorReport *report);

/* Set during a call from Python's API, which converts an error to an exception. */
extern THREAD_LOCAL bool is_called_by_python;

/* The number of active `with cufrt.audit()` statements. */
extern unsigned python_audit_count;

/* Sets `text` to the subscripts and `other_text` to the bounds, each in parentheses. */
void error_set_subscripts(ErrorReport *report, const Axis *axes, int rank);

/* For an entry point that cannot return `error`. Ends the program at the current site, unless
 * `error` is 0 or an audit has recorded it. */
static inline void exit_unless_reported(int error) {
  if (error && error != ERROR_REPORTED)
    exit_with_fatal_error(site_get_current());
}
