/* The CUDA calls for streams. Nothing can begin a capture, so no stream is ever capturing. */
#include "../device/printing.h"
#include "queue.h"

static _Thread_local enum cudaStreamCaptureMode capture_mode;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *handle, unsigned flags) {
  NEEDS_DEVICE;
  REQUIRE(handle && !(flags & ~cudaStreamNonBlocking), cudaErrorInvalidValue);
  *handle = queue_create_stream(flags);
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *handle) {
  NEEDS_DEVICE;
  return cudaStreamCreateWithFlags(handle, cudaStreamDefault);
}

/* CUDA clamps a priority to the device's range, which here is 0 alone. */
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *handle, unsigned flags, int priority) {
  NEEDS_DEVICE;
  (void)priority;
  return cudaStreamCreateWithFlags(handle, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  NEEDS_DEVICE;
  if (least)
    *least = 0;
  if (greatest)
    *greatest = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned *flags) {
  NEEDS_DEVICE;
  const Stream *stream = queue_find_stream(handle);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  REQUIRE(flags, cudaErrorInvalidValue);
  *flags = stream->flags;
  return cudaSuccess;
}

/* Does not synchronize: the stream's commands stay queued. */
cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  NEEDS_DEVICE;
  Stream *stream = queue_find_stream(handle);
  /* A default stream has a handle that is not its address. */
  REQUIRE(stream && stream == handle, cudaErrorInvalidResourceHandle);
  stream->is_destroyed = true;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  NEEDS_DEVICE;
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  cudaError_t error = queue_finish(queue_get_sync_position(stream));
  printing_flush();
  RETURN_ON_ERROR(error);
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  NEEDS_DEVICE;
  Stream *stream = queue_find_stream(handle);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  return queue_poll(queue_get_sync_position(stream));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, enum cudaStreamCaptureStatus *status) {
  NEEDS_DEVICE;
  REQUIRE(queue_find_stream(handle), cudaErrorInvalidResourceHandle);
  REQUIRE(status, cudaErrorInvalidValue);
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
  STARTS_RUNTIME;
  REQUIRE(mode && *mode <= cudaStreamCaptureModeRelaxed, cudaErrorInvalidValue);
  enum cudaStreamCaptureMode previous = capture_mode;
  capture_mode = *mode;
  *mode = previous;
  return cudaSuccess;
}
