#include "device/sim/sanitizer/history.h"

void history_append(History *history, HistoryEntry entry) {
  retain_command(entry.command);
  APPEND(history->entries, history->count, entry);
}

void history_discard_before(History *history, uint64_t sequence_number) {
  size_t kept_count = 0;
  for (size_t i = 0; i < history->count; i++) {
    if (history->entries[i].timestamp.sequence_number < sequence_number)
      release_command(history->entries[i].command);
    else
      history->entries[kept_count++] = history->entries[i];
  }
  history->count = kept_count;
}
