#include "device/fence.h"

#include "interface/embed.h"

typedef struct {
  int device;
  CuStream stream;
  CuEvent event; /* NULL until one is recorded after the stream's work */
  Fence fence;   /* the first fence that waits for it */
} PendingWork;

static Lock lock = LOCK(LOCK_FENCES);
static PendingWork *pending; /* oldest first */
static size_t pending_count;
static Fence newest, last_complete;
static bool has_unfenced_work;

bool is_stream_capturing(CuStream stream) {
  CuCaptureStatus status = 0;
  return cuda.StreamIsCapturing(stream, &status) || status;
}

/* After a failure `work->event` stays NULL, and its fence incomplete, until the next attempt. */
static void record_event(PendingWork *work) {
  int current = device_get_current();
  if (work->device != current && device_select(work->device))
    return;
  CuEvent event = NULL;
  if (!is_stream_capturing(work->stream) &&
      !cuda.EventCreateWithFlags(&event, CU_EVENT_NO_TIMING)) {
    if (cuda.EventRecord(event, work->stream))
      cuda.EventDestroy(event);
    else
      work->event = event;
  }
  if (work->device != current)
    device_select(current);
}

static void record_all_events(void) {
  for (size_t i = 0; i < pending_count; i++)
    if (!pending[i].event)
      record_event(&pending[i]);
}

static void remove_finished_work(void) {
  ASSERT_HELD(lock);
  size_t finished_count = 0;
  while (finished_count < pending_count && pending[finished_count].event &&
         !cuda.EventQuery(pending[finished_count].event))
    cuda.EventDestroy(pending[finished_count++].event);
  if (finished_count)
    memmove(pending, pending + finished_count, (pending_count -= finished_count) * sizeof *pending);
  RELEASE(last_complete, pending_count ? pending[0].fence - 1 : newest);
}

void fence_record_work(CuStream stream, int device) {
  {
    LOCKED(lock);
    size_t i = pending_count;
    while (i && pending[i - 1].fence > newest &&
           (pending[i - 1].stream != stream || pending[i - 1].device != device))
      i--;
    if (!i || pending[i - 1].fence <= newest)
      APPEND(pending, pending_count, (PendingWork){device, stream, NULL, newest + 1});
    RELEASE(has_unfenced_work, true);
  }
  /* CU_STREAM_PER_THREAD is a different stream on each thread, so this thread must record the
   * event. */
  if (stream == CU_STREAM_PER_THREAD)
    fence_insert();
}

Fence fence_insert(void) {
  if (ACQUIRE(has_unfenced_work)) {
    PRESERVE_LAST_ERROR;
    LOCKED(lock);
    RELEASE(newest, newest + 1);
    RELEASE(has_unfenced_work, false);
    record_all_events();
    remove_finished_work();
  }
  return ACQUIRE(newest);
}

bool is_fence_complete(Fence fence) {
  if (LIKELY(fence <= ACQUIRE(last_complete)))
    return true;
  PRESERVE_LAST_ERROR;
  LOCKED(lock);
  if (pending_count && !pending[0].event && pending[0].fence <= newest)
    record_event(&pending[0]);
  remove_finished_work();
  return fence <= last_complete;
}

void fence_invalidate_device(int device) {
  LOCKED(lock);
  size_t kept_count = 0;
  for (size_t i = 0; i < pending_count; i++)
    if (pending[i].device != device)
      pending[kept_count++] = pending[i];
  pending_count = kept_count;
}

void cufrt_fence_stream(void *stream) {
  if (!is_device_started())
    return;
  PRESERVE_LAST_ERROR;
  if (!stream || !is_stream_capturing(stream)) {
    fence_record_work(stream, device_get_current());
    fence_insert();
  }
}
