/* CUDA's calls for streams and events. A handle is the address of a Stream or an Event. */
#include "device/sim/api/calls.h"

#include <search.h>

/* cudaEventBlockingSync, cudaEventDisableTiming and cudaEventInterprocess. */
enum { ALL_EVENT_FLAGS = 7 };

static int compare_handles(const void *left, const void *right) {
  return (left > right) - (left < right);
}

/* These two return NULL for an invalid `handle`. */
static Stream *find_stream(SimDevice *device, CuStream handle) {
  if ((uintptr_t)handle <= (uintptr_t)CU_STREAM_PER_THREAD)
    return &device->scheduler.legacy;
  return tfind(handle, &device->streams, compare_handles) ? handle : NULL;
}

static Event *find_event(SimDevice *device, CuEvent handle) {
  return tfind(handle, &device->events, compare_handles) ? handle : NULL;
}

/* Returns and records the error of a submission to `stream`, which is NULL for an invalid handle.
 */
static CuError validate_submission(const SimDevice *device, const Stream *stream) {
  return record_error(stream ? device->sticky_error : CU_INVALID_HANDLE);
}

CuError submit_to_handle(SimDevice *device, CuStream handle, const Command *command) {
  LOCKED(device->lock);
  Stream *stream = find_stream(device, handle);
  CuError error = validate_submission(device, stream);
  if (error)
    release_command(command);
  else
    submit_command(device, stream, command);
  return error;
}

CuError sim_DeviceSynchronize(void) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  synchronize_device(device);
  return record_error(device->sticky_error);
}

CuError sim_StreamCreateWithPriority(CuStream *handle, unsigned flags, int priority) {
  if (!handle || flags & ~(unsigned)CU_STREAM_NON_BLOCKING)
    return record_error(CU_INVALID_VALUE);
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  *handle = create_stream(device, !(flags & CU_STREAM_NON_BLOCKING));
  tsearch(*handle, &device->streams, compare_handles);
  return 0;
}

CuError sim_StreamDestroy(CuStream handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  if (!tdelete(handle, &device->streams, compare_handles))
    return record_error(CU_INVALID_HANDLE);
  destroy_stream(handle);
  return 0;
}

CuError sim_StreamQuery(CuStream handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  const Stream *stream = find_stream(device, handle);
  if (!stream)
    return record_error(CU_INVALID_HANDLE);
  return is_stream_complete(stream) ? record_error(device->sticky_error) : CU_NOT_READY;
}

CuError sim_StreamSynchronize(CuStream handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  Stream *stream = find_stream(device, handle);
  if (!stream)
    return record_error(CU_INVALID_HANDLE);
  synchronize_stream(device, stream);
  return record_error(device->sticky_error);
}

CuError sim_StreamWaitEvent(CuStream stream_handle, CuEvent event_handle, unsigned flags) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  Stream *stream = find_stream(device, stream_handle);
  const Event *event = find_event(device, event_handle);
  CuError error = event ? validate_submission(device, stream) : record_error(CU_INVALID_HANDLE);
  if (!error)
    submit_event_wait(device, stream, event);
  return error;
}

/* The simulated device has no graphs, so no stream is ever being captured. */
CuError sim_StreamIsCapturing(CuStream handle, CuCaptureStatus *status) {
  *status = 0;
  return 0;
}

CuError sim_ThreadExchangeStreamCaptureMode(CuCaptureMode *mode) {
  CuCaptureMode previous = sim_host_thread.capture_mode;
  sim_host_thread.capture_mode = *mode;
  *mode = previous;
  return 0;
}

CuError sim_EventCreateWithFlags(CuEvent *handle, unsigned flags) {
  if (!handle || flags & ~(unsigned)ALL_EVENT_FLAGS)
    return record_error(CU_INVALID_VALUE);
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  *handle = create_event(!(flags & CU_EVENT_NO_TIMING));
  tsearch(*handle, &device->events, compare_handles);
  return 0;
}

CuError sim_EventDestroy(CuEvent handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  if (!tdelete(handle, &device->events, compare_handles))
    return record_error(CU_INVALID_HANDLE);
  release_event(handle);
  return 0;
}

CuError sim_EventRecord(CuEvent event_handle, CuStream stream_handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  Stream *stream = find_stream(device, stream_handle);
  Event *event = find_event(device, event_handle);
  CuError error = event ? validate_submission(device, stream) : record_error(CU_INVALID_HANDLE);
  if (!error)
    submit_event_record(device, stream, event);
  return error;
}

CuError sim_EventQuery(CuEvent handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  const Event *event = find_event(device, handle);
  if (!event)
    return record_error(CU_INVALID_HANDLE);
  return is_event_complete(device, event) ? record_error(device->sticky_error) : CU_NOT_READY;
}

CuError sim_EventSynchronize(CuEvent handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  const Event *event = find_event(device, handle);
  if (!event)
    return record_error(CU_INVALID_HANDLE);
  synchronize_event(device, event);
  return record_error(device->sticky_error);
}

static bool has_recorded_time(const Event *event) {
  return event && event->has_timing && event->record.sequence_number;
}

/* The result is the time that this CPU took between the two records, and says nothing of a GPU. */
CuError sim_EventElapsedTime(float *milliseconds, CuEvent start_handle, CuEvent end_handle) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  const Event *start = find_event(device, start_handle), *end = find_event(device, end_handle);
  if (!has_recorded_time(start) || !has_recorded_time(end))
    return record_error(CU_INVALID_HANDLE);
  if (!is_event_complete(device, start) || !is_event_complete(device, end))
    return CU_NOT_READY;
  *milliseconds = (float)((double)(int64_t)(end->time_ns - start->time_ns) * 1e-6);
  return 0;
}
