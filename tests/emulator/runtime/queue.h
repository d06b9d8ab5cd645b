/* The command queue of each stream. A command executes only when a synchronization depends on it.
 * Commands that are still queued at process exit never execute. */
#pragma once
#include "calls.h"

typedef struct CUstream_st Stream;
typedef struct Command Command;

struct CUstream_st {
  Stream *next;
  unsigned flags;
  bool is_destroyed;
  Command *first, *last;
  uint64_t queued_count, finished_count;
  unsigned poll_count;
};

/* The position in `stream` after `count` commands. A zeroed position is always reached. */
typedef struct {
  Stream *stream;
  uint64_t count;
} StreamPosition;

/* Executes a command. A returned error becomes the sticky error. */
typedef cudaError_t (*CommandFunction)(void *data);

Stream *queue_create_stream(unsigned flags);
/* Returns the stream for `handle`, which may name a default stream, or NULL if it is invalid. */
Stream *queue_find_stream(cudaStream_t handle);

/* Queues `function(data)`, and frees `data` after it runs. Returns the position after it. */
StreamPosition queue_add(Stream *stream, CommandFunction function, void *data);
/* Makes later commands in `stream` wait until `position` is reached. */
void queue_add_wait(Stream *stream, StreamPosition position);
/* Returns the position that a synchronization with `stream` waits for. */
StreamPosition queue_get_sync_position(Stream *stream);

bool is_position_reached(StreamPosition position);
/* Execute commands up to `position`, or all commands. Both return the sticky error. */
cudaError_t queue_finish(StreamPosition position);
cudaError_t queue_finish_all(void);
/* Returns `cudaErrorNotReady` for the first few polls of an unreached `position`, and then executes
 * the commands, so that a polling loop terminates. */
cudaError_t queue_poll(StreamPosition position);

/* Destroys every stream except the legacy stream. All commands must have completed. */
void queue_reset(void);
