/* The Backend through which the core reaches the simulated device, and its signal handler. */
#include "device/sim/api/calls.h"
#include "device/sim/executor/worker.h"
#include "device/sim/sanitizer/guards.h"
#include "device/sim/sanitizer/host_accesses.h"
#include "device/sim/sanitizer/reports.h"
#include "device/sim/sanitizer/sanitizer.h"
#include "ledger/traps.h"

/* Reports a host access to `address`, and returns true, if that is device memory of `memory`. */
static bool handle_device_memory_trap(Memory *memory, char *address, ucontext_t *context) {
  if (!is_protected_address(&memory->protection, address))
    return false;
  Extent extent = find_extent(memory, address);
  ErrorReport report = {.cause = CAUSE_HOST_ACCESS, .site = entry_site, .bytes = extent.bytes};
  set_allocation_sites(&report, extent);
  trap_raise(&report, context);
  /* The whole allocation is unprotected, so that a host loop over it traps once. */
  unprotect_after_trap(&memory->protection, extent.start ? extent.start : address,
                       extent.start ? extent.bytes : 1);
  return true;
}

static bool handle_signal(int signal, siginfo_t *info, ucontext_t *context) {
  bool was_sent = info->si_code <= 0; /* by kill() or raise(), not by an instruction */
  for (SimDevice *device = sim_devices; device < sim_devices + DEVICE_COUNT; device++)
    if (handle_watch_signal(&device->sanitizer, signal, info, context))
      return true;
  if (sim_host_thread.running_worker && (!was_sent || signal == SIGABRT))
    crash_kernel(sim_host_thread.running_worker, signal);
  if (was_sent || signal != SIGSEGV)
    return false;
  for (SimDevice *device = sim_devices; device < sim_devices + DEVICE_COUNT; device++)
    if (handle_device_memory_trap(&device->memory, info->si_addr, context))
      return true;
  return false;
}

static int bind_table(CudaTable *table) {
#define X(name, parameters, arguments) table->name = sim_##name;
  CUDA_FUNCTIONS(X)
#undef X
#define X(result, name, prefix, parameters) table->name = sim_##name;
  CUDA_OTHER_FUNCTIONS(X)
#undef X
  for (SimDevice *device = sim_devices; device < sim_devices + DEVICE_COUNT; device++) {
    int error = start_sim_device(device);
    if (error)
      return error;
  }
  traps_install(handle_signal);
  return 0;
}

/* bind_table() has started the devices, since registering a module variable allocates memory. */
static int finish_start(CudaTable *table) { return 0; }

static void describe_launch(const LaunchDescription *description) {
  sim_host_thread.next_launch = *description;
}

static void check_allocation_guards(const void *address, Site site) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  check_guards(&device->sanitizer, address, site, "");
}

static void invalidate_shadow(const void *address) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  Allocation *allocation = find_allocation(&device->memory, address);
  if (allocation)
    shadow_invalidate_allocation(&device->sanitizer.shadow, allocation);
}

static bool grant_mpi_access(const void *buffer, size_t bytes, bool is_written, const char *call) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  return grant_host_access(&device->sanitizer, buffer, bytes, is_written, call);
}

static void revoke_mpi_access(const void *buffer) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  revoke_host_access(&device->sanitizer, buffer);
}

static bool is_in_kernel(void) { return sim_host_thread.running_worker; }

static void make_progress(void) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  run_oldest_command(device);
}

const Backend sim_backend = {.name = "sim",
                             .is_simulated = true,
                             .bind = bind_table,
                             .start = finish_start,
                             .get_array_kernel_image = sim_get_array_kernel_image,
                             .describe_allocation = sim_describe_block,
                             .reuse_allocation = sim_reuse_allocation,
                             .describe_launch = describe_launch,
                             .check_guards = check_allocation_guards,
                             .clear_uses = invalidate_shadow,
                             .grant_host_access = grant_mpi_access,
                             .revoke_host_access = revoke_mpi_access,
                             .make_progress = make_progress,
                             .is_in_kernel = is_in_kernel};
