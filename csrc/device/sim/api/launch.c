/* CUDA's calls that launch and describe kernels. */
#include "device/sim/api/modules.h"
#include "device/sim/executor/grid.h"

static Symbol *find_kernel(SimDevice *device, const void *stub) {
  Symbol *symbol = find_symbol(device, stub);
  return symbol && symbol->code.facts ? symbol : NULL;
}

static int get_max_threads(const Symbol *kernel) {
  int launch_bound = kernel->code.facts->max_threads;
  return launch_bound ? launch_bound : MAX_BLOCK_THREADS;
}

/* An extent of 0 wraps around, and so fails too. */
static bool is_within_limits(CuDim3 grid, CuDim3 block) {
  return grid.x - 1 < INT32_MAX && grid.y - 1 < MAX_GRID_YZ && grid.z - 1 < MAX_GRID_YZ &&
         block.x - 1 < MAX_BLOCK_THREADS && block.y - 1 < MAX_BLOCK_THREADS &&
         block.z - 1 < MAX_BLOCK_Z && block.x * block.y * block.z <= MAX_BLOCK_THREADS;
}

static CuError launch_grid(const void *stub, CuDim3 grid, CuDim3 block, void **parameters,
                           size_t shared_bytes, CuStream stream, bool is_cooperative) {
  SimDevice *device = get_current_device();
  LaunchDescription description = sim_host_thread.next_launch;
  sim_host_thread.next_launch = (LaunchDescription){0};
  const Symbol *kernel = find_kernel(device, stub);
  if (!kernel)
    return record_error(CU_INVALID_FUNCTION);
  if (!is_within_limits(grid, block))
    return record_error(CU_INVALID_CONFIGURATION);
  if (shared_bytes > kernel->max_dynamic_shared_bytes ||
      (int)get_volume(block) > get_max_threads(kernel))
    return record_error(CU_INVALID_VALUE);
  if (is_cooperative && get_volume(grid) > get_max_resident_blocks(get_volume(block)))
    return record_error(CU_COOPERATIVE_TOO_LARGE);
  KernelLaunch launch = {.code = &kernel->code,
                         .grid = grid,
                         .block = block,
                         .dynamic_shared_bytes = shared_bytes,
                         .is_cooperative = is_cooperative,
                         .is_loop = description.is_loop,
                         .was_given_freed_data = description.was_given_freed_data,
                         .parameters = parameters};
  return submit_to_handle(device, stream, create_kernel_command(&launch, &description));
}

CuError sim_LaunchKernel(const void *stub, CuDim3 grid, CuDim3 block, void **parameters,
                         size_t shared_bytes, CuStream stream) {
  return launch_grid(stub, grid, block, parameters, shared_bytes, stream, false);
}

CuError sim_LaunchCooperativeKernel(const void *stub, CuDim3 grid, CuDim3 block, void **parameters,
                                    size_t shared_bytes, CuStream stream) {
  return launch_grid(stub, grid, block, parameters, shared_bytes, stream, true);
}

CuError sim_LaunchKernelExC(const CuLaunchConfig *config, const void *stub, void **parameters) {
  for (unsigned i = 0; i < config->numAttrs; i++)
    if (config->attrs[i].id == CU_CLUSTER_DIMENSION) {
      fail(ERROR_SETUP, "the simulated device does not run thread block clusters");
      exit_with_fatal_error(sim_host_thread.next_launch.site);
    }
  return sim_LaunchKernel(stub, config->gridDim, config->blockDim, parameters,
                          config->dynamicSmemBytes, config->stream);
}

CuError sim_FuncGetAttributes(CuFunctionAttributes *attributes, const void *stub) {
  const Symbol *kernel = find_kernel(get_current_device(), stub);
  if (!kernel)
    return record_error(CU_INVALID_FUNCTION);
  CuFunctionAttributes values = {.sharedSizeBytes = kernel->bytes,
                                 .constSizeBytes = (size_t)kernel->code.facts->constant_bytes,
                                 .localSizeBytes = (size_t)kernel->code.facts->local_bytes,
                                 .maxThreadsPerBlock = get_max_threads(kernel),
                                 .ptxVersion = 90,
                                 .binaryVersion = 90,
                                 .maxDynamicSharedSizeBytes =
                                     (int)kernel->max_dynamic_shared_bytes};
  memcpy(attributes, &values, offsetof(CuFunctionAttributes, tail));
  return 0;
}

CuError sim_FuncSetAttribute(const void *stub, CuFunctionAttribute attribute, int value) {
  Symbol *kernel = find_kernel(get_current_device(), stub);
  if (!kernel)
    return record_error(CU_INVALID_FUNCTION);
  if (attribute != CU_MAX_DYNAMIC_SHARED)
    return 0;
  if (value < 0 || (size_t)value + kernel->bytes > MAX_OPT_IN_SHARED_BYTES)
    return record_error(CU_INVALID_VALUE);
  kernel->max_dynamic_shared_bytes = (size_t)value;
  return 0;
}

CuError sim_FuncSetCacheConfig(const void *stub, CuCacheConfig config) {
  return find_kernel(get_current_device(), stub) ? 0 : record_error(CU_INVALID_FUNCTION);
}

CuError sim_OccupancyMaxActiveBlocksPerMultiprocessor(int *block_count, const void *stub,
                                                      int thread_count, size_t shared_bytes) {
  enum { THREADS_ATTRIBUTE = 39, SHARED_ATTRIBUTE = 81, BLOCKS_ATTRIBUTE = 106 };
  const Symbol *kernel = find_kernel(get_current_device(), stub);
  if (!kernel || thread_count < 1)
    return record_error(kernel ? CU_INVALID_VALUE : CU_INVALID_FUNCTION);
  int max_threads, max_shared_bytes, max_blocks;
  sim_DeviceGetAttribute(&max_threads, THREADS_ATTRIBUTE, 0);
  sim_DeviceGetAttribute(&max_shared_bytes, SHARED_ATTRIBUTE, 0);
  sim_DeviceGetAttribute(&max_blocks, BLOCKS_ATTRIBUTE, 0);
  int max_blocks_by_shared = (int)((size_t)max_shared_bytes / MAX(shared_bytes + kernel->bytes, 1));
  *block_count = thread_count > MAX_BLOCK_THREADS ? 0
                                                  : MIN(MIN(max_blocks, max_blocks_by_shared),
                                                        max_threads / ROUND_UP(thread_count, 32));
  return 0;
}
