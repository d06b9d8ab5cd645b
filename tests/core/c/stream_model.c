/* `stream_model SEED` makes random calls on streams and events, and compares the simulated device
 * with a model that keeps each command's predecessors as an explicit set. After every call, exactly
 * the commands that some wait has needed must have run. Prints how many waits left some pending.
 *
 * Each command fills its own byte of pinned memory, where the host can see it without waiting. */
#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef void *Handle;
int cudaHostAlloc(void **address, size_t bytes, unsigned flags);
int cudaMemsetAsync(void *address, int value, size_t bytes, Handle stream);
int cudaStreamCreateWithFlags(Handle *stream, unsigned flags);
int cudaStreamDestroy(Handle stream);
int cudaStreamSynchronize(Handle stream);
int cudaStreamWaitEvent(Handle stream, Handle event, unsigned flags);
int cudaEventCreate(Handle *event);
int cudaEventRecord(Handle event, Handle stream);
int cudaEventSynchronize(Handle event);
int cudaDeviceSynchronize(void);

/* A round has too few calls to fill the device's queue, which would run commands early. */
enum { ROUND_COUNT = 300, CALLS_PER_ROUND = 128, STREAM_COUNT = 7, EVENT_COUNT = 4, LEGACY = 0 };

/* Bit n stands for the command of the round's call n. */
typedef unsigned __int128 CommandSet;

typedef struct {
  Handle handle;
  bool is_blocking;
  CommandSet commands; /* its own, and their predecessors */
} Model;

static Model streams[STREAM_COUNT], events[EVENT_COUNT];
static CommandSet destroyed_blocking_commands, submitted, completed;
static volatile char *has_run;

static void create_stream(Model *stream) {
  *stream = (Model){.is_blocking = rand() % 2};
  assert(!cudaStreamCreateWithFlags(&stream->handle, !stream->is_blocking));
}

static CommandSet get_blocking_commands(void) {
  CommandSet commands = destroyed_blocking_commands;
  for (int i = 0; i < STREAM_COUNT; i++)
    commands |= streams[i].is_blocking ? streams[i].commands : 0;
  return commands;
}

/* Applies the implicit synchronization with the legacy default stream to a new submission. */
static void add_implicit_predecessors(Model *stream) {
  if (stream == &streams[LEGACY])
    stream->commands |= get_blocking_commands();
  else if (stream->is_blocking)
    stream->commands |= streams[LEGACY].commands;
}

/* Returns true if the call was a wait. */
static bool make_random_call(int call_index) {
  Model *stream = &streams[rand() % STREAM_COUNT], *event = &events[rand() % EVENT_COUNT];
  int choice = rand() % 100;
  if (choice < 55) {
    assert(!cudaMemsetAsync((char *)has_run + call_index, 1, 1, stream->handle));
    add_implicit_predecessors(stream);
    stream->commands |= (CommandSet)1 << call_index;
    submitted |= (CommandSet)1 << call_index;
  } else if (choice < 70) {
    assert(!cudaEventRecord(event->handle, stream->handle));
    add_implicit_predecessors(stream);
    event->commands = stream->commands;
  } else if (choice < 85) {
    assert(!cudaStreamWaitEvent(stream->handle, event->handle, 0));
    add_implicit_predecessors(stream);
    stream->commands |= event->commands;
  } else if (choice < 90 && stream != &streams[LEGACY]) {
    assert(!cudaStreamDestroy(stream->handle));
    destroyed_blocking_commands |= stream->is_blocking ? stream->commands : 0;
    create_stream(stream);
  } else if (choice < 95) {
    assert(!cudaStreamSynchronize(stream->handle));
    completed |= stream == &streams[LEGACY] ? get_blocking_commands() : stream->commands;
    return true;
  } else {
    assert(!cudaEventSynchronize(event->handle));
    completed |= event->commands;
    return true;
  }
  return false;
}

static void expect_exactly_completed(void) {
  for (int i = 0; i < CALLS_PER_ROUND; i++)
    assert(has_run[i] == (char)(completed >> i & 1));
}

static void begin_round(void) {
  for (int i = 0; i < STREAM_COUNT; i++)
    streams[i].commands = 0;
  for (int i = 0; i < EVENT_COUNT; i++)
    events[i].commands = 0;
  for (int i = 0; i < CALLS_PER_ROUND; i++)
    has_run[i] = 0;
  destroyed_blocking_commands = submitted = completed = 0;
}

int main(int argc, char **argv) {
  srand((unsigned)atoi(argv[1]));
  assert(!cudaHostAlloc((void **)&has_run, CALLS_PER_ROUND, 0));
  streams[LEGACY].is_blocking = true;
  for (int i = LEGACY + 1; i < STREAM_COUNT; i++)
    create_stream(&streams[i]);
  for (int i = 0; i < EVENT_COUNT; i++)
    assert(!cudaEventCreate(&events[i].handle));
  int partial_wait_count = 0;
  for (int round = 0; round < ROUND_COUNT; round++) {
    begin_round();
    for (int call_index = 0; call_index < CALLS_PER_ROUND; call_index++) {
      partial_wait_count += make_random_call(call_index) && completed != submitted;
      expect_exactly_completed();
    }
    assert(!cudaDeviceSynchronize());
    completed = submitted;
    expect_exactly_completed();
  }
  printf("%d\n", partial_wait_count);
}
