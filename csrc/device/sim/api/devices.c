/* CUDA's calls that select, describe and reset a device. It has compute capability 9.0. */
#include "device/sim/api/modules.h"

enum { CUDA_VERSION = 13000, MULTIPROCESSOR_COUNT = 4 };

static CuError store_result(int *result, int value) {
  if (!result)
    return record_error(CU_INVALID_VALUE);
  *result = value;
  return 0;
}

static bool is_valid_ordinal(int ordinal) { return ordinal >= 0 && ordinal < DEVICE_COUNT; }

CuError sim_GetDeviceCount(int *count) { return store_result(count, DEVICE_COUNT); }
CuError sim_GetDevice(int *ordinal) { return store_result(ordinal, get_current_device()->ordinal); }

CuError sim_SetDevice(int ordinal) {
  if (!is_valid_ordinal(ordinal))
    return record_error(CU_INVALID_DEVICE);
  sim_host_thread.device_ordinal = ordinal;
  return 0;
}

CuError sim_SetDeviceFlags(unsigned flags) { return 0; }
CuError sim_DriverGetVersion(int *version) { return store_result(version, CUDA_VERSION); }
CuError sim_RuntimeGetVersion(int *version) { return store_result(version, CUDA_VERSION); }
CuError sim_DeviceSetCacheConfig(CuCacheConfig config) { return 0; }
CuError sim_DeviceEnablePeerAccess(int peer, unsigned flags) {
  return record_error(CU_INVALID_DEVICE);
}
CuError sim_DeviceDisablePeerAccess(int peer) { return record_error(CU_INVALID_DEVICE); }

CuError sim_DeviceCanAccessPeer(int *can_access, int ordinal, int peer) {
  if (!is_valid_ordinal(ordinal) || !is_valid_ordinal(peer))
    return record_error(CU_INVALID_DEVICE);
  return store_result(can_access, 0);
}

CuError sim_DeviceGetStreamPriorityRange(int *least, int *greatest) {
  if (least)
    *least = 0;
  if (greatest)
    *greatest = 0;
  return 0;
}

CuError sim_DeviceSetLimit(CuLimit limit, size_t value) {
  SimDevice *device = get_current_device();
  if ((size_t)limit >= LENGTH(device->limits))
    return record_error(CU_INVALID_VALUE);
  device->limits[limit] = value;
  return 0;
}

CuError sim_DeviceGetLimit(size_t *value, CuLimit limit) {
  const SimDevice *device = get_current_device();
  if (!value || (size_t)limit >= LENGTH(device->limits))
    return record_error(CU_INVALID_VALUE);
  *value = device->limits[limit];
  return 0;
}

/* Indexed by cudaDeviceAttr. What is not listed is 0: not supported. */
static const int attributes[160] = {
    [1] = MAX_BLOCK_THREADS,        /* threads in a block */
    [2] = MAX_BLOCK_THREADS,        /* block x */
    [3] = MAX_BLOCK_THREADS,        /* block y */
    [4] = MAX_BLOCK_Z,              /* block z */
    [5] = INT32_MAX,                /* grid x */
    [6] = MAX_GRID_YZ,              /* grid y */
    [7] = MAX_GRID_YZ,              /* grid z */
    [8] = MAX_SHARED_BYTES,         /* shared memory in a block */
    [9] = 64 << 10,                 /* constant memory */
    [10] = 32,                      /* warp size */
    [11] = INT32_MAX,               /* pitch */
    [12] = 64 << 10,                /* registers in a block */
    [13] = 1000000,                 /* clock, kHz: device clocks count nanoseconds */
    [14] = 512,                     /* texture alignment */
    [15] = 1,                       /* copies overlap kernels */
    [16] = MULTIPROCESSOR_COUNT,    /* multiprocessors */
    [19] = 1,                       /* can_access map host memory */
    [31] = 1,                       /* concurrent kernels */
    [39] = 2048,                    /* threads on a multiprocessor */
    [40] = 2,                       /* copy engines */
    [41] = 1,                       /* unified addressing */
    [75] = 9,                       /* major version */
    [81] = 228 << 10,               /* shared memory on a multiprocessor */
    [82] = 64 << 10,                /* registers on a multiprocessor */
    [83] = 1,                       /* managed memory */
    [87] = 2,                       /* single to double precision speed */
    [89] = 1,                       /* concurrent managed access */
    [95] = 1,                       /* cooperative launches */
    [97] = MAX_OPT_IN_SHARED_BYTES, /* shared memory that a kernel can_access ask for */
    [106] = 32,                     /* blocks on a multiprocessor */
};

CuError sim_DeviceGetAttribute(int *value, CuDeviceAttribute attribute, int ordinal) {
  if (attribute < 1 || (size_t)attribute >= LENGTH(attributes))
    return record_error(CU_INVALID_VALUE);
  if (!is_valid_ordinal(ordinal))
    return record_error(CU_INVALID_DEVICE);
  return store_result(value, attributes[attribute]);
}

CuError sim_GetDeviceProperties(CuDeviceProperties *properties, int ordinal) {
  enum { MIN_CUDA_PROPERTIES_BYTES = 1008 };
  if (!is_valid_ordinal(ordinal))
    return record_error(CU_INVALID_DEVICE);
  if (!properties)
    return record_error(CU_INVALID_VALUE);
  CuDeviceProperties values = {.name = "cufrt simulated device",
                               .totalGlobalMem = sim_devices[ordinal].memory.capacity,
                               .sharedMemPerBlock = MAX_SHARED_BYTES,
                               .regsPerBlock = attributes[12],
                               .warpSize = attributes[10],
                               .memPitch = (size_t)attributes[11],
                               .maxThreadsPerBlock = MAX_BLOCK_THREADS,
                               .maxThreadsDim = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_Z},
                               .maxGridSize = {INT32_MAX, MAX_GRID_YZ, MAX_GRID_YZ},
                               .totalConstMem = (size_t)attributes[9],
                               .major = attributes[75],
                               .multiProcessorCount = MULTIPROCESSOR_COUNT};
  memcpy(properties, &values, MIN_CUDA_PROPERTIES_BYTES);
  return 0;
}

CuError sim_DeviceReset(void) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  reset_sim_device(device);
  sim_host_thread.last_error = 0;
  recreate_variables(device);
  return 0;
}
