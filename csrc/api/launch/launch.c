#include "api/launch/launch.h"

#include "api/launch/copies.h"
#include "api/launch/limits.h"
#include "api/launch/specialization.h"
#include "api/launch/staging.h"
#include "checks/interfaces.h"
#include "checks/locations.h"
#include "device/fence.h"
#include "device/wait_elision.h"
#include "ledger/errors.h"
#include "ledger/site_statistics.h"
#include "memory/allocations.h"

/* The launches that failed since the program last asked for its error. */
static THREAD_LOCAL struct UncheckedLaunch {
  ErrorRecord *record;
  uint64_t count;
} *unchecked_launches;
static THREAD_LOCAL size_t unchecked_launch_count;

static CuError submit_launch(const LaunchRequest *request, void **params) {
  if (request->cluster) {
    CuLaunchAttribute cluster = {.id = CU_CLUSTER_DIMENSION, .val.clusterDim = *request->cluster};
    CuLaunchConfig config = {request->grid,   request->block, request->shared,
                             request->stream, &cluster,       1};
    return cuda.LaunchKernelExC(&config, request->stub, params);
  }
  return (request->cooperative ? cuda.LaunchCooperativeKernel : cuda.LaunchKernel)(
      request->stub, request->grid, request->block, params, request->shared, request->stream);
}

/* On some devices the host faults if it touches any managed memory while a kernel runs. */
static bool is_host_wait_required(int device) {
  static THREAD_LOCAL int known_device = -1, concurrent;
  if (device != known_device) {
    PRESERVE_LAST_ERROR;
    known_device =
        cuda.DeviceGetAttribute(&concurrent, CU_CONCURRENT_MANAGED, device) ? -1 : device;
  }
  return !concurrent;
}

static bool is_load_failure(CuError error) {
  return error == CU_INVALID_IMAGE || error == CU_NO_KERNEL_IMAGE || error == CU_INVALID_PTX ||
         (error >= CU_NO_PTX_COMPILER && error <= CU_PTX_COMPILER_OFF);
}

static void add_unchecked_launch(ErrorRecord *record) {
  size_t i = 0;
  while (i < unchecked_launch_count && unchecked_launches[i].record != record)
    i++;
  if (i == unchecked_launch_count)
    APPEND(unchecked_launches, unchecked_launch_count, (struct UncheckedLaunch){record, 0});
  unchecked_launches[i].count++;
}

void retract_launch_errors(void) {
  for (size_t i = 0; i < unchecked_launch_count; i++)
    __atomic_fetch_sub(&unchecked_launches[i].record->count, unchecked_launches[i].count,
                       __ATOMIC_RELAXED);
  free(unchecked_launches);
  unchecked_launches = NULL;
  unchecked_launch_count = 0;
}

static void report_launch_failure(const Launch *launch, bool is_outlined, CuError error) {
  if (is_load_failure(error)) {
    fail(error,
         "this GPU cannot load the program's device code: %s (%s). Build it with the GPU's own "
         "--target, or update the driver",
         cuda.GetErrorString(error), cuda.GetErrorName(error));
    exit_with_fatal_error(launch->site);
  }
  /* The kernel that failed earlier is the one to blame, and has its own finding. */
  bool is_consequence = is_kernel_failure(device_check_result(error));
  if (is_consequence && (auditing || !is_outlined))
    return;
  ErrorReport report = {.cause = is_outlined ? CAUSE_LOOP_NOT_LAUNCHED : CAUSE_LAUNCH_ERROR,
                        .site = launch->site};
  COPY_TEXT(report.kernel, launch->kernel);
  COPY_TEXT(report.text, cuda.GetErrorString(error));
  ErrorRecord *record;
  if (is_outlined)
    error_raise(&report);
  else if ((record = error_add_record(&report)))
    add_unchecked_launch(record);
}

static CuError start_kernel(Launch *launch, const LaunchRequest *request, void **params,
                            bool is_outlined) {
  if (launch->is_unsafe && !backend->is_simulated)
    error_exit_with_last();
  backend->describe_launch(
      &(LaunchDescription){launch->site, launch->kernel, launch->reachable_arrays,
                           launch->reachable_array_count, is_outlined, launch->is_unsafe});
  CuError error = submit_launch(request, params);
  if (error)
    report_launch_failure(launch, is_outlined, error);
  if (error || launch->marks & SLOT_CAPTURED)
    return error;
  device_record_launch(launch->site, launch->kernel);
  fence_record_work(request->stream, launch->device);
  if (launch->is_observable)
    record_observable_work();
  /* Host or freed memory may be gone by the time a queued kernel gets to it. */
  if (launch->is_blocking || launch->is_unsafe || is_host_wait_required(launch->device))
    error = device_check_result(cuda.StreamSynchronize(request->stream));
  /* The program is about to use results that the loop never made. */
  if (error && is_outlined && !auditing && check_cuda_call(error, "a kernel loop"))
    exit_with_fatal_error(launch->site);
  return error;
}

CuError launch_kernel(const LaunchRequest *request) {
  device_require();
  cufrt_initialize_modules();
  const Procedure *kernel = symbols_find_kernel(request->stub);
  size_t count = kernel ? (size_t)kernel->root->count : 0;
  bool is_legacy_stream = !request->stream || request->stream == CU_STREAM_LEGACY;
  bool is_capturing = !is_legacy_stream && is_stream_capturing(request->stream);
  TemporaryDescriptor temporaries[count + request->descriptor_copy_count + 1];
  const void *reachable_arrays[MAX_REACHABLE_ARRAYS];
  _Alignas(8) char values[MAX_PARAMETER_BYTES];
  Launch launch = {.reachable_arrays = reachable_arrays,
                   .site = request->site ? request->site : site_get_current(),
                   .kernel = kernel ? kernel->names + kernel->root->name : "",
                   .marks = SLOT_LAUNCHED | (is_capturing ? SLOT_CAPTURED : 0),
                   .is_blocking = request->is_blocking,
                   .is_observable = !kernel || !is_legacy_stream,
                   .device = device_get_current(),
                   .temporaries = temporaries,
                   .values = values,
                   .stream = request->stream};
  if (auditing) {
    site_statistics_record_launch(launch.site);
    launch.site = site_attach_callers(launch.site);
  }
  if (kernel && request->signature && !check_interface(&launch, kernel, request->signature))
    return CU_INVALID_VALUE;
  /* A C caller may launch again with the same array. */
  void *own_params[2 * count + 1];
  void **params =
      count ? memcpy(own_params, request->params, count * sizeof(void *)) : request->params;
  make_descriptor_copies(&launch, request, kernel, params);
  Staging *staging = staging_begin(&launch, request, kernel, params);
  if (kernel) {
    provide_kernel_resources(&launch, kernel->requirements);
    launch_check(&launch, kernel, params);
  }
  LaunchRequest selected = *request;
  selected.stub = select_kernel_version(kernel, request, params);
  CuError error =
      start_kernel(&launch, &selected, params, kernel && kernel->root->flags & IS_OUTLINED);
  staging_end(staging, &launch);
  release_descriptor_copies(&launch);
  return error;
}

/* A failed kernel has been reported by now, and the program may go on to ask about it. */
static void wait_for_default_streams(void) {
  PRESERVE_LAST_ERROR;
  if (!device_wait_for_default_stream())
    device_wait(CU_STREAM_LEGACY);
}

void cufrt_wait_if_launched(const void *object) {
  AllocationRecord block;
  if (allocation_find(object, &block) && block.marks & SLOT_LAUNCHED)
    wait_for_default_streams();
}

void cufrt_wait_if_managed(const void *data, const char *file, int line) {
  if (is_device_started() && locate_memory(data).space == CUFRT_MANAGED)
    wait_for_default_streams();
}
