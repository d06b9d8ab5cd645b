/* Built together with the core, under sanitizers. `white_box SCENARIO [ARGUMENT]` */
#include "api/cuda/cuda_exports.h"
#include "api/flang/flang_runtime.h"
#include "api/launch/launch.h"
#include "device/sim/api/modules.h"
#include "interface/embed.h"
#include "interface/program.h"
#include "ledger/ledger.h"
#include "memory/allocations.h"

#include <assert.h>
#include <stdatomic.h>

/* The real build generates it, for a GPU only. */
char cufrt_array_kernel_image[1];

#define HERE __FILE__, __LINE__

enum { THREADS = 8, STEPS = 30000, MAILBOXES = 512, INJECTED = 999 };

static const char stub;
static atomic_long kernel_run_count;

/* Reads its descriptor late, as a queued kernel does. */
static void expect_token(Worker *worker, void **params) {
  assert(**(uint64_t **)params[0] == *(uint64_t *)params[1]);
  kernel_run_count++;
}

static CuError launch_token_kernel(uint64_t *descriptor, CuStream stream) {
  uint64_t token = *descriptor;
  void *params[] = {&descriptor, &token};
  return cudaLaunchKernel(&stub, (CuDim3){1, 1, 1}, (CuDim3){1, 1, 1}, params, 0, stream);
}

static void register_kernel(void) {
  static const Field fields[] = {{.kind = FIELD_DATA, .count = 1},
                                 {.kind = FIELD_PROCEDURE, .count = 2, .children = 1}};
  void *image = cufrt_sim_image();
  static const struct {
    KernelFacts facts;
    int32_t sizes[2];
  } kernel = {{.mode = RUN_ONCE, .checked_mode = RUN_ONCE, .parameter_count = 2}, {8, 8}};
  cufrt_sim_define_kernel(image, "kernel", expect_token, expect_token, &kernel.facts);
  CUF(RegisterFunction)(CUF(RegisterModule)(image), &stub, "kernel");
  cufrt_register_procedure(&stub, fields, "", 1, 0, 0);
}

static uint64_t get_next_random(uint64_t *state) {
  return (*state = *state * 6364136223846793005u + 1442695040888963407u) >> 20;
}

static uint64_t *allocate_marked_descriptor(uint64_t random) {
  size_t bytes = random % 97 ? 16 + random % 4 * 24 : 1000;
  uint64_t *descriptor = CUF(AllocDescriptor)(bytes, __FILE__, (int)(random % 300));
  descriptor[0] = random;
  descriptor[1] = ~random;
  return descriptor;
}

static void free_marked_descriptor(uint64_t *descriptor) {
  assert(!descriptor || descriptor[0] == ~descriptor[1]);
  assert(!cufrt_free_descriptor(descriptor, HERE));
}

static _Atomic(uint64_t *) mailboxes[MAILBOXES];

static void *run_short_lived_thread(void *seed) {
  uint64_t state = (uintptr_t)seed;
  for (int i = 0; i < 100; i++)
    free_marked_descriptor(atomic_exchange(&mailboxes[get_next_random(&state) % MAILBOXES],
                                           allocate_marked_descriptor(get_next_random(&state))));
  return NULL;
}

static void *run_stress_thread(void *seed) {
  uint64_t state = (uintptr_t)seed;
  CuStream stream;
  assert(!cudaStreamCreateWithPriority(&stream, 0, 0));
  for (int step = 0; step < STEPS; step++) {
    uint64_t *descriptor = allocate_marked_descriptor(get_next_random(&state));
    if (step % 16 == 0)
      assert(!launch_token_kernel(descriptor, stream));
    free_marked_descriptor(
        atomic_exchange(&mailboxes[get_next_random(&state) % MAILBOXES], descriptor));
    if (step % 3000 == 0) {
      pthread_t helper;
      pthread_create(&helper, NULL, run_short_lived_thread,
                     (void *)(uintptr_t)get_next_random(&state));
      pthread_join(helper, NULL);
    }
  }
  assert(!cudaStreamDestroy(stream));
  return NULL;
}

static void run_threads(void *(*body)(void *), uintptr_t seed) {
  pthread_t workers[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++)
    pthread_create(&workers[i], NULL, body, (void *)(seed * THREADS + i));
  for (int i = 0; i < THREADS; i++)
    pthread_join(workers[i], NULL);
}

static void run_stress_test(uintptr_t seed) {
  run_threads(run_stress_thread, seed);
  assert(!cudaDeviceSynchronize() && kernel_run_count == THREADS * STEPS / 16);
  for (int i = 0; i < MAILBOXES; i++)
    free_marked_descriptor(mailboxes[i]);
  assert(ledger->peak_pool_bytes <= 16 << 20);
}

static void *shared_descriptors[4096];

static void *free_all(void *unused) {
  for (size_t i = 0; i < LENGTH(shared_descriptors); i++)
    CUF(FreeDescriptor)(shared_descriptors[i], HERE);
  return NULL;
}

static void run_racing_frees(void) {
  static size_t *owned[3 * LENGTH(shared_descriptors)];
  for (int round = 0; round < 10; round++) {
    for (size_t i = 0; i < LENGTH(shared_descriptors); i++)
      shared_descriptors[i] = CUF(AllocDescriptor)(72, HERE);
    run_threads(free_all, 0);
    for (size_t i = 0; i < LENGTH(owned); i++)
      *(owned[i] = CUF(AllocDescriptor)(72, HERE)) = i;
    for (size_t i = 0; i < LENGTH(owned); i++)
      assert(*owned[i] == i && !cufrt_free_descriptor(owned[i], HERE));
  }
}

static CudaTable real_table;
static const char *failing_function;
static int call_count, injected_count;

/* Fails every other call of the chosen function. */
static bool should_fail(const char *name) {
  bool now = !strcmp(name, failing_function) && call_count++ % 2 == 0;
  injected_count += now;
  return now && record_error(INJECTED);
}

#define X(name, parameters, arguments)                                                             \
  static CuError failing_##name parameters {                                                       \
    return should_fail(#name) ? INJECTED : real_table.name arguments;                              \
  }
CUDA_PLAIN_FUNCTIONS(X)
CUDA_COPY_FUNCTIONS(X)
#define ALLOCATING(X)                                                                              \
  X(Malloc, (void **p, size_t n), (p, n))                                                          \
  X(MallocManaged, (void **p, size_t n, unsigned f), (p, n, f))                                    \
  X(HostAlloc, (void **p, size_t n, unsigned f), (p, n, f))                                        \
  X(DeviceSynchronize, (void), ())                                                                 \
  X(StreamCreateWithPriority, (CuStream * s, unsigned f, int p), (s, f, p))                        \
  X(EventCreateWithFlags, (CuEvent * e, unsigned f), (e, f))                                       \
  X(EventDestroy, (CuEvent e), (e))                                                                \
  X(Free, (void *p), (p))                                                                          \
  X(FreeHost, (void *p), (p))                                                                      \
  X(EventQuery, (CuEvent e), (e))                                                                  \
  X(MemAdvise, (const void *p, size_t n, CuAdvice a, CuLocation w), (p, n, a, w))                  \
  X(LaunchKernel, (const void *k, CuDim3 g, CuDim3 b, void **p, size_t n, CuStream s),             \
    (k, g, b, p, n, s))
ALLOCATING(X)
#undef X

static void allocate_with_stat(void) {
  static DescriptorCopy global;
  int values[4] = {0};
  DescriptorCopy source = {.descriptor = {(char *)values, 4, DESCRIPTOR_VERSION, 1, 9, 0, 0}};
  source.descriptor.dimensions[0] = (Dimension){1, 4, 4};
  global = source;
  global.descriptor.base = NULL;
  global.descriptor.attribute = ATTRIBUTE_ALLOCATABLE;
  descriptor_set_allocator(&global.descriptor, ALLOCATOR_DEVICE);
  CUF(RegisterVariable)(CUF(RegisterModule)(NULL), (char *)&global, "global", 48);
  for (int i = 0; i < 4; i++) {
    int stat =
        CUF(AllocatableAllocateSourceSync)(&global, &source, NULL, NULL, true, NULL, HERE, false);
    assert(stat ? stat == 19 && !global.descriptor.base : global.descriptor.base != NULL);
    if (!stat)
      CUF(AllocatableDeallocate)(&global, true, NULL, HERE);
  }
}

static void inject_failures(const char *name) {
  failing_function = name;
  real_table = cuda;
#define X(name, parameters, arguments) cuda.name = failing_##name;
  CUDA_PLAIN_FUNCTIONS(X);
  CUDA_COPY_FUNCTIONS(X);
  ALLOCATING(X);
#undef X
  bool is_probe_failing = !strcmp(name, "PointerGetAttributes");
  for (uint64_t step = 0; step < 3000; step++) {
    cufrt_space space = step % 4;
    uint64_t *descriptor = cufrt_alloc_descriptor(72, space, HERE), copy;
    void *data = step % 50 < 4 ? cufrt_alloc_data(1 << 25, space, HERE) : NULL;
    assert(descriptor || strstr(cufrt_error(), name));
    if (descriptor && cufrt_copy(descriptor, &step, sizeof step))
      assert(strstr(cufrt_error(), name) || is_probe_failing);
    else if (descriptor && space == CUFRT_MANAGED && !is_probe_failing)
      assert(launch_token_kernel(descriptor, step % 8 == 3 ? CU_STREAM_LEGACY : NULL) % INJECTED ==
             0);
    else if (descriptor && space == CUFRT_DEVICE && !is_probe_failing &&
             device_read_internal(&copy, descriptor, sizeof copy, space))
      assert(copy == step);
    assert(!cufrt_free_descriptor(descriptor, HERE) && !cufrt_free_data(data, HERE));
    if (step % 100 == 99)
      allocations_release_cache();
  }
  allocate_with_stat();
  cuda = real_table;
  assert(!cudaDeviceSynchronize() && !ledger->data_bytes);
  printf("%d\n", injected_count);
}

static CuError report_capturing(CuStream stream, CuCaptureStatus *status) {
  *status = stream != NULL;
  return 0;
}

static void captured_descriptors_are_never_reused(void) {
  CuStream stream;
  assert(!cudaStreamCreateWithPriority(&stream, 0, 0));
  cuda.StreamIsCapturing = report_capturing;
  uint64_t *captured = allocate_marked_descriptor(1);
  assert(!launch_token_kernel(captured, stream));
  free_marked_descriptor(captured);
  for (int i = 0; i < 10000; i++) {
    uint64_t *descriptor = allocate_marked_descriptor(1);
    assert(descriptor != captured && !cudaDeviceSynchronize());
    free_marked_descriptor(descriptor);
  }
}

static CuError no_concurrent_access(int *value, CuDeviceAttribute attribute, int device) {
  *value = 0;
  return 0;
}

static void without_concurrent_access_a_launch_waits(void) {
  cuda.DeviceGetAttribute = no_concurrent_access;
  assert(!launch_token_kernel(allocate_marked_descriptor(1), NULL) && kernel_run_count == 1);
}

static int current_device;
static CuError get_device(int *device) { return *device = current_device, 0; }
static CuError set_device(int device) { return current_device = device, 0; }
static CuError reset_nothing(void) { return 0; }

static CuError record_on_own_device(CuEvent event, CuStream stream) {
  assert(current_device == 1);
  return sim_EventRecord(event, stream);
}

static void run_on_two_devices(void) {
  cuda.GetDevice = get_device;
  cuda.SetDevice = set_device;
  cuda.EventRecord = record_on_own_device;
  cuda.DeviceReset = reset_nothing;
  uint64_t *descriptor = allocate_marked_descriptor(1);
  assert(!cudaSetDevice(1) && !launch_token_kernel(descriptor, NULL) && !cudaSetDevice(0));
  for (int i = 0; i < 1000; i++)
    free_marked_descriptor(allocate_marked_descriptor(1));
  assert(current_device == 0 && !cudaSetDevice(1) && !cudaDeviceReset() && ledger->pool_bytes);
  free_marked_descriptor(descriptor);
}

static void a_gpu_stops_before_a_launch_on_host_data(void) {
  uint64_t on_stack = 1;
  static Backend like_a_gpu;
  like_a_gpu = *backend;
  like_a_gpu.is_simulated = false;
  backend = &like_a_gpu;
  launch_token_kernel(&on_stack, NULL);
}

int main(int argc, char **argv) {
  auditing = true;
  cufrt_count_audit(1);
  register_kernel();
  device_require();
  const char *scenario = argv[1];
  if (!strcmp(scenario, "stress"))
    run_stress_test((uintptr_t)atol(argv[2]));
  else if (!strcmp(scenario, "race"))
    run_racing_frees();
  else if (!strcmp(scenario, "inject"))
    inject_failures(argv[2]);
  else if (!strcmp(scenario, "capture"))
    captured_descriptors_are_never_reused();
  else if (!strcmp(scenario, "exclusive"))
    without_concurrent_access_a_launch_waits();
  else if (!strcmp(scenario, "devices"))
    run_on_two_devices();
  else
    a_gpu_stops_before_a_launch_on_host_data();
  const char *pool_error = cufrt_check_pool();
  return pool_error ? puts(pool_error), 1 : 0;
}
