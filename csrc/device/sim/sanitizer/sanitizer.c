#include "device/sim/sanitizer/sanitizer.h"

#include "device/sim/host_thread.h"
#include "device/sim/sanitizer/host_accesses.h"
#include "ledger/traps.h"

void sanitizer_start(Sanitizer *sanitizer, Memory *memory, const QueueProgress *progress) {
  sanitizer->memory = memory;
  sanitizer->progress = progress;
  sanitizer->last_epoch = UNWRITTEN_EPOCH;
  sanitizer->poison_file = -1;
  start_host_access_tracker(&sanitizer->host);
}

void sanitizer_reset(Sanitizer *sanitizer) {
  shadow_clear(&sanitizer->shadow);
  history_clear(&sanitizer->history);
  sanitizer->last_epoch = UNWRITTEN_EPOCH;
}

void begin_device_access(Sanitizer *sanitizer) {
  if (!protection_suspend(&sanitizer->memory->protection))
    return;
  traps_collect();
  sim_host_thread.is_accessing_device = true;
  suspend_watching(sanitizer);
}

void end_device_access(Sanitizer *sanitizer) {
  if (!protection_resume(&sanitizer->memory->protection))
    return;
  sim_host_thread.is_accessing_device = false;
  resume_watching(sanitizer);
}

bool grant_host_access(Sanitizer *sanitizer, const void *buffer, size_t bytes, bool is_written,
                       const char *call) {
  Extent extent = find_extent(sanitizer->memory, buffer);
  if (!extent.start)
    return false;
  record_mpi_access(sanitizer, buffer, bytes, is_written, call);
  if (extent.space == CUFRT_DEVICE)
    protection_add_grant(&sanitizer->memory->protection,
                         (HostGrant){buffer, extent.start, extent.bytes});
  else
    add_watch_exemption(&sanitizer->host, extent);
  return true;
}

void revoke_host_access(Sanitizer *sanitizer, const void *buffer) {
  if (!protection_remove_grant(&sanitizer->memory->protection, buffer))
    remove_watch_exemption(&sanitizer->host, find_extent(sanitizer->memory, buffer));
}
