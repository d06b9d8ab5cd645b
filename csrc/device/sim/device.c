#include "device/sim/device.h"

#include "device/sim/executor/worker.h"
#include "device/sim/sanitizer/sanitizer.h"

#include <search.h>

SimDevice sim_devices[DEVICE_COUNT] = {{
    .ordinal = 0,
    .lock = RECURSIVE_LOCK(LOCK_SIMULATOR),
    .limits = {1024, 1 << 20, 8 << 20}, /* the sizes of the stack, the printf buffer and the heap */
}};

int start_sim_device(SimDevice *device) {
  if (device->worker)
    return 0;
  int error = memory_start(&device->memory);
  if (error)
    return error;
  scheduler_start(&device->scheduler);
  sanitizer_start(&device->sanitizer, &device->memory, &device->scheduler.progress);
  device->worker = create_worker(&device->sanitizer);
  return 0;
}

static void destroy_stream_handle(void *stream) { destroy_stream(stream); }
static void destroy_event_handle(void *event) { release_event(event); }

void reset_sim_device(SimDevice *device) {
  synchronize_device(device);
  tdestroy(device->streams, destroy_stream_handle);
  tdestroy(device->events, destroy_event_handle);
  tdestroy(device->registered_ranges, free);
  device->streams = device->events = device->registered_ranges = NULL;
  STORE(device->sticky_error, 0);
  sanitizer_reset(&device->sanitizer);
  memory_reset(&device->memory);
}
