/* `cudaMemset`, `cudaMemsetAsync` and `cudaMemset2DAsync`. All are asynchronous, except
 * `cudaMemset` on pinned or registered host memory. */
#include "queue.h"
#include "rows.h"

#include <string.h>

typedef struct {
  Rows rows;
  int value;
} Fill;

static cudaError_t run_fill(void *data) {
  const Fill *fill = data;
  unsigned char *first_row = rows_get_data(fill->rows);
  if (!first_row) {
    log_error("memory was freed while a cudaMemset of it was queued");
    return cudaErrorIllegalAddress;
  }
  for (size_t row = 0; row < fill->rows.height; row++)
    memset(first_row + row * fill->rows.pitch, fill->value, fill->rows.width);
  return cudaSuccess;
}

static cudaError_t submit_fill(Rows rows, int value, cudaStream_t handle, bool is_async) {
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  if (!rows.width || !rows.height)
    return cudaSuccess;
  REQUIRE(rows.width <= rows.pitch && rows_get_kind(rows) && rows_get_data(rows),
          cudaErrorInvalidValue);
  Fill *fill = allocate_zeroed(sizeof *fill);
  *fill = (Fill){rows, value};
  StreamPosition completion = queue_add(stream, run_fill, fill);
  if (!is_async && rows_get_kind(rows) & (PINNED_MEMORY | REGISTERED_MEMORY))
    RETURN_ON_ERROR(queue_finish(completion));
  return cudaSuccess;
}

cudaError_t cudaMemset(void *address, int value, size_t bytes) {
  NEEDS_DEVICE;
  return submit_fill((Rows){(uint64_t)address, bytes, bytes, 1}, value, cudaStreamLegacy, false);
}

cudaError_t cudaMemsetAsync(void *address, int value, size_t bytes, cudaStream_t stream) {
  NEEDS_DEVICE;
  return submit_fill((Rows){(uint64_t)address, bytes, bytes, 1}, value, stream, true);
}

cudaError_t cudaMemset2DAsync(void *address, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  NEEDS_DEVICE;
  return submit_fill((Rows){(uint64_t)address, pitch, width, height}, value, stream, true);
}
