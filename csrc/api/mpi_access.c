#include "interface/mpi_access.h"

#include "checks/copy_check.h"
#include "device/device.h"
#include "memory/allocations.h"
#include "memory/probe.h"

bool cufrt_is_cuda_memory(const void *address) {
  return is_device_started() && device_query_space(address) != CUFRT_HOST;
}

bool cufrt_begin_host_access(const void *buffer, size_t bytes, bool is_written, const char *call) {
  if (bytes && is_possibly_tracked(buffer) && !check_host_use(buffer))
    check_bytes_fit(buffer, bytes);
  return backend->grant_host_access(buffer, bytes, is_written, call);
}

void cufrt_end_host_access(const void *buffer) { backend->revoke_host_access(buffer); }
