/* CUDA's copies and fills. */
#include "device/sim/api/calls.h"
#include "device/sim/sanitizer/guards.h"

/* The bits of a cudaMemcpyKind other than cudaMemcpyDefault. */
enum { TO_DEVICE = 1, FROM_DEVICE = 2 };

/* Returns the memory space of the `bytes` at `start`, or -1 if they overrun their allocation. */
static int get_range_space(SimDevice *device, const char *start, size_t bytes) {
  Extent extent = find_cuda_extent(device, start);
  if (!start || (extent.start && bytes > (size_t)(extent.start + extent.bytes - start)))
    return -1;
  return (int)extent.space;
}

/* A `destination` just outside an allocation is taken for host memory. This reports the guard zone
 * that such a copy wrote, so that the next kernel is not blamed for it. */
static void check_nearest_guards(SimDevice *device, const char *destination) {
  if (!extent_contains(get_address_space(&device->memory), destination))
    return;
  Site site = site_attach_callers(site_get_current());
  LOCKED(device->lock);
  check_guards(&device->sanitizer, find_nearest_extent(&device->memory, destination).start, site,
               "");
}

static CuError submit_transfer(SimDevice *device, Transfer transfer, CuCopyKind kind,
                               CuStream stream, bool is_async) {
  if (kind < 0 || kind > CU_COPY_DEFAULT)
    return record_error(CU_INVALID_DIRECTION);
  if (!transfer.width || !transfer.height)
    return 0;
  int to = get_range_space(device, transfer.destination,
                           get_transfer_span(&transfer, transfer.destination_pitch));
  int from = transfer.source ? get_range_space(device, transfer.source,
                                               get_transfer_span(&transfer, transfer.source_pitch))
                             : CUFRT_DEVICE;
  if (to < 0 || from < 0 || (kind & TO_DEVICE && to == CUFRT_HOST) ||
      (kind & FROM_DEVICE && from == CUFRT_HOST))
    return record_error(CU_INVALID_VALUE);
  bool is_order_checked = checks & CHECK_ORDER && !is_internal_read;
  Site site = is_order_checked ? site_attach_callers(site_get_current()) : SITE_UNKNOWN;
  CuError error =
      submit_to_handle(device, stream, create_transfer_command(&transfer, is_order_checked, site));
  /* As in CUDA, the host always waits for a transfer that involves pageable memory, and never for
   * one within device memory. */
  bool is_blocking = is_async ? to == CUFRT_HOST || from == CUFRT_HOST
                              : to != CUFRT_DEVICE || from != CUFRT_DEVICE;
  if (!error && is_blocking)
    error = sim_StreamSynchronize(stream);
  if (to == CUFRT_HOST)
    check_nearest_guards(device, transfer.destination);
  return error;
}

static CuError submit_copy(Transfer copy, CuCopyKind kind, CuStream stream, bool is_async) {
  if (copy.width > copy.destination_pitch || copy.width > copy.source_pitch)
    return record_error(CU_INVALID_PITCH);
  if (!copy.source && copy.width && copy.height)
    return record_error(CU_INVALID_VALUE);
  return submit_transfer(get_current_device(), copy, kind, stream, is_async);
}

CuError sim_Memcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                     size_t height, CuCopyKind kind) {
  return submit_copy((Transfer){to, from, to_pitch, from_pitch, width, height, 0}, kind, NULL,
                     false);
}

CuError sim_Memcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t width, size_t height, CuCopyKind kind, CuStream stream) {
  return submit_copy((Transfer){to, from, to_pitch, from_pitch, width, height, 0}, kind, stream,
                     true);
}

CuError sim_Memcpy(void *to, const void *from, size_t bytes, CuCopyKind kind) {
  return sim_Memcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

CuError sim_MemcpyAsync(void *to, const void *from, size_t bytes, CuCopyKind kind,
                        CuStream stream) {
  return sim_Memcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

static CuError submit_fill(void *address, int value, size_t bytes, CuStream stream, bool is_async) {
  Transfer fill = {.destination = address, .width = bytes, .height = 1, .fill_value = value};
  return submit_transfer(get_current_device(), fill, FROM_DEVICE | TO_DEVICE, stream, is_async);
}

CuError sim_Memset(void *address, int value, size_t bytes) {
  return submit_fill(address, value, bytes, NULL, false);
}

CuError sim_MemsetAsync(void *address, int value, size_t bytes, CuStream stream) {
  return submit_fill(address, value, bytes, stream, true);
}
