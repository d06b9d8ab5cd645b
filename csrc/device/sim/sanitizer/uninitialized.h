/* Finds uses of uninitialized data by its value. Fresh memory is filled with the poison value
 * UNSET_WORD, so any copy carries the state along. No computed real has those bits. An integer
 * might, and so needs more evidence. */
#pragma once
#include "device/sim/sanitizer/state.h"

void poison_range(Sanitizer *sanitizer, char *start, size_t bytes);

/* Records whether the `bytes` at `start`, which a copy has just written, hold the poison value. */
void record_copied_poison(Sanitizer *sanitizer, const char *start, size_t bytes);

/* Checks the value that a read with the ACCESS_ `flags` is about to load from `address`. */
void check_initialized(Checker *checker, char *address, int32_t bytes, int32_t flags,
                       int32_t access_index);

/* The same for a local variable whose `bits` equal the poison value. `is_certain` says that no
 * valid value of its type does. Returns the bits that the thread is to continue with. */
int64_t check_poisoned_local(Checker *checker, int64_t bits, bool is_certain, int32_t access_index);
