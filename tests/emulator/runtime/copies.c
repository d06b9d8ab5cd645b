/* The CUDA calls that copy. Each returns as early as CUDA's "API synchronization behavior" allows:
 *
 *   from      to        cudaMemcpy                           cudaMemcpyAsync
 *   pageable  device    waits for the stream, stages, queues  stages, queues
 *   pinned    device    completes                            queues
 *   device    device    queues                               queues
 *   device    host      completes                            queues
 *   host      host      completes                            completes
 *
 * Managed memory is treated as device memory, unless `direction` declares it as host memory. */
#include "../device/printing.h"
#include "queue.h"
#include "rows.h"

#include <string.h>

typedef enum { PAGEABLE, PINNED, ON_DEVICE } Side;

typedef struct {
  Rows to, from;
  bool writes_pageable;
  unsigned char staged[];
} Copy;

static size_t queued_pageable_writes;

static void copy_rows(unsigned char *to, size_t to_pitch, Rows from) {
  const unsigned char *source = rows_get_data(from);
  for (size_t row = 0; row < from.height; row++)
    memmove(to + row * to_pitch, source + row * from.pitch, from.width);
}

static cudaError_t run_copy(void *data) {
  const Copy *copy = data;
  queued_pageable_writes -= copy->writes_pageable;
  if (!rows_get_data(copy->to) || !rows_get_data(copy->from)) {
    log_error("memory was freed while a copy to or from it was queued");
    return cudaErrorIllegalAddress;
  }
  copy_rows(rows_get_data(copy->to), copy->to.pitch, copy->from);
  return cudaSuccess;
}

static Side classify_side(Rows rows, bool is_declared_host) {
  MemoryKind kind = rows_get_kind(rows);
  if (!kind)
    return PAGEABLE;
  return kind & DEVICE_MEMORY || (kind & MANAGED_MEMORY && !is_declared_host) ? ON_DEVICE : PINNED;
}

static bool is_direction_compatible(Side side, bool is_declared_host) {
  return is_declared_host ? side != ON_DEVICE : side != PAGEABLE;
}

static StreamPosition queue_copy(Stream *stream, Rows to, Rows from, bool staged) {
  Copy *copy = allocate_zeroed(sizeof *copy + (staged ? from.width * from.height : 0));
  *copy = (Copy){.to = to, .from = from, .writes_pageable = !rows_get_kind(to)};
  if (staged) {
    copy_rows(copy->staged, from.width, from);
    copy->from = (Rows){(uint64_t)copy->staged, from.width, from.width, from.height};
  }
  queued_pageable_writes += copy->writes_pageable;
  return queue_add(stream, run_copy, copy);
}

static cudaError_t submit_copy(Rows to, Rows from, enum cudaMemcpyKind direction,
                               cudaStream_t handle, bool is_async) {
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  REQUIRE(direction <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (!to.width || !to.height)
    return cudaSuccess;
  REQUIRE(to.width <= to.pitch && from.width <= from.pitch, cudaErrorInvalidPitchValue);
  REQUIRE(rows_get_data(to) && rows_get_data(from), cudaErrorInvalidValue);
  bool to_host = direction == cudaMemcpyHostToHost || direction == cudaMemcpyDeviceToHost;
  bool from_host = direction == cudaMemcpyHostToHost || direction == cudaMemcpyHostToDevice;
  Side target = classify_side(to, to_host), source = classify_side(from, from_host);
  if (direction != cudaMemcpyDefault)
    REQUIRE(is_direction_compatible(target, to_host) && is_direction_compatible(source, from_host),
            cudaErrorInvalidValue);

  bool staged = source == PAGEABLE && target == ON_DEVICE;
  bool within_host = source != ON_DEVICE && target != ON_DEVICE;
  bool within_device = source == ON_DEVICE && target == ON_DEVICE;
  /* A pending copy in the stream may still write the bytes that are about to be staged. */
  if (staged && (!is_async || queued_pageable_writes))
    queue_finish(queue_get_sync_position(stream));
  StreamPosition completion = queue_copy(stream, to, from, staged);
  if (within_host || (!is_async && !staged && !within_device))
    queue_finish(completion);
  if (!is_async)
    printing_flush();
  RETURN_ON_ERROR(sticky_error);
  return cudaSuccess;
}

static Rows make_single_row(const void *address, size_t bytes) {
  return (Rows){(uint64_t)address, bytes, bytes, 1};
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind direction) {
  NEEDS_DEVICE;
  return submit_copy(make_single_row(to, bytes), make_single_row(from, bytes), direction,
                     cudaStreamLegacy, false);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind direction,
                            cudaStream_t stream) {
  NEEDS_DEVICE;
  return submit_copy(make_single_row(to, bytes), make_single_row(from, bytes), direction, stream,
                     true);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind direction) {
  NEEDS_DEVICE;
  return submit_copy((Rows){(uint64_t)to, to_pitch, width, height},
                     (Rows){(uint64_t)from, from_pitch, width, height}, direction, cudaStreamLegacy,
                     false);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind direction,
                              cudaStream_t stream) {
  NEEDS_DEVICE;
  return submit_copy((Rows){(uint64_t)to, to_pitch, width, height},
                     (Rows){(uint64_t)from, from_pitch, width, height}, direction, stream, true);
}
