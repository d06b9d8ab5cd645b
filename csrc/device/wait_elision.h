/* Decides whether an assignment or a DEALLOCATE may return without waiting for the device.
 *
 * Both statements behave as if all earlier work were complete when they return. A program cannot
 * observe that the wait was elided while all queued work is on the legacy stream and touches only
 * device memory, and all later work is ordered after the legacy stream. */
#pragma once
#include <stdbool.h>

/* Call after queueing work whose completion the host may observe: work that may touch pinned or
 * managed memory, work on another stream than the legacy one, or an event record. */
void record_observable_work(void);

/* Call before a wait that covers the legacy stream and all blocking streams. */
void clear_observable_work(void);

/* Call before the program gains a way to overtake or observe the legacy stream, such as a
 * non-blocking stream or a query. Performs any wait that was elided; no later wait is elided. */
void disable_wait_elision(void);

/* Returns true if the caller may elide its wait, and must then not perform it later. */
bool try_elide_wait(void);
