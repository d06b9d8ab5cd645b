/* See events.h. */
#include "events.h"

#include "../device/grid.h"
#include "../device/printing.h"
#include "queue.h"

#include <search.h>
#include <stdlib.h>

typedef struct CUevent_st {
  unsigned flags;
  StreamPosition position;
  uint64_t recording; /* the number of the latest recording, or 0 */
  uint64_t time;
} Event;

typedef struct {
  Event *event;
  uint64_t number;
} Recording;

static void *live_events;
static uint64_t last_recording;

static int compare_addresses(const void *left, const void *right) {
  return (left > right) - (left < right);
}

static bool is_live(const Event *event) { return tfind(event, &live_events, compare_addresses); }

void events_reset(void) {
  tdestroy(live_events, free);
  live_events = NULL;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  NEEDS_DEVICE;
  unsigned supported_flags = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
  REQUIRE(event && !(flags & ~supported_flags), cudaErrorInvalidValue);
  *event = allocate_zeroed(sizeof(Event));
  (*event)->flags = flags;
  tsearch(*event, &live_events, compare_addresses);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  NEEDS_DEVICE;
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  NEEDS_DEVICE;
  REQUIRE(is_live(event), cudaErrorInvalidResourceHandle);
  tdelete(event, &live_events, compare_addresses);
  free(event);
  return cudaSuccess;
}

/* The event may have been destroyed or recorded again since this command was queued. */
static cudaError_t record_timestamp(void *data) {
  const Recording *recording = data;
  if (is_live(recording->event) && recording->event->recording == recording->number)
    recording->event->time = advance_device_clock();
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  NEEDS_DEVICE;
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream && is_live(event), cudaErrorInvalidResourceHandle);
  Recording *recording = allocate_zeroed(sizeof *recording);
  event->recording = ++last_recording;
  *recording = (Recording){event, event->recording};
  event->position = queue_add(stream, record_timestamp, recording);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned flags) {
  NEEDS_DEVICE;
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream && is_live(event), cudaErrorInvalidResourceHandle);
  REQUIRE(flags == cudaEventWaitDefault, cudaErrorInvalidValue);
  queue_add_wait(stream, event->position);
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  NEEDS_DEVICE;
  REQUIRE(is_live(event), cudaErrorInvalidResourceHandle);
  cudaError_t error = queue_finish(event->position);
  printing_flush();
  RETURN_ON_ERROR(error);
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  NEEDS_DEVICE;
  REQUIRE(is_live(event), cudaErrorInvalidResourceHandle);
  return queue_poll(event->position);
}

static bool is_timed(const Event *event) {
  return is_live(event) && event->recording && !(event->flags & cudaEventDisableTiming);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  NEEDS_DEVICE;
  REQUIRE(milliseconds, cudaErrorInvalidValue);
  REQUIRE(is_timed(start) && is_timed(end), cudaErrorInvalidResourceHandle);
  if (!is_position_reached(start->position) || !is_position_reached(end->position))
    return cudaErrorNotReady;
  *milliseconds = (int64_t)(end->time - start->time) / 1e6;
  return cudaSuccess;
}
