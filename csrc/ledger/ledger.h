/* The mapped file that holds every record, so that it outlives a crash. */
#pragma once
#include "base/core.h"

extern LedgerHeader *ledger;

/* True under `cufrt audit`, which reads the file afterwards. */
extern bool is_ledger_persistent;

int ledger_open(void);

/* Appends a chunk of `bytes` and returns it. Its first `start_bytes` are a copy of `start`, except
 * for the Chunk header, and the rest are zero. Returns NULL, with cufrt_error() set, if the file
 * cannot grow. Chunks never move. */
void *ledger_append(uint32_t tag, size_t bytes, const void *start, size_t start_bytes);
