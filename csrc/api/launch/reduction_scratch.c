/* The kernels of one stream run in turn, so they share memory. It starts with the count of finished
 * blocks, which each kernel leaves at 0. */
#include "api/launch/reduction_scratch.h"

#include "device/fence.h"
#include "interface/program.h"
#include "memory/allocations.h"

enum { MIN_SCRATCH_BYTES = 64 << 10 };

typedef struct {
  CuStream stream;
  pthread_t thread; /* for CU_STREAM_PER_THREAD, which is another stream on each thread */
  CudaAllocation allocation;
} StreamScratch;

static Lock lock = LOCK(LOCK_REDUCTION_SCRATCH);
/* A stream keeps its smaller allocations too: another thread may be about to launch with one. */
static StreamScratch *entries;
static size_t entry_count;

static CudaAllocation allocate_scratch(size_t bytes, CuStream stream, int device) {
  PRESERVE_LAST_ERROR;
  CudaAllocation allocation = {NULL, bytes, CUFRT_DEVICE, device};
  if (allocation_create_untracked(&allocation) ||
      check_cuda_call(cuda.MemsetAsync(allocation.address, 0, sizeof(uint64_t), stream),
                      "cudaMemset"))
    exit_with_fatal_error(site_get_current());
  return allocation;
}

void *cufrt_get_reduction_scratch(const int32_t *grid, int32_t word_count, void *given_stream,
                                  const char *file, int line) {
  ENTER_SITE(file, line);
  device_require();
  size_t block_count = (size_t)grid[0] * (size_t)grid[1] * (size_t)grid[2];
  if (backend->is_simulated || block_count == 1)
    return NULL;
  size_t bytes = (1 + block_count * (size_t)word_count) * sizeof(uint64_t);
  CuStream stream = given_stream     ? given_stream
                    : default_stream ? default_stream
                                     : CU_STREAM_LEGACY;
  int device = device_get_current();
  /* A graph may be replayed on any stream, so it keeps memory of its own. */
  if (stream != CU_STREAM_LEGACY && is_stream_capturing(stream))
    return allocate_scratch(bytes, stream, device).address;
  pthread_t thread = stream == CU_STREAM_PER_THREAD ? pthread_self() : 0;
  LOCKED(lock);
  for (const StreamScratch *entry = entries; entry < entries + entry_count; entry++)
    if (entry->stream == stream && entry->thread == thread && entry->allocation.device == device &&
        entry->allocation.capacity >= bytes)
      return entry->allocation.address;
  CudaAllocation allocation = allocate_scratch(MAX(2 * bytes, MIN_SCRATCH_BYTES), stream, device);
  APPEND(entries, entry_count, (StreamScratch){stream, thread, allocation});
  return allocation.address;
}

void release_reduction_scratch(CuStream stream) {
  LOCKED(lock);
  for (size_t i = entry_count; i--;)
    if (entries[i].stream == stream) {
      PRESERVE_LAST_ERROR;
      device_check_result(cuda.StreamSynchronize(stream));
      allocation_free_untracked(entries[i].allocation);
      entries[i] = entries[--entry_count];
    }
}

void invalidate_reduction_scratch(int device) {
  LOCKED(lock);
  for (size_t i = entry_count; i--;)
    if (entries[i].allocation.device == device)
      entries[i] = entries[--entry_count];
}
