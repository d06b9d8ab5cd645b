#include "api/launch/copies.h"

#include "checks/locations.h"
#include "device/fence.h"
#include "memory/pool.h"
#include "memory/probe.h"

static void make_copy(Launch *launch, const DescriptorCopyRequest *request, const Field *field,
                      void **parameter) {
  void *original = *(void **)*parameter;
  if (field && field->value_bytes) {
    if (auditing && original)
      observe_parameter(request->file, request->line);
    return;
  }
  /* A freed one is left for the launch check to find. */
  if (!original || ledger_look_up(original).state == CUFRT_FREED)
    return;
  cufrt_space space = request->only_host ? locate_descriptor(original) : CUFRT_HOST;
  if (space == CUFRT_MANAGED)
    cufrt_observe(original, request->file, request->line);
  if (space != CUFRT_HOST)
    return;
  TemporaryDescriptor *temporary =
      launch_add_temporary(launch, parameter, original, site_intern(request->file, request->line));
  if (field && field->flags & MAY_BE_CHANGED)
    temporary->changed_original = original;
  cufrt_observe(temporary->address, request->file, request->line);
}

void make_descriptor_copies(Launch *launch, const LaunchRequest *request, const Procedure *kernel,
                            void **params) {
  for (size_t i = 0; i < request->descriptor_copy_count; i++) {
    const DescriptorCopyRequest *copy = &request->descriptor_copies[i];
    bool is_known = kernel && copy->parameter < kernel->root->count;
    make_copy(launch, copy, is_known ? kernel->parameters[copy->parameter] : NULL,
              &params[copy->parameter]);
  }
}

void release_descriptor_copies(Launch *launch) {
  for (TemporaryDescriptor *temporary = launch->temporaries;
       temporary < launch->temporaries + launch->temporary_count; temporary++) {
    if (temporary->changed_original)
      memcpy(temporary->changed_original, temporary->address,
             descriptor_get_bytes(temporary->changed_original));
    pool_release(temporary->address, temporary->site);
  }
}

void *cufrt_call_copy(const Descriptor *descriptor, const char *file, int line) {
  if (!descriptor)
    return NULL;
  Site site = site_intern(file, line);
  void *copy = pool_allocate(descriptor_get_capacity(descriptor), CUFRT_MANAGED, site);
  if (!copy)
    exit_with_fatal_error(site);
  cufrt_observe(copy, file, line);
  return memcpy(copy, descriptor, descriptor_get_bytes(descriptor));
}

void cufrt_call_copy_free(void *copy, const char *file, int line) {
  /* The legacy stream waits for every blocking stream. */
  if (copy)
    fence_record_work(CU_STREAM_LEGACY, device_get_current());
  pool_release(copy, site_intern(file, line));
}
