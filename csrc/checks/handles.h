/* Tracks a program's live streams and events, under audit. */
#pragma once
#include "base/core.h"

/* `kind` is RESOURCE_STREAMS or RESOURCE_EVENTS. */
void handle_register(void *handle, uint16_t kind);
void handle_unregister(void *handle);
void handles_clear(void);

/* For the leak search at the program's end. handles_begin_search() returns the number of handles to
 * find. handle_mark_reachable() returns true if `word` is a handle that was not yet marked.
 * handles_end_search() counts the unmarked handles as leaked. */
size_t handles_begin_search(void);
bool handle_mark_reachable(const void *word);
void handles_end_search(void);
