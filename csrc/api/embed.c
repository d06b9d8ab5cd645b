/* The calls of Python's API that can detect an error. Python raises it, so it is not printed. */
#include "interface/embed.h"
#include "checks/launch_check.h"
#include "device/fence.h"
#include "ledger/errors.h"
#include "ledger/ledger.h"
#include "ledger/traps.h"
#include "memory/pool.h"

static void clear_python_caller(bool *unused) { is_called_by_python = false; }
#define CALLED_BY_PYTHON                                                                           \
  __attribute__((cleanup(clear_python_caller))) bool is_python = is_called_by_python = true

void cufrt_embed(int (*caller_site)(void), void (*notify_of_trap)(void)) {
  sites_set_python_callback(caller_site);
  traps_set_callback(notify_of_trap);
  auditing = true;
}

void cufrt_count_audit(int change) {
  unsigned audit_count =
      __atomic_add_fetch(&python_audit_count, (unsigned)change, __ATOMIC_RELAXED);
  if (!ledger_open() && !is_ledger_persistent)
    STORE(checks, audit_count ? ledger->checks : 0);
}

void *cufrt_alloc_at(size_t bytes, cufrt_space space, int site) {
  return pool_allocate(bytes, space, (Site)site);
}

int cufrt_free_at(void *descriptor, int site) {
  if (pool_try_free(descriptor, (Site)site))
    return 0;
  CALLED_BY_PYTHON;
  return pool_free(descriptor, (Site)site);
}

int cufrt_free_descriptor_here(void *descriptor) {
  return cufrt_free_at(descriptor, site_get_current());
}

int cufrt_free_data_here(void *data) {
  CALLED_BY_PYTHON;
  return cufrt_free_data(data, NULL, 0);
}

int cufrt_assert_space_here(const void *address, cufrt_space space) {
  CALLED_BY_PYTHON;
  return cufrt_assert_space(address, space, NULL, 0);
}

size_t cufrt_alloc_many(uint64_t *addresses, size_t count, size_t bytes, cufrt_space space) {
  Site site = site_get_current();
  for (size_t i = 0; i < count; i++)
    if (!(addresses[i] = (uintptr_t)pool_allocate(bytes, space, site)))
      return i;
  return count;
}

size_t cufrt_free_many(const uint64_t *addresses, size_t count) {
  Site site = site_get_current();
  size_t freed_count = 0;
  for (size_t i = 0; i < count; i++)
    freed_count += !cufrt_free_at((void *)addresses[i], site);
  return freed_count;
}

int cufrt_check_argument(const void *address, int is_descriptor, const char *kernel,
                         const char *name, void *stream) {
  CALLED_BY_PYTHON;
  int error = device_start();
  if (error)
    return error;
  PRESERVE_LAST_ERROR;
  Launch launch = {.site = site_get_current(), .kernel = kernel, .marks = SLOT_LAUNCHED};
  if (stream && is_stream_capturing(stream))
    launch.marks |= SLOT_CAPTURED;
  return launch_check_argument(&launch, address, is_descriptor, name) ? 0 : ERROR_REPORTED;
}

int cufrt_record_error(int cause, int alloc_site, int free_site, uint64_t bytes) {
  CALLED_BY_PYTHON;
  return error_raise(&(ErrorReport){.cause = (uint16_t)cause,
                                    .site = site_get_current(),
                                    .alloc_site = (Site)alloc_site,
                                    .free_site = (Site)free_site,
                                    .bytes = bytes});
}
