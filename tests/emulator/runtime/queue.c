/* See queue.h. */
#include "queue.h"

#include <stdlib.h>

enum { MAX_NOT_READY_POLLS = 3 };

struct Command {
  Command *next;
  uint64_t sequence_number; /* unique across all streams */
  CommandFunction function; /* NULL if the command only waits */
  void *data;
  StreamPosition after;
};

/* Streams are never freed, because a `StreamPosition` may still refer to them. */
static Stream legacy;
static Stream *streams = &legacy;
static _Thread_local Stream *per_thread;
static uint64_t last_sequence_number;

Stream *queue_create_stream(unsigned flags) {
  Stream *stream = allocate_zeroed(sizeof *stream);
  stream->flags = flags;
  stream->next = streams;
  return streams = stream;
}

Stream *queue_find_stream(cudaStream_t handle) {
  if (!handle || handle == cudaStreamLegacy)
    return &legacy;
  if (handle == cudaStreamPerThread) {
    if (!per_thread || per_thread->is_destroyed)
      per_thread = queue_create_stream(cudaStreamDefault);
    return per_thread;
  }
  for (Stream *stream = streams; stream; stream = stream->next)
    if (stream == handle && !stream->is_destroyed)
      return stream;
  return NULL;
}

static StreamPosition get_last_position(Stream *stream) {
  return (StreamPosition){stream, stream->queued_count};
}

bool is_position_reached(StreamPosition position) {
  return !position.stream || position.stream->finished_count >= position.count;
}

static StreamPosition append_command(Stream *stream, CommandFunction function, void *data,
                                     StreamPosition after) {
  Command *command = allocate_zeroed(sizeof *command);
  *command = (Command){.sequence_number = ++last_sequence_number,
                       .function = function,
                       .data = data,
                       .after = after};
  if (stream->first)
    stream->last->next = command;
  else
    stream->first = command;
  stream->last = command;
  stream->queued_count++;
  return get_last_position(stream);
}

static bool is_blocking(const Stream *stream) {
  return stream != &legacy && !(stream->flags & cudaStreamNonBlocking);
}

/* The legacy stream and the blocking streams synchronize with each other. */
static void join_blocking_streams(void) {
  for (Stream *other = streams; other; other = other->next)
    if (is_blocking(other) && other->first)
      append_command(&legacy, NULL, NULL, get_last_position(other));
}

StreamPosition queue_add(Stream *stream, CommandFunction function, void *data) {
  if (stream == &legacy)
    join_blocking_streams();
  return append_command(stream, function, data,
                        is_blocking(stream) ? get_last_position(&legacy) : (StreamPosition){0});
}

void queue_add_wait(Stream *stream, StreamPosition position) {
  queue_add(stream, NULL, NULL);
  append_command(stream, NULL, NULL, position);
}

StreamPosition queue_get_sync_position(Stream *stream) {
  if (stream == &legacy)
    join_blocking_streams();
  return get_last_position(stream);
}

static void execute_first_command(Stream *stream) {
  Command *command = stream->first;
  queue_finish(command->after);
  if (command->function && !sticky_error)
    sticky_error = command->function(command->data);
  stream->first = command->next;
  stream->finished_count++;
  stream->poll_count = 0;
  free(command->data);
  free(command);
}

cudaError_t queue_finish(StreamPosition position) {
  while (!is_position_reached(position))
    execute_first_command(position.stream);
  return sticky_error;
}

/* Runs the stream with the newest command first, to expose missing ordering between streams. */
cudaError_t queue_finish_all(void) {
  for (;;) {
    Stream *newest = NULL;
    for (Stream *stream = streams; stream; stream = stream->next)
      if (stream->first &&
          (!newest || stream->last->sequence_number > newest->last->sequence_number))
        newest = stream;
    if (!newest)
      return sticky_error;
    queue_finish(get_last_position(newest));
  }
}

cudaError_t queue_poll(StreamPosition position) {
  if (!is_position_reached(position) && position.stream->poll_count++ < MAX_NOT_READY_POLLS)
    return cudaErrorNotReady;
  RETURN_ON_ERROR(queue_finish(position));
  return cudaSuccess;
}

void queue_reset(void) {
  for (Stream *stream = streams; stream != &legacy; stream = stream->next)
    stream->is_destroyed = true;
}
