#include "device/sim/stream.h"

#include "device/sim/device.h"
#include "device/sim/executor/worker.h"
#include "device/sim/sanitizer/host_accesses.h"
#include "device/sim/sanitizer/sanitizer.h"

/* When the oldest pending command is this many submissions old, the older half of them run. */
enum { QUEUE_DEPTH = 512 };

/* The record of an event and the wait for one take a position in the FIFO, but have no command. */
struct QueueEntry {
  Submission submission;
  Event *recorded_event;
  QueueEntry *next;
};

static void free_host_clock(void *clock) {
  clock_destroy(clock);
  free(clock);
}

static VectorClock *get_host_clock(const Scheduler *scheduler) {
  VectorClock *clock = pthread_getspecific(scheduler->host_clock_key);
  if (UNLIKELY(!clock))
    pthread_setspecific(scheduler->host_clock_key, clock = allocate_zeroed(sizeof *clock));
  return clock;
}

void scheduler_start(Scheduler *scheduler) {
  *scheduler = (Scheduler){.legacy.is_blocking = true,
                           .progress = {.oldest_number = 1, .next_number = 1},
                           .completed.floor = 1};
  pthread_key_create(&scheduler->host_clock_key, free_host_clock);
}

Stream *create_stream(SimDevice *device, bool is_blocking) {
  Stream *stream = allocate_zeroed(sizeof *stream);
  stream->is_blocking = is_blocking;
  stream->last.stream_id = ++device->scheduler.last_stream_id;
  return stream;
}

static void free_stream_if_unused(Stream *stream) {
  if (!stream->is_destroyed || stream->head)
    return;
  clock_destroy(&stream->clock);
  free(stream);
}

void destroy_stream(Stream *stream) {
  stream->is_destroyed = true;
  free_stream_if_unused(stream);
}

Event *create_event(bool has_timing) {
  Event *event = allocate_zeroed(sizeof *event);
  *event = (Event){.has_timing = has_timing, .reference_count = 1};
  return event;
}

void release_event(Event *event) {
  if (--event->reference_count)
    return;
  clock_destroy(&event->clock);
  free(event);
}

bool is_stream_complete(const Stream *stream) { return !stream->head; }

bool is_event_complete(const SimDevice *device, const Event *event) {
  return clock_covers(&device->scheduler.completed, event->record);
}

static Timestamp get_head_timestamp(const Stream *stream) {
  return stream->head->submission.timestamp;
}

/* Inserts `stream` into the sorted list of busy streams, at or after `link`. */
static void insert_busy_stream(Stream **link, Stream *stream) {
  uint64_t sequence_number = get_head_timestamp(stream).sequence_number;
  while (*link && get_head_timestamp(*link).sequence_number < sequence_number)
    link = &(*link)->next_busy;
  stream->next_busy = *link;
  *link = stream;
}

/* Removes and returns the oldest pending entry that `clock` covers, or returns NULL. */
static QueueEntry *dequeue_covered_entry(Scheduler *scheduler, const VectorClock *clock) {
  Stream **link = &scheduler->busy_streams;
  while (*link && !clock_covers(clock, get_head_timestamp(*link)))
    link = &(*link)->next_busy;
  Stream *stream = *link;
  if (!stream)
    return NULL;
  QueueEntry *entry = stream->head;
  *link = stream->next_busy;
  scheduler->progress.pending_count--;
  scheduler->progress.has_other_busy_stream = scheduler->busy_streams;
  if ((stream->head = entry->next))
    insert_busy_stream(link, stream);
  else
    free_stream_if_unused(stream);
  return entry;
}

/* Marks `entry` as complete, and recycles it. */
static void retire_entry(Scheduler *scheduler, QueueEntry *entry) {
  Event *event = entry->recorded_event;
  if (event) {
    if (event->record.sequence_number == entry->submission.timestamp.sequence_number)
      event->time_ns = get_monotonic_ns();
    release_event(event);
  }
  if (entry->submission.command)
    release_command(entry->submission.command);
  clock_advance(&scheduler->completed, entry->submission.timestamp);
  entry->next = scheduler->free_entries;
  scheduler->free_entries = entry;
}

/* Publishes the oldest pending sequence number, and drops the state that only older ones needed. */
static void update_progress(SimDevice *device) {
  Scheduler *scheduler = &device->scheduler;
  const Submission *oldest =
      scheduler->busy_streams ? &scheduler->busy_streams->head->submission : NULL;
  uint64_t next_number = scheduler->progress.next_number;
  STORE(scheduler->progress.oldest_number,
        oldest ? oldest->timestamp.sequence_number : next_number);
  clock_raise_floor(&scheduler->completed, scheduler->progress.oldest_number);
  /* Later submissions have floors at least as high, so all cover what is below this one. */
  history_discard_before(&device->sanitizer.history, oldest ? oldest->clock.floor : next_number);
}

/* Runs the pending commands that `clock` covers, in the order of their submission. */
static void run_covered_commands(SimDevice *device, const VectorClock *clock) {
  Scheduler *scheduler = &device->scheduler;
  ASSERT_HELD(device->lock);
  bool has_device_access = false;
  for (QueueEntry *entry; (entry = dequeue_covered_entry(scheduler, clock));) {
    if (entry->submission.command && !has_device_access) {
      begin_device_access(&device->sanitizer);
      has_device_access = true;
    }
    /* The commands after a failed kernel are dropped. */
    if (entry->submission.command && !device->sticky_error)
      STORE(device->sticky_error, execute_command(device->worker, &entry->submission));
    retire_entry(scheduler, entry);
  }
  update_progress(device);
  if (has_device_access)
    end_device_access(&device->sanitizer);
}

static void run_commands_before(SimDevice *device, uint64_t sequence_number) {
  run_covered_commands(device, &(VectorClock){.floor = sequence_number});
}

void run_oldest_command(SimDevice *device) {
  run_commands_before(device, device->scheduler.progress.oldest_number + 1);
}

/* Makes `clock` cover all that has been submitted to `stream`. */
static void join_stream(VectorClock *clock, const Stream *stream) {
  if (!clock_covers(clock, stream->last))
    clock_join(clock, &stream->clock);
}

static void join_blocking_streams(VectorClock *clock, const Scheduler *scheduler) {
  for (const Stream *stream = scheduler->busy_streams; stream; stream = stream->next_busy)
    if (stream->is_blocking)
      join_stream(clock, stream);
}

/* Advances the clock of `stream` to a new submission by the calling thread. */
static void advance_stream_clock(Scheduler *scheduler, Stream *stream) {
  /* Host threads can synchronize by means that the simulator does not see, such as a mutex. So each
   * is assumed to know of every command that has completed, whichever thread waited for it. */
  VectorClock *host_clock = get_host_clock(scheduler);
  clock_join(host_clock, &scheduler->completed);
  clock_join(&stream->clock, host_clock);
  if (stream == &scheduler->legacy)
    join_blocking_streams(&stream->clock, scheduler);
  else if (stream->is_blocking)
    join_stream(&stream->clock, &scheduler->legacy);
  stream->last.sequence_number = scheduler->progress.next_number;
  clock_advance(&stream->clock, stream->last);
}

/* Appends an entry for `command`, which may be NULL, to the FIFO of `stream`. */
static QueueEntry *enqueue_entry(SimDevice *device, Stream *stream, const Command *command) {
  Scheduler *scheduler = &device->scheduler;
  QueueProgress *progress = &scheduler->progress;
  ASSERT_HELD(device->lock);
  if (progress->next_number - progress->oldest_number == QUEUE_DEPTH)
    run_commands_before(device, progress->oldest_number + QUEUE_DEPTH / 2 + 1);
  advance_stream_clock(scheduler, stream);
  STORE(progress->next_number, progress->next_number + 1);
  progress->pending_count++;

  QueueEntry *entry =
      scheduler->free_entries ? scheduler->free_entries : allocate_zeroed(sizeof *entry);
  scheduler->free_entries = entry->next;
  entry->submission.command = command;
  entry->submission.timestamp = stream->last;
  clock_assign(&entry->submission.clock, &stream->clock);
  entry->recorded_event = NULL;
  entry->next = NULL;

  if (stream->head) {
    stream->tail->next = entry;
  } else {
    stream->head = entry;
    insert_busy_stream(&scheduler->busy_streams, stream);
  }
  return stream->tail = entry;
}

void submit_command(SimDevice *device, Stream *stream, const Command *command) {
  QueueEntry *entry = enqueue_entry(device, stream, command);
  if (UNLIKELY(command->is_order_checked))
    watch_command_ranges(&device->sanitizer, &entry->submission);
}

void submit_event_record(SimDevice *device, Stream *stream, Event *event) {
  enqueue_entry(device, stream, NULL)->recorded_event = event;
  event->reference_count++;
  event->record = stream->last;
  clock_assign(&event->clock, &stream->clock);
  /* With no command before it and no time to read, a delay could reveal no error. The pool only
   * polls its events, and would grow until the program next waited. */
  if (device->scheduler.progress.pending_count == 1 && !event->has_timing)
    run_covered_commands(device, &event->clock);
}

void submit_event_wait(SimDevice *device, Stream *stream, const Event *event) {
  clock_join(&stream->clock, &event->clock);
  enqueue_entry(device, stream, NULL);
}

void synchronize_stream(SimDevice *device, Stream *stream) {
  Scheduler *scheduler = &device->scheduler;
  VectorClock *host_clock = get_host_clock(scheduler);
  clock_join(host_clock, &stream->clock);
  if (stream == &scheduler->legacy)
    join_blocking_streams(host_clock, scheduler);
  run_covered_commands(device, host_clock);
}

void synchronize_event(SimDevice *device, const Event *event) {
  VectorClock *host_clock = get_host_clock(&device->scheduler);
  clock_join(host_clock, &event->clock);
  run_covered_commands(device, host_clock);
}

void synchronize_device(SimDevice *device) {
  VectorClock *host_clock = get_host_clock(&device->scheduler);
  clock_raise_floor(host_clock, device->scheduler.progress.next_number);
  run_covered_commands(device, host_clock);
}
