/* The descriptor pool. A free only changes the slot's record. The thread that owns a run of slots
 * finds the freed ones later, so there are no free lists, locks or atomic updates on either fast
 * path, and however frees race, only one thread can allocate a slot again. */
#pragma once
#include "ledger/sites.h"
#include "memory/slabs.h"

enum { MAX_POOLED_BYTES = 512, SIZE_STEP = 8, SIZE_CLASSES = MAX_POOLED_BYTES / SIZE_STEP + 1 };

/* The run that a thread is allocating from, for one space and size. */
typedef struct {
  uint64_t unused;
  SlotRecord *records;
  char *base;
  size_t slot_bytes;
} Bin;

typedef struct {
  HeapRecord record;
  _Alignas(64) Bin bins[4][SIZE_CLASSES];
  struct Owner *owner;
} Heap;

/* Until a thread first uses the pool this is `empty_heap`, whose bins have no slots. */
extern THREAD_LOCAL Heap *thread_heap __attribute__((visibility("hidden")));
extern Heap empty_heap __attribute__((visibility("hidden")));

void *pool_allocate(size_t bytes, cufrt_space space, Site site);
int pool_free(void *descriptor, Site site);
void pool_invalidate_device(int device);

static inline void heap_count_allocation(Heap *heap) {
  if (UNLIKELY(++heap->record.allocations > heap->record.ceiling)) {
    heap->record.ceiling++;
    heap->record.high++;
  }
}

static inline void heap_count_free(Heap *heap) { heap->record.ceiling++; }

/* Class 0, for a size of 0 bytes, never has slots. */
static inline size_t pool_get_size_class(size_t bytes) {
  return (bytes + SIZE_STEP - 1) / SIZE_STEP;
}

/* The fast paths. Each returns false if the caller must use pool_allocate() or pool_free(). */
static inline bool pool_try_allocate(size_t bytes, cufrt_space space, Site site, void **result) {
  Heap *heap = thread_heap;
  if (UNLIKELY(bytes > MAX_POOLED_BYTES))
    return false;
  Bin *bin = &heap->bins[space][pool_get_size_class(bytes)];
  uint64_t unused = bin->unused;
  if (UNLIKELY(!unused))
    return false;
  size_t index = (unsigned)__builtin_ctzll(unused);
  bin->unused = unused & (unused - 1);
  *result = bin->base + index * bin->slot_bytes;
  STORE(bin->records[index].whole, (uint32_t)bytes << 16 | site);
  heap_count_allocation(heap);
  return true;
}

static inline bool pool_try_free(void *descriptor, Site site) {
  uintptr_t address = (uintptr_t)descriptor;
  const Page *page = page_get_primary_entry(address);
  Heap *heap = thread_heap;
  if (UNLIKELY(ACQUIRE(page->last_byte) != (address | (PAGE_BYTES - 1))) ||
      UNLIKELY(heap == &empty_heap))
    return false;
  /* The high half is the slot; the low half is small only at a slot's first byte. */
  uint64_t position = address % PAGE_BYTES * page->inverse;
  uint16_t *state = &page->records[position >> 32].parts.state;
  if (UNLIKELY((uint32_t)position > PAGE_BYTES) || UNLIKELY(LOAD(*state) - 1u >= SLOT_CAPTURED - 1))
    return false;
  RELEASE(*state, SLOT_FREED | site);
  heap_count_free(heap);
  return true;
}

static inline int pool_release(void *descriptor, Site site) {
  return pool_try_free(descriptor, site) ? 0 : pool_free(descriptor, site);
}
