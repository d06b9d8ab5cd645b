/* Registration, launches and streams. */
#include "api/cuda/cuda_exports.h"
#include "api/launch/launch.h"
#include "checks/symbols.h"
#include "include/cufrt_abi.h"
#include "ledger/sites.h"

#include <unistd.h>

void CUF(Init)(void) {
  device_finish_registration();
  const char *stack = getenv("ACC_OFFLOAD_STACK_SIZE");
  size_t bytes = stack ? strtoul(stack, NULL, 10) : 0;
  if (bytes && check_cuda_call(cudaDeviceSetLimit(CU_LIMIT_STACK, bytes), "cudaDeviceSetLimit"))
    exit_with_fatal_error(SITE_UNKNOWN);
}

/* All the objects of a program for a GPU name one image, made when it was linked. Constructors
 * run one at a time, so this needs no lock. */
void *CUF(RegisterModule)(void *image) {
  static void *last_image, *last_module;
  if (!image || image != last_image) {
    last_image = image;
    last_module = device_register_module(image);
  }
  return last_module;
}

void CUF(RegisterFunction)(void **module, const char *stub, char *name) {
  device_bind();
  cuda.RegisterFunction(module, stub, name, name, -1, NULL, NULL, NULL, NULL, NULL);
}

void CUF(RegisterVariable)(void **module, char *host, const char *name, int64_t bytes) {
  device_bind();
  cuda.RegisterVar(module, host, (char *)name, name, 0, (size_t)bytes, 0, 0);
  symbols_add_variable(host, name, (size_t)bytes, NULL);
}

void CUF(RegisterManagedVariable)(void **module, void **address_slot, char *name, int64_t bytes) {
  device_bind();
  cuda.RegisterManagedVar(module, address_slot, name, name, 0, (size_t)bytes, 0, 0);
  symbols_add_variable(NULL, name, (size_t)bytes, address_slot);
}

void CUF(RegisterExternalVariable)(void **module, char *host, const char *name, int64_t bytes) {
  device_bind();
  cuda.RegisterHostVar(module, name, host, (size_t)bytes);
}

void CUF(InitModule)(void **module) {
  device_require();
  if (!cuda.InitModule(module)) {
    fail(ERROR_SETUP, "this GPU cannot load the program's device code: %s",
         cuda.GetErrorString(cuda.PeekAtLastError()));
    exit_with_fatal_error(SITE_UNKNOWN);
  }
}

void CUF(RegisterHostMemoryRange)(void *begin, void *end) {
  if (!begin || end <= begin)
    return;
  device_require();
  PRESERVE_LAST_ERROR;
  uintptr_t first = (uintptr_t)begin / SYSTEM_PAGE_BYTES * SYSTEM_PAGE_BYTES;
  CuError error = cuda.HostRegister(
      (void *)first, ROUND_UP((uintptr_t)end, SYSTEM_PAGE_BYTES) - first, CU_HOST_MAPPED);
  if (error != CU_ALREADY_REGISTERED && check_cuda_call(error, "cudaHostRegister"))
    exit_with_fatal_error(site_get_current());
}

/* Converts a `value` that is out of range to 0, which CUDA rejects. */
static unsigned convert_extent(intptr_t value) {
  return value < 0 || value > UINT32_MAX ? 0 : (unsigned)value;
}
#define DIM3(name)                                                                                 \
  ((CuDim3){convert_extent(name##_x), convert_extent(name##_y), convert_extent(name##_z)})

/* A `*` extent arrives negative, and is sized to fill the device. */
static void size_grid(LaunchRequest *request, CUF_DIM3(grid)) {
  int star_count = (grid_x < 0) + (grid_y < 0) + (grid_z < 0), processor_count = 0,
      resident_blocks = 0;
  if (!star_count)
    return;
  if (star_count > 1) {
    fail(ERROR_SETUP, "only one extent of a grid may be *, but this grid has %d", star_count);
    exit_with_fatal_error(site_get_current());
  }
  device_require();
  PRESERVE_LAST_ERROR;
  CuDim3 block = request->block, *grid = &request->grid;
  cuda.DeviceGetAttribute(&processor_count, CU_MULTIPROCESSORS, device_get_current());
  cuda.OccupancyMaxActiveBlocksPerMultiprocessor(
      &resident_blocks, request->stub, (int)(block.x * block.y * block.z), request->shared);
  unsigned *star = grid_x < 0 ? &grid->x : grid_y < 0 ? &grid->y : &grid->z;
  *star = 1;
  *star =
      MAX((unsigned)(processor_count * resident_blocks) / MAX(grid->x * grid->y * grid->z, 1), 1);
}

static void launch_request(const void *kernel, const CuDim3 *cluster, bool cooperative,
                           CUF_LAUNCH) {
  LaunchRequest request = take_pending_request();
  request.stub = kernel;
  request.grid = DIM3(grid);
  request.block = DIM3(block);
  request.cluster = cluster;
  request.cooperative = cooperative;
  request.shared = (size_t)shared;
  request.params = params;
  if (stream && *stream)
    request.stream = (CuStream)*stream;
  else if (!request.stream)
    request.stream = default_stream;
  size_grid(&request, grid_x, grid_y, grid_z);
  launch_kernel(&request);
}

#define LAUNCH_ARGUMENTS                                                                           \
  grid_x, grid_y, grid_z, block_x, block_y, block_z, stream, shared, params, extra

void CUF(LaunchKernel)(const void *kernel, CUF_LAUNCH) {
  launch_request(kernel, NULL, false, LAUNCH_ARGUMENTS);
}
void CUF(LaunchCooperativeKernel)(const void *kernel, CUF_LAUNCH) {
  launch_request(kernel, NULL, true, LAUNCH_ARGUMENTS);
}

void CUF(LaunchClusterKernel)(const void *kernel, CUF_DIM3(cluster), CUF_LAUNCH) {
  launch_request(kernel, &DIM3(cluster), false, LAUNCH_ARGUMENTS);
}

/* Returns false after a reset: frees are still safe, but the descriptors that scope exit would read
 * are destroyed. */
bool CUF(DeviceIsActive)(void) { return is_device_started() && !is_device_reset; }

int CUF(SetDefaultStream)(void *stream) {
  default_stream = stream;
  return 0;
}

void *CUF(GetDefaultStream)(void) { return default_stream; }
int CUF(StreamSynchronize)(void *stream) { return cudaStreamSynchronize(stream); }
int CUF(StreamSynchronizeNull)(void) { return cudaStreamSynchronize(default_stream); }
int CUF(StreamDestroy)(void *stream) { return cudaStreamDestroy(stream); }
