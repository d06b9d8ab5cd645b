/* Streams and events, and the order in which their commands run.
 *
 * A command runs as late as CUDA allows: when a host thread waits for it, or when the device has
 * too many pending. So a missing synchronization shows. Vector clocks hold the order:
 *
 * - A stream's clock covers its last command and all that happen before that one.
 * - An event is a snapshot of a stream's clock.
 * - A host thread waits by joining a clock into its own, and running all that it then covers.
 *
 * These functions need the device's lock. */
#pragma once
#include "device/sim/command.h"

typedef struct SimDevice SimDevice;
typedef struct QueueEntry QueueEntry;

typedef struct Stream {
  bool is_blocking; /* it synchronizes with the legacy default stream */
  bool is_destroyed;
  Timestamp last; /* of its last submission; the stream ID is valid before the first */
  VectorClock clock;
  QueueEntry *head, *tail; /* its pending commands, oldest first */
  struct Stream *next_busy;
} Stream;

typedef struct {
  bool has_timing;
  unsigned reference_count; /* the program's, and one for each pending record */
  Timestamp record;         /* of its last record; the sequence number is 0 before the first */
  VectorClock clock;
  uint64_t time_ns; /* when that record ran */
} Event;

/* The streams of one device. */
typedef struct {
  Stream legacy;
  uint64_t last_stream_id;
  Stream *busy_streams; /* those with pending commands, by the sequence number of their oldest */
  QueueProgress progress;
  VectorClock completed;        /* covers exactly the commands that have run */
  pthread_key_t host_clock_key; /* each host thread's VectorClock for this device */
  QueueEntry *free_entries;
} Scheduler;

void scheduler_start(Scheduler *scheduler);

Stream *create_stream(SimDevice *device, bool is_blocking);
Event *create_event(bool has_timing);

/* These free their argument once its pending commands have run. */
void destroy_stream(Stream *stream);
void release_event(Event *event);

/* These three add to the end of `stream`. The first takes over the caller's reference. */
void submit_command(SimDevice *device, Stream *stream, const Command *command);
void submit_event_record(SimDevice *device, Stream *stream, Event *event);
void submit_event_wait(SimDevice *device, Stream *stream, const Event *event);

bool is_stream_complete(const Stream *stream);
bool is_event_complete(const SimDevice *device, const Event *event);

/* These run the commands that the calling thread has to wait for. */
void synchronize_stream(SimDevice *device, Stream *stream);
void synchronize_event(SimDevice *device, const Event *event);
void synchronize_device(SimDevice *device);

/* Runs the oldest pending command, if there is one. */
void run_oldest_command(SimDevice *device);
