/* The registration functions that each compiled file's constructor calls. */
#include "checks/program_end.h"
#include "device/device.h"
#include "interface/program.h"
#include "ledger/ledger.h"
#include "ledger/traps.h"

void cufrt_register_unit(const char *manifest, const char *target) {
  if (ledger_open())
    exit_with_fatal_error(SITE_UNKNOWN);
  if (target)
    device_set_target(target);
  if (!auditing)
    return;
  traps_install(NULL);
  program_add_module(manifest);
  size_t bytes = sizeof(UnitRecord) + strlen(manifest) + 1;
  UnitRecord *initial = allocate_zeroed(bytes);
  strcpy(initial->text, manifest);
  if (!ledger_append(CHUNK_UNIT, bytes, initial, bytes))
    exit_with_fatal_error(SITE_UNKNOWN);
  free(initial);
}

void *cufrt_select_gpu_image(const GpuImage *image) {
  if (!image)
    return NULL;
  int driver_version = 0;
  device_bind();
  cuda.DriverGetVersion(&driver_version);
  return driver_version >= image->min_driver_version ? image->wrapper : image->portable_wrapper;
}

void cufrt_finish_registration(void) { device_finish_registration(); }
