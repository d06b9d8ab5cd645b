/* The checked commands that have run, for as long as a pending command may be concurrent with them.
 * It maps an epoch in a shadow word back to its command. */
#pragma once
#include "device/sim/command.h"

typedef struct {
  const Command *command; /* retained while it is in a History */
  Timestamp timestamp;
  uint32_t first_epoch, last_epoch;
} HistoryEntry;

typedef struct {
  HistoryEntry *entries; /* in the order of execution, which is that of their epochs */
  size_t count;
} History;

void history_append(History *history, HistoryEntry entry);

/* Removes the entries whose sequence numbers are below `sequence_number`. */
void history_discard_before(History *history, uint64_t sequence_number);

static inline void history_clear(History *history) { history_discard_before(history, UINT64_MAX); }

static inline bool has_epoch(const HistoryEntry *entry, uint32_t epoch) {
  return epoch - entry->first_epoch <= entry->last_epoch - entry->first_epoch;
}
