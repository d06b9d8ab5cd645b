#include "api/launch/request.h"

#include "interface/program.h"
#include "ledger/sites.h"

/* The arrays keep their capacity, so that a launch allocates nothing in steady state. */
static THREAD_LOCAL struct {
  LaunchRequest request;
  DescriptorCopyRequest *descriptor_copies;
  StagingRequest *staged_variables;
  size_t descriptor_copy_capacity, staged_variable_capacity;
} pending;

void cufrt_set_launch_site(void *stream, const char *signature, const char *file, int line) {
  pending.request.signature = signature;
  pending.request.site = site_intern(file, line);
  pending.request.stream = stream;
}

void cufrt_make_launch_blocking(void) { pending.request.is_blocking = true; }

void cufrt_launch_copy(int32_t parameter, int32_t only_host, const char *file, int line) {
  size_t index = pending.request.descriptor_copy_count++;
  if (UNLIKELY(index == pending.descriptor_copy_capacity))
    APPEND(pending.descriptor_copies, pending.descriptor_copy_capacity, (DescriptorCopyRequest){0});
  pending.descriptor_copies[index] = (DescriptorCopyRequest){parameter, only_host, file, line};
}

void cufrt_launch_stage(int32_t parameter, int64_t bytes, int32_t use, const char *file, int line) {
  size_t index = pending.request.staged_variable_count++;
  if (UNLIKELY(index == pending.staged_variable_capacity))
    APPEND(pending.staged_variables, pending.staged_variable_capacity, (StagingRequest){0});
  pending.staged_variables[index] = (StagingRequest){parameter, use, (size_t)bytes, NULL};
}

LaunchRequest take_pending_request(void) {
  LaunchRequest request = pending.request;
  request.descriptor_copies = pending.descriptor_copies;
  request.staged_variables = pending.staged_variables;
  pending.request = (LaunchRequest){0};
  return request;
}
