/* The table of error causes and the formatting of their messages, for the core and for Python. */
#pragma once
#include "interface/ledger_format.h"

#include <stddef.h>

typedef enum { BLAME_PROGRAM, BLAME_COMPILER } Blame;

/* A row of error_causes.def. */
typedef struct {
  const char *kind;
  Blame blame;
  const char *other_site_role, *message;
} CauseDefinition;

enum { MAX_MESSAGE_BYTES = 1024 };

#pragma GCC visibility push(default)
extern const CauseDefinition cufrt_error_causes[CAUSE_COUNT];

/* Writes the message of `report` to `message`, which has MAX_MESSAGE_BYTES. `allocation_name` is
 * the variable at `report->alloc_site`, or "". Every field but `cause` may come from a damaged
 * file. */
void cufrt_format_error(char *message, const ErrorReport *report, const char *allocation_name);
#pragma GCC visibility pop
