/* Vector clocks, which hold the happens-before order of one device's commands.
 *
 * Commands are numbered in the order of submission, across all streams. A clock *covers* the
 * commands that happen before its owner's next operation. It stores the highest covered sequence
 * number of each stream, and a floor that stands for all older entries. So its size depends on the
 * streams that have recent commands, not on how many streams the program has created. */
#pragma once
#include "base/core.h"

/* Identifies one submitted command. Sequence numbers start at 1, and stream IDs are never reused.
 */
typedef struct {
  uint64_t stream_id, sequence_number;
} Timestamp;

/* A zeroed clock is valid, and covers nothing. */
typedef struct {
  uint64_t floor;     /* every command with a lower sequence number is covered */
  Timestamp *entries; /* sorted by stream ID, and none below the floor */
  uint32_t count, capacity;
} VectorClock;

bool clock_covers(const VectorClock *clock, Timestamp timestamp);

/* Makes `clock` cover the command at `timestamp`, and the earlier ones of the same stream. */
void clock_advance(VectorClock *clock, Timestamp timestamp);

/* Makes `clock` cover every command whose sequence number is below `floor`. */
void clock_raise_floor(VectorClock *clock, uint64_t floor);

/* Makes `clock` also cover all that `other` covers. */
void clock_join(VectorClock *clock, const VectorClock *other);

/* Makes `clock` a snapshot of `source`. */
void clock_assign(VectorClock *clock, const VectorClock *source);

void clock_destroy(VectorClock *clock);
