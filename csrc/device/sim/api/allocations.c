/* CUDA's calls that allocate, free, register and describe memory. */
#include "device/device_copies.h"
#include "device/sim/api/calls.h"
#include "device/sim/sanitizer/guards.h"
#include "ledger/stacks.h"

#include <search.h>
#include <sys/mman.h>

enum { MAX_GAP_BYTES = 1 << 20, ALL_HOST_ALLOC_FLAGS = 7, INVALID_DEVICE_ID = -2 };

/* Extents that overlap compare as equal. */
static int compare_extents(const void *left, const void *right) {
  const Extent *a = left, *b = right;
  return a->start + a->bytes <= b->start ? -1 : b->start + b->bytes <= a->start;
}

/* Returns a registered host range that overlaps the `bytes` at `start`, or NULL. */
static Extent *find_registered_range(SimDevice *device, const void *start, size_t bytes) {
  ASSERT_HELD(device->lock);
  Extent key = {.start = (char *)start, .bytes = bytes};
  Extent **node = tfind(&key, &device->registered_ranges, compare_extents);
  return node ? *node : NULL;
}

Extent find_cuda_extent(SimDevice *device, const void *address) {
  Extent extent = find_extent(&device->memory, address);
  DeviceCopy copy;
  if (!extent.start && device_copy_find(address, &copy))
    return (Extent){.start = copy.start, .bytes = copy.bytes, .space = CUFRT_DEVICE};
  if (extent.start || !LOAD(device->registered_ranges))
    return extent;
  LOCKED(device->lock);
  Extent *range = find_registered_range(device, address, 1);
  return range ? *range : extent;
}

void sim_describe_block(const void *address, const AllocationRecord *record) {
  Allocation *allocation = find_allocation(&get_current_device()->memory, address);
  if (allocation)
    allocation->extent.record = record;
  /* Any library that is loaded by now may access this memory, and a trap must be able to name it.
   */
  if (auditing)
    stacks_find_modules();
}

static CuError allocate_memory(SimDevice *device, void **address, size_t bytes, cufrt_space space) {
  if (!address)
    return record_error(CU_INVALID_VALUE);
  if (!bytes) {
    *address = NULL;
    return 0;
  }
  LOCKED(device->lock);
  if (device->sticky_error)
    return record_error(device->sticky_error);
  /* With the gap, an overrun that skips the guard zone still lands outside every allocation. */
  size_t gap_bytes = checks & CHECK_BOUNDS ? MIN(bytes / 4, MAX_GAP_BYTES) : 0;
  Allocation *allocation = memory_allocate(&device->memory, space, bytes, gap_bytes);
  if (!allocation)
    return record_error(CU_OUT_OF_MEMORY);
  initialize_allocation(&device->sanitizer, allocation->extent);
  *address = allocation->extent.start;
  return 0;
}

void sim_reuse_allocation(const void *address, size_t bytes) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  /* The previous owner's commands may still be pending, and must see the previous guard zones. */
  if (!auditing)
    sim_StreamSynchronize(CU_STREAM_LEGACY);
  Allocation *allocation = find_allocation(&device->memory, address);
  shadow_invalidate_allocation(&device->sanitizer.shadow, allocation);
  memory_reassign(&device->memory, allocation, bytes);
  initialize_allocation(&device->sanitizer, allocation->extent);
}

CuError sim_Malloc(void **address, size_t bytes) {
  return allocate_memory(get_current_device(), address, bytes, CUFRT_DEVICE);
}

CuError sim_MallocManaged(void **address, size_t bytes, unsigned flags) {
  if (!bytes || (flags != CU_ATTACH_GLOBAL && flags != CU_ATTACH_HOST))
    return record_error(CU_INVALID_VALUE);
  return allocate_memory(get_current_device(), address, bytes, CUFRT_MANAGED);
}

CuError sim_HostAlloc(void **address, size_t bytes, unsigned flags) {
  if (flags > ALL_HOST_ALLOC_FLAGS)
    return record_error(CU_INVALID_VALUE);
  return allocate_memory(get_current_device(), address, bytes, CUFRT_PINNED);
}

static CuError free_memory(SimDevice *device, void *address, bool is_pinned) {
  if (!address)
    return 0;
  LOCKED(device->lock);
  Allocation *allocation = find_allocation(&device->memory, address);
  if (!allocation || allocation->extent.start != address ||
      is_pinned != (allocation->extent.space == CUFRT_PINNED))
    return record_error(CU_INVALID_VALUE);
  sim_DeviceSynchronize();
  shadow_invalidate_allocation(&device->sanitizer.shadow, allocation);
  memory_free(&device->memory, allocation);
  return 0;
}

CuError sim_Free(void *address) { return free_memory(get_current_device(), address, false); }
CuError sim_FreeHost(void *address) { return free_memory(get_current_device(), address, true); }

CuError sim_HostRegister(void *address, size_t bytes, unsigned flags) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  if (!address || !bytes)
    return record_error(CU_INVALID_VALUE);
  if (find_allocation(&device->memory, address) || find_registered_range(device, address, bytes))
    return record_error(CU_ALREADY_REGISTERED);
  Extent *range = allocate_zeroed(sizeof *range);
  *range = (Extent){.start = address, .bytes = bytes, .space = CUFRT_PINNED};
  tsearch(range, &device->registered_ranges, compare_extents);
  return 0;
}

CuError sim_HostUnregister(void *address) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  Extent *range = find_registered_range(device, address, 1);
  if (!range || range->start != address)
    return record_error(CU_NOT_REGISTERED);
  tdelete(range, &device->registered_ranges, compare_extents);
  free(range);
  return 0;
}

CuError sim_HostGetDevicePointer(void **device_address, void *host_address, unsigned flags) {
  if (!device_address || flags ||
      find_cuda_extent(get_current_device(), host_address).space != CUFRT_PINNED)
    return record_error(CU_INVALID_VALUE);
  *device_address = host_address;
  return 0;
}

CuError sim_MemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  SimDevice *device = get_current_device();
  const Memory *memory = &device->memory;
  LOCKED(device->lock);
  if (free_bytes)
    *free_bytes = memory->capacity - MIN(memory->allocated_bytes, memory->capacity);
  if (total_bytes)
    *total_bytes = memory->capacity;
  return 0;
}

/* Writes only the fields that CUDA 12's shorter structure has too. */
CuError sim_PointerGetAttributes(CuPointerAttributes *attributes, const void *address) {
  if (!attributes)
    return record_error(CU_INVALID_VALUE);
  SimDevice *device = get_current_device();
  cufrt_space space = find_cuda_extent(device, address).space;
  attributes->type = (int)space;
  attributes->device = space == CUFRT_HOST ? INVALID_DEVICE_ID : device->ordinal;
  attributes->devicePointer = space == CUFRT_HOST ? NULL : (void *)address;
  attributes->hostPointer = space == CUFRT_DEVICE ? NULL : (void *)address;
  return 0;
}

static CuError require_managed(SimDevice *device, const void *address) {
  bool is_managed = find_cuda_extent(device, address).space == CUFRT_MANAGED;
  return is_managed ? 0 : record_error(CU_INVALID_VALUE);
}

CuError sim_MemAdvise(const void *address, size_t bytes, CuAdvice advice, CuLocation location) {
  enum { POPULATE_WRITE = 23 }; /* MADV_POPULATE_WRITE, which older C libraries lack */
  CuError error = require_managed(get_current_device(), address);
  /* No data migrates here, but faulting a slab in at once is cheaper than page by page. */
  if (!error && advice == CU_PREFERRED_LOCATION && bytes <= HUGE_PAGE_BYTES)
    madvise(round_down_to_page(address), (uintptr_t)address % SYSTEM_PAGE_BYTES + bytes,
            POPULATE_WRITE);
  return error;
}

CuError sim_MemPrefetchAsync(const void *address, size_t bytes, CuLocation location, unsigned flags,
                             CuStream stream) {
  return require_managed(get_current_device(), address);
}
