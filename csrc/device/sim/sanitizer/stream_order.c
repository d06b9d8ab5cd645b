#include "device/sim/sanitizer/stream_order.h"

#include "device/sim/sanitizer/host_accesses.h"
#include "device/sim/sanitizer/reports.h"
#include "device/sim/sanitizer/sanitizer.h"

static void find_concurrent_commands(Checker *checker) {
  const History *history = &checker->sanitizer->history;
  if (history->count > checker->concurrent_capacity) {
    free(checker->concurrent);
    checker->concurrent_capacity = 2 * history->count;
    checker->concurrent =
        allocate_zeroed(checker->concurrent_capacity * sizeof *checker->concurrent);
  }
  for (size_t i = 0; i < history->count; i++)
    if (!clock_covers(&checker->submission->clock, history->entries[i].timestamp))
      checker->concurrent[checker->concurrent_count++] = &history->entries[i];
}

static void discard_epochs(Sanitizer *sanitizer) {
  sanitizer_reset(sanitizer);
  sanitizer->shadow.has_lost_writes = true;
}

static void take_command_epoch(Checker *checker) {
  CheckView *view = &checker->view;
  checker->command_epoch = view->last_epoch = checker->sanitizer->last_epoch + 1;
  view->ordered_epoch =
      checker->concurrent_count ? checker->concurrent[0]->first_epoch - 1 : checker->command_epoch;
}

void begin_checked_command(Checker *checker, const Submission *submission) {
  Sanitizer *sanitizer = checker->sanitizer;
  Shadow *shadow = &sanitizer->shadow;
  shadow_reserve(shadow, sanitizer->memory);
  /* Half of the epochs are left for the command that is about to run. */
  if (sanitizer->last_epoch > UINT32_MAX / 2)
    discard_epochs(sanitizer);
  checker->view = (CheckView){.shadowed_start = shadow->start,
                              .shadowed_bytes = shadow->bytes,
                              .shadow_words = (uintptr_t)shadow->words,
                              .writers = (uintptr_t)shadow->writers};
  checker->submission = submission;
  checker->concurrent_count = 0;
  if (checks & CHECK_ORDER)
    find_concurrent_commands(checker);
  take_command_epoch(checker);
  checker->view.epoch = checker->command_epoch;
}

void restart_epochs(Checker *checker) {
  discard_epochs(checker->sanitizer);
  checker->concurrent_count = 0;
  take_command_epoch(checker);
}

void end_checked_command(Checker *checker) {
  Sanitizer *sanitizer = checker->sanitizer;
  HistoryEntry entry = {checker->submission->command, checker->submission->timestamp,
                        checker->command_epoch, checker->view.last_epoch};
  sanitizer->last_epoch = entry.last_epoch;
  /* It happens before the rest of its own stream, and before all that is submitted from now on. */
  if (sanitizer->progress->has_other_busy_stream)
    history_append(&sanitizer->history, entry);
  check_host_accesses(sanitizer, &entry);
}

/* Returns the slot of `checker->concurrent` whose command had `epoch`, or NULL. */
static const HistoryEntry **find_concurrent_command(const Checker *checker, uint32_t epoch) {
  size_t low = 0, high = checker->concurrent_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (checker->concurrent[middle]->last_epoch < epoch)
      low = middle + 1;
    else
      high = middle;
  }
  bool is_found = low < checker->concurrent_count && has_epoch(checker->concurrent[low], epoch);
  return is_found ? &checker->concurrent[low] : NULL;
}

typedef struct {
  const Command *command;
  bool is_write;
} CommandAccess;

/* The error is located at `second`, the command that was submitted later. */
static void report_conflict(CommandAccess first, CommandAccess second, Extent extent,
                            const char *variable) {
  ErrorReport report = {.cause = CAUSE_STREAMS_UNORDERED,
                        .site = second.command->site,
                        .other_site = first.command->site};
  set_allocation_sites(&report, extent);
  COPY_TEXT(report.text, format_command_name(second.command).text);
  COPY_TEXT(report.subject, *site_get_variable(report.alloc_site)
                                ? site_get_variable(report.alloc_site)
                                : variable);
  COPY_TEXT(report.other_text, format_command_name(first.command).text);
  report.is_write = second.is_write;
  report.is_other_write = first.is_write;
  error_raise(&report);
}

void check_conflict_with_command(Checker *checker, uint32_t prior_epoch, bool is_prior_write,
                                 bool is_write, const void *address, const char *variable) {
  const HistoryEntry **slot = find_concurrent_command(checker, prior_epoch);
  if (!slot)
    return;
  CommandAccess prior = {(*slot)->command, is_prior_write};
  CommandAccess running = {checker->submission->command, is_write};
  Extent extent = find_extent(checker->sanitizer->memory, address);
  if (checker->submission->timestamp.sequence_number > (*slot)->timestamp.sequence_number)
    report_conflict(prior, running, extent, variable);
  else
    report_conflict(running, prior, extent, variable);
  /* Each pair of commands is reported once. */
  const HistoryEntry **end = checker->concurrent + --checker->concurrent_count;
  memmove(slot, slot + 1, (size_t)(end - slot) * sizeof *slot);
}

bool may_command_conflict(const Checker *checker) {
  const Sanitizer *sanitizer = checker->sanitizer;
  return checker->concurrent_count || sanitizer->progress->pending_count ||
         has_host_accesses(&sanitizer->host);
}

void check_command_range(Checker *checker, const char *start, size_t bytes, bool is_write) {
  Shadow *shadow = &checker->sanitizer->shadow;
  Allocation *allocation = find_allocation(checker->sanitizer->memory, start);
  if (!allocation)
    return;
  shadow_validate_allocation(shadow, allocation, start, bytes);
  /* A word that is only partly in the range is skipped: another command may own the rest. */
  ShadowWord *first = get_shadow_word(shadow, start + WORD_BYTES - 1);
  ShadowWord *end = get_shadow_word(shadow, start + bytes);
  uint32_t ordered_epoch = checker->view.ordered_epoch, command_epoch = checker->command_epoch;
  for (ShadowWord *word = first; checker->concurrent_count && word < end; word++) {
    if (word->write_epoch > ordered_epoch)
      check_conflict_with_command(checker, word->write_epoch, true, is_write, start, "");
    if (is_write && word->read_epoch > ordered_epoch)
      check_conflict_with_command(checker, word->read_epoch, false, is_write, start, "");
  }
  for (ShadowWord *word = first; word < end; word++)
    *(is_write ? &word->write_epoch : &word->read_epoch) = command_epoch;
}
