#include "api/flang/flang_runtime.h"
#include "api/flang/transfer.h"
#include "checks/device_variables.h"
#include "device/device.h"
#include "ledger/errors.h"
#include "memory/pool.h"
#include "memory/probe.h"

static __attribute__((noinline, cold)) void *allocate_slow_path(size_t bytes, CUF_LOC) {
  Site site = site_intern(file, line);
  void *descriptor = pool_allocate(bytes, CUFRT_MANAGED, site);
  if (!descriptor)
    exit_with_fatal_error(site);
  return descriptor;
}

void *CUF(AllocDescriptor)(size_t bytes, CUF_LOC) {
  Site site;
  void *descriptor;
  if (site_find_cached(file, line, &site) &&
      pool_try_allocate(bytes, CUFRT_MANAGED, site, &descriptor))
    return descriptor;
  return allocate_slow_path(bytes, file, line);
}

static __attribute__((noinline, cold)) void free_slow_path(void *descriptor, CUF_LOC) {
  Site site = site_intern(file, line);
  int error = pool_free(descriptor, site);
  if (error && error != ERROR_REPORTED)
    exit_with_fatal_error(site);
}

void CUF(FreeDescriptor)(void *descriptor, CUF_LOC) {
  Site site;
  if (!site_find_cached(file, line, &site) || !pool_try_free(descriptor, site))
    free_slow_path(descriptor, file, line);
}

void *CUF(GetDeviceAddress)(void *host, CUF_LOC) {
  void *address;
  if (get_variable_device_address(host, &address))
    exit_with_fatal_error(site_intern_or_current(file, line));
  return address;
}

void CUF(DescriptorSync)(void *to, const void *from, CUF_LOC) {
  ENTER_SITE(file, line);
  device_require();
  check_host_use(from);
  /* `from` may be any descriptor, so a module variable's device copy is unknown afterwards. */
  MemoryLocation location;
  Variable *variable = find_variable_on_device(to, &location);
  if (variable)
    STORE(variable->synced_address, NULL);
  if (!check_host_use(to) && device_copy(to, from, descriptor_get_bytes(from)))
    exit_with_fatal_error(site_get_current());
}

void CUF(SyncGlobalDescriptor)(void *host, CUF_LOC) {
  if (sync_global_descriptor(host))
    exit_with_fatal_error(site_intern_or_current(file, line));
}

void CUF(DescriptorCheckSection)(const void *descriptor, CUF_LOC) {
  ENTER_SITE(file, line);
  if (!descriptor || check_host_use(descriptor) || is_contiguous_descriptor(descriptor))
    return;
  fail(ERROR_SETUP, "a kernel is given a device array section that is not contiguous");
  exit_with_fatal_error(site_get_current());
}

void CUF(MemsetDescriptor)(void *descriptor, void *value, CUF_LOC) {
  ENTER_SITE(file, line);
  const Descriptor *to = descriptor;
  Descriptor scalar = {.base = value, .element_bytes = to->element_bytes, .type = to->type};
  if (check_host_use(to) || check_host_use(to->base))
    return;
  transfer_or_die(to, &scalar);
}
