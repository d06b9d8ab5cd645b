#include "ledger/errors.h"

#include "interface/embed.h"
#include "interface/error_messages.h"
#include "ledger/ledger.h"
#include "ledger/sites.h"

#include <search.h>

static Lock lock = LOCK(LOCK_ERRORS);
static void *reports_by_content;
static unsigned record_count;
static THREAD_LOCAL const ErrorReport *last_report;
static ErrorReport report_past_limit;
THREAD_LOCAL bool is_called_by_python;
unsigned python_audit_count;

static int compare_reports(const void *left, const void *right) {
  const ErrorReport *a = left, *b = right;
  int order = memcmp(a, b, offsetof(ErrorReport, bytes));
  if (!order)
    order = strcmp(a->kernel, b->kernel);
  if (!order)
    order = strcmp(a->subject, b->subject);
  if (!order)
    order = strcmp(a->text, b->text);
  return order ? order : strcmp(a->other_text, b->other_text);
}

ErrorRecord *error_add_record(const ErrorReport *report) {
  if (ledger_open())
    exit_with_fatal_error(report->site);
  LOCKED(lock);
  ErrorReport **found = tfind(report, &reports_by_content, compare_reports);
  ErrorRecord *record;
  if (found) {
    record = (ErrorRecord *)((char *)*found - offsetof(ErrorRecord, report));
  } else if (record_count == MAX_ERROR_RECORDS) {
    ledger->errors_past_limit++;
    report_past_limit = *report;
    last_report = &report_past_limit;
    return NULL;
  } else {
    ErrorRecord initial = {.report = *report};
    if (!(record = ledger_append(CHUNK_ERROR, sizeof initial, &initial, sizeof initial)))
      exit_with_fatal_error(report->site);
    record_count++;
    tsearch(&record->report, &reports_by_content, compare_reports);
  }
  __atomic_fetch_add(&record->count, 1, __ATOMIC_RELAXED);
  last_report = &record->report;
  return record;
}

static void print_labeled_line(const char *label, const char *text) {
  if (*text)
    fprintf(stderr, "  %s%s\n", label, text);
}

static void print_error(const ErrorReport *report) {
  char message[MAX_MESSAGE_BYTES];
  cufrt_format_error(message, report, site_get_variable(report->alloc_site));
  fprintf(stderr, "cufrt: %s: %s\n", cufrt_error_causes[report->cause].kind, message);
  print_labeled_line("at ", site_format_name(report->site).text);
  print_labeled_line("allocated at ", site_format_name(report->alloc_site).text);
  print_labeled_line("freed at ", site_format_name(report->free_site).text);
  SiteName other_site = site_format_name(report->other_site);
  if (*other_site.text)
    fprintf(stderr, "  %s at %s\n", cufrt_error_causes[report->cause].other_site_role,
            other_site.text);
}

/* Returns true if an audit's report will include an error that is recorded now. */
static bool is_audit_active(void) { return is_ledger_persistent || LOAD(python_audit_count); }

void error_exit_with_last(void) {
  print_error(last_report);
  if (!is_audit_active())
    fputs("  `cufrt audit` runs this program to the end and reports every error.\n", stderr);
  is_stopping = true;
  exit(1);
}

void error_raise_fatal(const ErrorReport *report) {
  error_add_record(report);
  error_exit_with_last();
}

static void exit_with_failure(int status, void *unused) {
  if (!status && !is_forked)
    exit(1);
}

int error_raise(const ErrorReport *raised) {
  ErrorReport with_callers = *raised, *report = &with_callers;
  /* Queued work runs inside whichever call waits for it, so its errors get no call stack. */
  if (!*report->kernel && report->site == entry_site && report->site)
    report->site = site_attach_callers(report->site);
  ErrorRecord *record = error_add_record(report);
  if (!auditing)
    error_exit_with_last();
  /* Outside an audit, nothing else reports an error of a library that Python loaded. */
  if (!is_called_by_python && !is_audit_active() && record && LOAD(record->count) == 1) {
    print_error(report);
    /* Compiled Fortran has no way to return the error to its caller. */
    if (*report->kernel || entry_site)
      on_exit(exit_with_failure, NULL);
  }
  char message[MAX_MESSAGE_BYTES];
  cufrt_format_error(message, report, site_get_variable(report->alloc_site));
  return fail(ERROR_REPORTED, "%s: %s", cufrt_error_causes[report->cause].kind, message);
}

void error_raise_and_continue(const ErrorReport *report) {
  if (auditing) {
    error_raise(report);
    return;
  }
  error_add_record(report);
  print_error(report);
  on_exit(exit_with_failure, NULL);
}

ErrorRecord *error_get_last_record(void) {
  return last_report == &report_past_limit
             ? NULL
             : (ErrorRecord *)((char *)last_report - offsetof(ErrorRecord, report));
}

const ErrorReport *cufrt_get_last_error_report(void) { return last_report; }

void error_set_subscripts(ErrorReport *report, const Axis *axes, int rank) {
  FILE *text = fmemopen(report->text, sizeof report->text - 1, "w");
  for (int i = 0; i < rank; i++)
    fprintf(text, "%s%ld", i ? ", " : "(", axes[i].subscript);
  fputc(')', text);
  fclose(text);
  text = fmemopen(report->other_text, sizeof report->other_text - 1, "w");
  for (int i = 0; i < rank; i++) {
    fprintf(text, "%s%ld:", i ? ", " : "(", axes[i].lower);
    if (axes[i].extent < 0)
      fputc('*', text);
    else
      fprintf(text, "%ld", axes[i].lower + axes[i].extent - 1);
  }
  fputc(')', text);
  fclose(text);
}
