#include "device/device.h"

#include "device/counting.h"
#include "device/linked_libraries.h"
#include "device/wait_elision.h"
#include "interface/embed.h"
#include "ledger/errors.h"
#include "ledger/ledger.h"

#include <dlfcn.h>
#include <glob.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAX_DEVICES = 64 };

CudaTable cuda;
const Backend *backend;
bool is_device_reset;
unsigned device_reset_count;
DeviceSize device_size;
THREAD_LOCAL CuStream default_stream;
THREAD_LOCAL bool is_internal_read;
void (*device_exit_hook)(void);
static bool is_started;
static int device_count;
static THREAD_LOCAL int selected_device;
static void **unfinished_module; /* whose kernels and variables are still being registered */
static const char *program_target;
static Lock lock = LOCK(LOCK_DEVICE);
static THREAD_LOCAL CuError displaced_error;
static THREAD_LOCAL unsigned preserve_depth;
static CuStream internal_read_streams[MAX_DEVICES];

int cufrt_has_gpu(void) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && (!*visible || *visible == '-'))
    return false;
  glob_t nodes;
  bool has_node = glob("/dev/nvidia[0-9]*", 0, NULL, &nodes) == 0;
  globfree(&nodes);
  if (has_node)
    return true;
  /* WSL and Tegra have no such nodes; a login node has a driver and no GPU. */
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  int (*init)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;
  int status = init ? init(0) : CU_NO_DEVICE;
  return status != CU_NO_DEVICE && status != CU_STUB_LIBRARY;
}

static int choose_backend(const char *request, bool *use_sim) {
  bool is_automatic = !strcasecmp(request, "auto");
  bool target_is_sim = program_target && !strcmp(program_target, "sim");
  if (!is_automatic && strcasecmp(request, "sim") && strcasecmp(request, "cuda"))
    return fail(ERROR_SETUP, "unknown device '%s': use auto, cuda or sim", request);
  if (!is_automatic)
    *use_sim = !strcasecmp(request, "sim");
  else if (program_target)
    *use_sim = target_is_sim;
  else
    *use_sim = is_started ? backend->is_simulated : !cufrt_has_gpu();
  if (program_target && *use_sim != target_is_sim)
    return fail(ERROR_SETUP,
                "this program was built with --target %s and cannot run on --device %s",
                program_target, request);
  if (is_started && *use_sim != backend->is_simulated)
    return fail(ERROR_SETUP, "this process already uses the %s device", backend->name);
  return 0;
}

static int bind_backend(const char *request) {
  ASSERT_HELD(lock);
  bool use_sim = false;
  int error = choose_backend(request      ? request
                             : is_started ? "auto"
                                          : cufrt_get_option(OPTION_DEVICE),
                             &use_sim);
  const Backend *chosen = use_sim ? &sim_backend : &cudart_backend;
  if (error || chosen == backend || (error = chosen->bind(&cuda)))
    return error;
  backend = chosen;
  return 0;
}

static void bind_or_die(const char *request) {
  int error = ledger_open();
  if (!error) {
    LOCKED(lock);
    error = bind_backend(request);
  }
  if (error)
    exit_with_fatal_error(SITE_UNKNOWN);
}

void device_bind(void) { bind_or_die(NULL); }

void **device_register_module(void *image) {
  device_bind();
  device_finish_registration();
  void **module = cuda.RegisterFatBinary(image);
  RELEASE(unfinished_module, module);
  return module;
}

void device_finish_registration(void) {
  void **module = __atomic_exchange_n(&unfinished_module, NULL, __ATOMIC_ACQ_REL);
  if (module)
    cuda.RegisterFatBinaryEnd(module);
}

int cufrt_start(const char *request) {
  int error = ledger_open();
  if (error)
    return error;
  device_finish_registration();
  LOCKED(lock);
  if ((error = bind_backend(request)) || is_started || (error = backend->start(&cuda)))
    return error;
  CuDeviceProperties properties = {0};
  cuda.GetDeviceCount(&device_count);
  cuda.GetDeviceProperties(&properties, device_get_current());
  device_size.memory_bytes = properties.totalGlobalMem;
  cuda.DeviceGetAttribute(&device_size.multiprocessor_count, CU_MULTIPROCESSORS,
                          device_get_current());
  COPY_TEXT(ledger->device, backend->name);
  COPY_TEXT(ledger->device_model, properties.name);
  count_calls_if_requested(&cuda);
  /* Registered after libcudart's own handler, so it runs while CUDA still works. */
  if (device_exit_hook)
    atexit(device_exit_hook);
  RELEASE(is_started, true);
  return 0;
}

bool is_device_started(void) { return ACQUIRE(is_started) && !is_forked; }
int device_start(void) {
  return LIKELY(is_device_started() && !LOAD(unfinished_module)) ? 0 : cufrt_start(NULL);
}

void device_require(void) {
  if (device_start())
    exit_with_fatal_error(SITE_UNKNOWN);
}

void device_set_target(const char *target) {
  if (program_target && strcmp(program_target, target)) {
    fail(ERROR_SETUP, "this program mixes objects built with --target %s and --target %s",
         program_target, target);
    exit_with_fatal_error(SITE_UNKNOWN);
  }
  program_target = program_target ? program_target : strdup(target);
  bind_or_die(cufrt_get_option(OPTION_DEVICE));
}

/* `last_launch` holds the last launch sites since the last successful synchronization. A GPU does
 * not report which launch failed. */
static Lock failure_lock = LOCK(LOCK_FAILURES);
static struct {
  Site site, earlier_site;
  const char *kernel;
  bool is_reported;
} last_launch;

void device_record_launch(Site site, const char *kernel) {
  LOCKED(failure_lock);
  last_launch.earlier_site = site == last_launch.site ? last_launch.earlier_site : last_launch.site;
  last_launch.site = site;
  last_launch.kernel = kernel;
}

void device_clear_last_launch(bool was_reset) {
  LOCKED(failure_lock);
  last_launch.site = last_launch.earlier_site = SITE_UNKNOWN;
  last_launch.kernel = NULL;
  last_launch.is_reported &= !was_reset;
}

bool is_kernel_failure(CuError error) {
  return error == CU_ILLEGAL_ADDRESS || error == CU_ASSERT ||
         (error >= CU_STACK_ERROR && error <= CU_LAUNCH_FAILURE);
}

CuError device_check_result(CuError error) {
  if (LIKELY(!is_kernel_failure(error)) || backend->is_simulated)
    return error;
  LOCKED(failure_lock);
  if (!last_launch.is_reported) {
    last_launch.is_reported = true;
    ErrorReport report = {.cause = CAUSE_KERNEL_FAILED,
                          .site = last_launch.site,
                          .other_site = last_launch.earlier_site};
    COPY_TEXT(report.kernel, last_launch.kernel ? last_launch.kernel : "");
    COPY_TEXT(report.text, cuda.GetErrorString(error));
    error_raise_and_continue(&report);
  }
  return error;
}

CuError device_synchronize(void) {
  clear_observable_work();
  CuError error = device_check_result(cuda.DeviceSynchronize());
  if (!error)
    device_clear_last_launch(false);
  return error;
}

int check_cuda_call(CuError error, const char *call) {
  return device_check_result(error)
             ? fail(error, "%s failed: %s (%s, %d)", call, cuda.GetErrorString(error),
                    cuda.GetErrorName(error), error)
             : 0;
}

SavedErrorState save_error_state(void) {
  if (preserve_depth++)
    return (SavedErrorState){0};
  SavedErrorState saved = {cuda.PeekAtLastError(), CU_CAPTURE_RELAXED};
  if (cuda.ThreadExchangeStreamCaptureMode(&saved.mode))
    saved.mode = -1;
  return saved;
}

void restore_error_state(SavedErrorState *saved) {
  if (--preserve_depth)
    return;
  if (saved->mode >= 0)
    cuda.ThreadExchangeStreamCaptureMode(&saved->mode);
  if (cuda.PeekAtLastError() != saved->last_error) {
    cuda.GetLastError();
    if (saved->last_error)
      displaced_error = saved->last_error;
  }
}

CuError device_get_last_error(bool clear) {
  CuError error = clear ? cuda.GetLastError() : cuda.PeekAtLastError();
  if (!error)
    error = displaced_error;
  if (clear)
    displaced_error = 0;
  return error;
}

int device_get_current(void) {
  int device = selected_device;
  if (device_count != 1 && may_have_foreign_cuda_calls())
    cuda.GetDevice(&device);
  return device;
}

CuError device_select(int device) {
  /* Work on another device is not ordered after this one's legacy stream. */
  if (device)
    disable_wait_elision();
  CuError error = cuda.SetDevice(device);
  if (!error)
    selected_device = device;
  return error;
}

int device_allocate(void **address, size_t bytes, cufrt_space space) {
  PRESERVE_LAST_ERROR;
  *address = NULL; /* CUDA can leave it unwritten */
  bytes = MAX(bytes, 1);
  if (LOAD(is_device_reset))
    STORE(is_device_reset, false);
  switch (space) {
  case CUFRT_MANAGED:
    return check_cuda_call(cuda.MallocManaged(address, bytes, CU_ATTACH_GLOBAL),
                           "cudaMallocManaged");
  case CUFRT_DEVICE:
    return check_cuda_call(cuda.Malloc(address, bytes), "cudaMalloc");
  case CUFRT_PINNED:
    return check_cuda_call(cuda.HostAlloc(address, bytes, CU_HOST_PORTABLE), "cudaHostAlloc");
  case CUFRT_HOST:
    return posix_memalign(address, 256, bytes) ? fail(CU_OUT_OF_MEMORY, "out of host memory") : 0;
  }
  return fail(CU_INVALID_VALUE, UNKNOWN_SPACE_FORMAT, space);
}

int device_free(void *address, cufrt_space space) {
  if (space == CUFRT_HOST) {
    free(address);
    return 0;
  }
  PRESERVE_LAST_ERROR;
  return space == CUFRT_PINNED ? check_cuda_call(cuda.FreeHost(address), "cudaFreeHost")
                               : check_cuda_call(cuda.Free(address), "cudaFree");
}

int device_probe(const void *address, CuPointerAttributes *attributes) {
  PRESERVE_LAST_ERROR;
  *attributes = (CuPointerAttributes){0};
  return check_cuda_call(cuda.PointerGetAttributes(attributes, address),
                         "cudaPointerGetAttributes");
}

MemoryLocation device_locate(const void *address) {
  CuPointerAttributes attributes;
  if (device_probe(address, &attributes))
    return (MemoryLocation){CUFRT_HOST, 0};
  return (MemoryLocation){(cufrt_space)attributes.type, attributes.device};
}

cufrt_space device_query_space(const void *address) { return device_locate(address).space; }

bool device_read_internal(void *to, const void *from, size_t bytes, cufrt_space space) {
  if (space == CUFRT_HOST) {
    struct iovec local = {to, bytes}, remote = {(void *)from, bytes};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)bytes;
  }
  if (space != CUFRT_DEVICE) {
    memcpy(to, from, bytes);
    return true;
  }
  PRESERVE_LAST_ERROR;
  LOCKED(lock);
  CuStream *stream = &internal_read_streams[device_get_current() % MAX_DEVICES];
  is_internal_read = true;
  bool succeeded = (*stream || !cuda.StreamCreateWithPriority(stream, CU_STREAM_NON_BLOCKING, 0)) &&
                   !cuda.MemcpyAsync(to, from, bytes, CU_COPY_DEFAULT, *stream) &&
                   !cuda.StreamSynchronize(*stream);
  is_internal_read = false;
  return succeeded;
}

void device_invalidate_streams(int device) {
  LOCKED(lock);
  internal_read_streams[device % MAX_DEVICES] = NULL;
}

int device_wait(CuStream stream) {
  return check_cuda_call(cuda.StreamSynchronize(stream), "cudaStreamSynchronize");
}

int device_wait_for_default_stream(void) {
  return default_stream ? device_wait(default_stream) : 0;
}

int device_copy(void *to, const void *from, size_t bytes) {
  PRESERVE_LAST_ERROR;
  int error = device_wait_for_default_stream();
  if (error ||
      (error = check_cuda_call(cuda.Memcpy(to, from, bytes, CU_COPY_DEFAULT), "cudaMemcpy")))
    return error;
  return device_wait(CU_STREAM_LEGACY);
}

bool descriptor_read(DescriptorCopy *copy, const void *address, cufrt_space space) {
  Descriptor *header = &copy->descriptor;
  return device_read_internal(header, address, sizeof *header, space) &&
         is_valid_descriptor(header) &&
         device_read_internal(header->dimensions, (const char *)address + sizeof *header,
                              descriptor_get_bytes(header) - sizeof *header, space);
}

int cufrt_is_mapped(uint64_t start, uint64_t bytes) {
  uint64_t offset = start % SYSTEM_PAGE_BYTES;
  char byte;
  return device_query_space((void *)start) != CUFRT_HOST ||
         (!msync((void *)(start - offset), bytes + offset, MS_ASYNC) &&
          device_read_internal(&byte, (void *)start, 1, CUFRT_HOST) &&
          device_read_internal(&byte, (void *)(start + bytes - 1), 1, CUFRT_HOST));
}

int cufrt_synchronize(void) {
  int error = device_start();
  return error ? error : check_cuda_call(device_synchronize(), "cudaDeviceSynchronize");
}

int cufrt_copy(void *to, const void *from, size_t bytes) {
  int error = device_start();
  if (error)
    return error;
  if (device_query_space(from) == CUFRT_HOST && device_query_space(to) == CUFRT_HOST)
    return device_read_internal(to, from, bytes, CUFRT_HOST)
               ? 0
               : fail(CU_INVALID_VALUE, "cannot copy %zu bytes at %p: not mapped", bytes, from);
  PRESERVE_LAST_ERROR;
  return (error = cufrt_synchronize()) ? error : device_copy(to, from, bytes);
}
