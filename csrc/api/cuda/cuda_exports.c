#include "api/cuda/cuda_exports.h"

#include "api/launch/launch.h"
#include "api/launch/limits.h"
#include "api/launch/reduction_scratch.h"
#include "api/launch/specialization.h"
#include "api/managed_variables.h"
#include "checks/copy_check.h"
#include "checks/device_variables.h"
#include "checks/handles.h"
#include "device/fence.h"
#include "device/wait_elision.h"
#include "memory/allocations.h"
#include "memory/pool.h"
#include "memory/probe.h"

/* Starts the device. A program could not handle a failure to start, so that stops it with the
 * cause. */
#define REQUIRE_DEVICE()                                                                           \
  if (is_forked)                                                                                   \
    return CU_NOT_INITIALIZED;                                                                     \
  device_require()

/* Checks and returns `error`, the result of a program's call that may have queued work. */
static CuError finish_call(CuError error) {
  record_observable_work();
  return device_check_result(error);
}

#define X(name, parameters, arguments)                                                             \
  CuError cuda##name parameters {                                                                  \
    REQUIRE_DEVICE();                                                                              \
    return finish_call(cuda.name arguments);                                                       \
  }
CUDA_PLAIN_FUNCTIONS(X)
X(GetDeviceProperties, (CuDeviceProperties * properties, int device), (properties, device))
#undef X

/* Under audit, reports a copy that overruns its allocation. Returns `error`. CUDA rejects such a
 * copy, but programs seldom read the status; and it accepts an overrun within the spare capacity of
 * an allocation from the data cache. */
static CuError check_copy_bounds(CuError error, const void *to, const void *from, size_t to_bytes,
                                 size_t from_bytes) {
  if ((!error || error == CU_INVALID_VALUE) && auditing && to_bytes &&
      !check_bytes_fit(to, to_bytes))
    check_bytes_fit(from, from_bytes);
  return error;
}

#define BYTES_OF_Memcpy bytes, bytes
#define BYTES_OF_MemcpyAsync bytes, bytes
#define PLANE_BYTES(pitch) (width && height ? (height - 1) * pitch + width : 0)
#define BYTES_OF_Memcpy2D PLANE_BYTES(to_pitch), PLANE_BYTES(from_pitch)
#define BYTES_OF_Memcpy2DAsync BYTES_OF_Memcpy2D

#define X(name, parameters, arguments)                                                             \
  CuError cuda##name parameters {                                                                  \
    REQUIRE_DEVICE();                                                                              \
    check_host_use(to);                                                                            \
    check_host_use(from);                                                                          \
    return check_copy_bounds(finish_call(cuda.name arguments), to, from, BYTES_OF_##name);         \
  }
CUDA_COPY_FUNCTIONS(X)
#undef X

CuError cudaMemset(void *address, int value, size_t bytes) {
  REQUIRE_DEVICE();
  check_host_use(address);
  return check_copy_bounds(finish_call(cuda.Memset(address, value, bytes)), address, NULL, bytes,
                           0);
}

CuError cudaMemsetAsync(void *address, int value, size_t bytes, CuStream stream) {
  REQUIRE_DEVICE();
  check_host_use(address);
  return check_copy_bounds(finish_call(cuda.MemsetAsync(address, value, bytes, stream)), address,
                           NULL, bytes, 0);
}

static CuError call_allocator(void **address, size_t bytes, cufrt_space space, unsigned flags) {
  return space == CUFRT_DEVICE    ? cuda.Malloc(address, bytes)
         : space == CUFRT_MANAGED ? cuda.MallocManaged(address, bytes, flags)
                                  : cuda.HostAlloc(address, bytes, flags);
}

static CuError allocate_tracked(void **address, size_t bytes, cufrt_space space, unsigned flags) {
  REQUIRE_DEVICE();
  /* A kernel can reach this memory through a C_DEVPTR, which the launch check does not follow. */
  if (space != CUFRT_DEVICE)
    disable_wait_elision();
  CuError error;
  {
    PRESERVE_LAST_ERROR;
    error = call_allocator(address, bytes, space, flags);
  }
  /* Only a failure of the second attempt becomes the program's last error. */
  if (error == CU_OUT_OF_MEMORY)
    allocations_release_freed_memory();
  if (error)
    error = call_allocator(address, bytes, space, flags);
  if (!error && bytes &&
      allocation_adopt(*address, bytes, space, ALLOCATION_RAW, site_get_current()))
    exit_with_fatal_error(SITE_UNKNOWN);
  return error;
}

CuError cudaMalloc(void **address, size_t bytes) {
  return allocate_tracked(address, bytes, CUFRT_DEVICE, 0);
}

CuError cudaMallocManaged(void **address, size_t bytes, unsigned flags) {
  return allocate_tracked(address, bytes, CUFRT_MANAGED, flags);
}

CuError cudaHostAlloc(void **address, size_t bytes, unsigned flags) {
  return allocate_tracked(address, bytes, CUFRT_PINNED, flags);
}

EXPORT CuError cudaMallocHost(void **address, size_t bytes) {
  return cudaHostAlloc(address, bytes, 0);
}

static CuError free_tracked(void *address, FreeCall call) {
  REQUIRE_DEVICE();
  /* CUDA memory that the ledger lacks came from a call that bypassed the core. */
  if (!address ||
      (!ledger_look_up(address).state && !backend->is_simulated && device_query_space(address)))
    return (call == FREE_CUDA ? cuda.Free : cuda.FreeHost)(address);
  int error = allocation_free(address, call, site_get_current());
  return error == ERROR_REPORTED ? CU_INVALID_VALUE : error;
}

CuError cudaFree(void *address) { return free_tracked(address, FREE_CUDA); }
CuError cudaFreeHost(void *address) { return free_tracked(address, FREE_CUDA_HOST); }

static CuError get_last_error(bool clear) {
  REQUIRE_DEVICE();
  retract_launch_errors();
  return device_check_result(device_get_last_error(clear));
}

CuError cudaGetLastError(void) { return get_last_error(true); }
CuError cudaPeekAtLastError(void) { return get_last_error(false); }

const char *cudaGetErrorString(CuError error) {
  if (!is_forked)
    device_require();
  return cuda.GetErrorString ? cuda.GetErrorString(error) : "";
}

const char *cudaGetErrorName(CuError error) {
  if (!is_forked)
    device_require();
  return cuda.GetErrorName ? cuda.GetErrorName(error) : "";
}

CuError cudaDeviceSynchronize(void) {
  REQUIRE_DEVICE();
  return device_synchronize();
}

CuError cudaDeviceReset(void) {
  REQUIRE_DEVICE();
  int device = device_get_current();
  /* A reset would hide the failure of a kernel that is still queued. */
  device_synchronize();
  allocations_release_freed_memory();
  CuError error = cuda.DeviceReset();
  if (!error) {
    device_clear_last_launch(true);
    managed_variables_invalidate();
    invalidate_device_limits();
    invalidate_device_variables(device);
    invalidate_reduction_scratch(device);
    handles_clear();
    pool_invalidate_device(device);
    fence_invalidate_device(device);
    device_invalidate_streams(device);
    default_stream = NULL;
    is_device_reset = true;
    STORE(device_reset_count, device_reset_count + 1);
  }
  return error;
}

CuError cudaSetDevice(int device) {
  REQUIRE_DEVICE();
  return device_check_result(device_select(device));
}

CuError cudaDeviceSetLimit(CuLimit limit, size_t value) {
  REQUIRE_DEVICE();
  invalidate_device_limits();
  return device_check_result(cuda.DeviceSetLimit(limit, value));
}

CuError cudaFuncSetAttribute(const void *kernel, CuFunctionAttribute attribute, int value) {
  REQUIRE_DEVICE();
  const void *specialized = get_specialized_stub(kernel);
  CuError error = cuda.FuncSetAttribute(kernel, attribute, value);
  return device_check_result(
      error || !specialized ? error : cuda.FuncSetAttribute(specialized, attribute, value));
}

CuError cudaFuncSetCacheConfig(const void *kernel, CuCacheConfig config) {
  REQUIRE_DEVICE();
  const void *specialized = get_specialized_stub(kernel);
  CuError error = cuda.FuncSetCacheConfig(kernel, config);
  return device_check_result(error || !specialized ? error
                                                   : cuda.FuncSetCacheConfig(specialized, config));
}

/* Releases the data cache first, since the program has freed that memory. */
CuError cudaMemGetInfo(size_t *available, size_t *total) {
  REQUIRE_DEVICE();
  allocations_release_cache();
  return device_check_result(cuda.MemGetInfo(available, total));
}

CuError cudaStreamCreateWithPriority(CuStream *stream, unsigned flags, int priority) {
  REQUIRE_DEVICE();
  if (flags & CU_STREAM_NON_BLOCKING)
    disable_wait_elision();
  CuError error = device_check_result(cuda.StreamCreateWithPriority(stream, flags, priority));
  if (!error)
    handle_register(*stream, RESOURCE_STREAMS);
  return error;
}

CuError cudaEventCreateWithFlags(CuEvent *event, unsigned flags) {
  REQUIRE_DEVICE();
  CuError error = device_check_result(cuda.EventCreateWithFlags(event, flags));
  if (!error)
    handle_register(*event, RESOURCE_EVENTS);
  return error;
}

CuError cudaEventDestroy(CuEvent event) {
  REQUIRE_DEVICE();
  handle_unregister(event);
  return device_check_result(cuda.EventDestroy(event));
}

EXPORT CuError cudaStreamCreateWithFlags(CuStream *stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

EXPORT CuError cudaStreamCreate(CuStream *stream) { return cudaStreamCreateWithFlags(stream, 0); }
EXPORT CuError cudaEventCreate(CuEvent *event) { return cudaEventCreateWithFlags(event, 0); }

CuError cudaStreamDestroy(CuStream stream) {
  REQUIRE_DEVICE();
  fence_insert(); /* the last chance to record an event after its work */
  allocations_clear_stream(stream);
  release_reduction_scratch(stream);
  handle_unregister(stream);
  if (default_stream == stream)
    default_stream = NULL;
  return cuda.StreamDestroy(stream);
}

/* Advances simulated work if `status` is CU_NOT_READY: a program that polls must see work finish.
 * The pool's own polling bypasses this, and must not advance it. */
static CuError finish_query(CuError status) {
  if (status == CU_NOT_READY)
    backend->make_progress();
  return device_check_result(status);
}

CuError cudaStreamQuery(CuStream stream) {
  REQUIRE_DEVICE();
  disable_wait_elision();
  return finish_query(cuda.StreamQuery(stream));
}

CuError cudaEventQuery(CuEvent event) {
  REQUIRE_DEVICE();
  return finish_query(cuda.EventQuery(event));
}

CuError cudaLaunchKernel(const void *kernel, CuDim3 grid, CuDim3 block, void **params,
                         size_t shared, CuStream stream) {
  REQUIRE_DEVICE();
  return launch_kernel(&(LaunchRequest){.stub = kernel,
                                        .grid = grid,
                                        .block = block,
                                        .cooperative = false,
                                        .shared = shared,
                                        .stream = stream,
                                        .params = params});
}

CuError cudaLaunchCooperativeKernel(const void *kernel, CuDim3 grid, CuDim3 block, void **params,
                                    size_t shared, CuStream stream) {
  REQUIRE_DEVICE();
  return launch_kernel(&(LaunchRequest){.stub = kernel,
                                        .grid = grid,
                                        .block = block,
                                        .cooperative = true,
                                        .shared = shared,
                                        .stream = stream,
                                        .params = params});
}

CuError cudaLaunchKernelExC(const CuLaunchConfig *config, const void *kernel, void **params) {
  REQUIRE_DEVICE();
  CuError error = cuda.LaunchKernelExC(config, kernel, params);
  record_observable_work();
  PRESERVE_LAST_ERROR;
  if (!error && !is_stream_capturing(config->stream))
    fence_record_work(config->stream, device_get_current());
  return error;
}

/* CUDA 12's `_v2` functions take a location, as the unsuffixed functions of CUDA 13 do. */
CuError cudaMemAdvise_v2(const void *address, size_t bytes, CuAdvice advice, CuLocation location) {
  REQUIRE_DEVICE();
  return cuda.MemAdvise(address, bytes, advice, location);
}

CuError cudaMemPrefetchAsync_v2(const void *address, size_t bytes, CuLocation location,
                                unsigned flags, CuStream stream) {
  REQUIRE_DEVICE();
  return finish_call(cuda.MemPrefetchAsync(address, bytes, location, flags, stream));
}

/* Returns true if `number` is a device ordinal. To the unsuffixed functions, CUDA 12's headers pass
 * an ordinal where CUDA 13's pass a location, whose type is at least 1. That is ambiguous only with
 * several GPUs, and then the runtime's version decides. */
static bool is_ordinal(int number) {
  int devices = 0, version = 0;
  cuda.GetDeviceCount(&devices);
  cuda.RuntimeGetVersion(&version);
  return number < 1 || (number < devices && version / 1000 == 12);
}

CuLocation get_device_location(int device) {
  return (CuLocation){device < 0 ? CU_AT_HOST : CU_AT_DEVICE, MAX(device, 0)};
}

CuError cudaMemAdvise(const void *address, size_t bytes, CuAdvice advice, CuLocation location) {
  REQUIRE_DEVICE();
  return cudaMemAdvise_v2(address, bytes, advice,
                          is_ordinal(location.type) ? get_device_location(location.type)
                                                    : location);
}

/* Declared with a wide fourth parameter, since that is the stream in CUDA 12. */
EXPORT CuError prefetch_of_either_version(const void *address, size_t bytes, CuLocation location,
                                          uintptr_t flags_or_stream,
                                          CuStream stream) __asm__("cudaMemPrefetchAsync");

CuError prefetch_of_either_version(const void *address, size_t bytes, CuLocation location,
                                   uintptr_t flags_or_stream, CuStream stream) {
  REQUIRE_DEVICE();
  if (is_ordinal(location.type))
    return cudaMemPrefetchAsync_v2(address, bytes, get_device_location(location.type), 0,
                                   (CuStream)flags_or_stream);
  return cudaMemPrefetchAsync_v2(address, bytes, location, (unsigned)flags_or_stream, stream);
}

/* The name under which CUDA 12's headers call cudaGetDeviceProperties. That version's structure has
 * one more field before the processor count. */
EXPORT CuError cudaGetDeviceProperties_v2(CuDeviceProperties *properties, int device) {
  CuError error = cudaGetDeviceProperties(properties, device);
  if (!error && backend->is_simulated)
    memcpy(properties->tail, &properties->multiProcessorCount, sizeof(int));
  return error;
}
