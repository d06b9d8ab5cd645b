/* The CUDA launch calls. Each validates the request, copies the arguments, and queues a command. */
#include "../device/grid.h"
#include "../device/printing.h"
#include "device.h"
#include "hardware.h"
#include "kernels.h"
#include "modules.h"
#include "queue.h"

#include <string.h>
#include <sys/param.h>

typedef struct {
  const void *stub;
  dim3 grid, block, cluster;
  void **arguments;
  size_t shared_bytes;
  cudaStream_t stream;
  bool cooperative;
} Request;

static const dim3 no_cluster = {1, 1, 1};

static Dim3 convert_dim3(dim3 extents) { return (Dim3){extents.x, extents.y, extents.z}; }

static bool is_within(Dim3 extents, uint32_t x, uint32_t y, uint32_t z) {
  return extents.x && extents.y && extents.z && extents.x <= x && extents.y <= y && extents.z <= z;
}

static cudaError_t check_shape(const Launch *launch) {
  Dim3 grid = launch->grid, block = launch->block, cluster = launch->cluster;
  REQUIRE(is_within(grid, MAX_GRID_X, MAX_GRID_Y_OR_Z, MAX_GRID_Y_OR_Z) &&
              is_within(block, MAX_THREADS_PER_BLOCK, MAX_THREADS_PER_BLOCK, MAX_BLOCK_Z) &&
              count_elements(block) <= MAX_THREADS_PER_BLOCK,
          cudaErrorInvalidConfiguration);
  REQUIRE(is_within(cluster, grid.x, grid.y, grid.z) &&
              count_elements(cluster) <= MAX_BLOCKS_PER_CLUSTER && grid.x % cluster.x == 0 &&
              grid.y % cluster.y == 0 && grid.z % cluster.z == 0,
          cudaErrorInvalidClusterSize);
  const Dim3 *required = &launch->kernel->required_block;
  REQUIRE(count_elements(block) <= kernel_get_max_threads(launch->kernel), cudaErrorInvalidValue);
  REQUIRE(!required->x || !memcmp(required, &block, sizeof block), cudaErrorInvalidValue);
  return cudaSuccess;
}

static Launch *copy_launch_with_arguments(const Launch *launch, void **arguments) {
  const Kernel *kernel = launch->kernel;
  Launch *copy = allocate_zeroed(sizeof *copy + MAX_PARAMETER_BYTES);
  *copy = *launch;
  size_t used = 0;
  for (size_t i = 0; i < kernel->parameter_count; i++) {
    memcpy(copy->arguments + used, arguments[i], kernel->parameters[i].bytes);
    used += kernel->parameters[i].bytes;
  }
  return checked_realloc(copy, sizeof *copy + used);
}

static cudaError_t run_launch(void *launch) { return grid_run(launch); }

static cudaError_t submit_launch(const Request *request) {
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_kernel(request->stub, &symbol));
  const Kernel *kernel = symbol->kernel;
  Stream *stream = queue_find_stream(request->stream);
  REQUIRE(stream, cudaErrorInvalidResourceHandle);
  /* CUDA raises the stack size to fit the statically known frames, and no further. */
  Launch launch = {.kernel = kernel,
                   .grid = convert_dim3(request->grid),
                   .block = convert_dim3(request->block),
                   .cluster = convert_dim3(request->cluster),
                   .dynamic_shared_bytes = request->shared_bytes,
                   .stack_bytes = MAX(device_get_stack_limit(), kernel->frame_bytes)};
  RETURN_ON_ERROR(check_shape(&launch));
  REQUIRE(request->shared_bytes <= symbol->dynamic_shared_limit, cudaErrorInvalidValue);
  REQUIRE(launch.stack_bytes <= MAX_STACK_BYTES, cudaErrorInvalidValue);
  REQUIRE(request->arguments || !kernel->parameter_count, cudaErrorInvalidValue);
  size_t threads = count_elements(launch.block);
  launch.resident_blocks =
      MULTIPROCESSOR_COUNT * kernel_count_resident_blocks(kernel, threads, request->shared_bytes);
  REQUIRE(!request->cooperative || count_elements(launch.grid) <= launch.resident_blocks,
          cudaErrorCooperativeLaunchTooLarge);
  printing_flush();
  queue_add(stream, run_launch, copy_launch_with_arguments(&launch, request->arguments));
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  NEEDS_DEVICE;
  return submit_launch(
      &(Request){stub, grid, block, no_cluster, arguments, shared_bytes, stream, false});
}

cudaError_t cudaLaunchCooperativeKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  NEEDS_DEVICE;
  return submit_launch(
      &(Request){stub, grid, block, no_cluster, arguments, shared_bytes, stream, true});
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                void **arguments) {
  NEEDS_DEVICE;
  REQUIRE(config, cudaErrorInvalidValue);
  Request request = {.stub = stub,
                     .grid = config->gridDim,
                     .block = config->blockDim,
                     .cluster = no_cluster,
                     .arguments = arguments,
                     .shared_bytes = config->dynamicSmemBytes,
                     .stream = config->stream};
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const cudaLaunchAttributeValue *value = &config->attrs[i].val;
    if (config->attrs[i].id == cudaLaunchAttributeClusterDimension)
      request.cluster = (dim3){value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    else if (config->attrs[i].id == cudaLaunchAttributeCooperative)
      request.cooperative = value->cooperative;
    else
      exit_with_error("cudaLaunchKernelExC: unsupported attribute %d", config->attrs[i].id);
  }
  return submit_launch(&request);
}
