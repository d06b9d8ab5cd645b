#include "memory/slabs.h"

#include "device/device.h"
#include "interface/embed.h"
#include "ledger/ledger.h"
#include "memory/allocations.h"

enum { SLAB_BYTES = 2 << 20, MAX_PAGES = PAGE_TABLE_SIZE / 2 };

typedef struct {
  uintptr_t next, end;
  int device;
} Slab;

Page page_table[PAGE_TABLE_SIZE];
static Lock lock = LOCK(LOCK_SLABS);
static PageRecord *pages[MAX_PAGES];
static size_t page_count;
static Slab open_slabs[4];
static int *slab_devices; /* of each slab that a reset would destroy */
static size_t slab_count;

static Page *find_entry(uintptr_t address) {
  uintptr_t last_byte = address | (PAGE_BYTES - 1);
  for (size_t i = (size_t)(page_get_primary_entry(address) - page_table);;
       i = (i + 40503) % PAGE_TABLE_SIZE) {
    uintptr_t found = ACQUIRE(page_table[i].last_byte);
    if (!found || found == last_byte)
      return &page_table[i];
  }
}

Slot slot_find(const void *pointer) {
  uintptr_t address = (uintptr_t)pointer;
  Page *entry = find_entry(address);
  if (ACQUIRE(entry->last_byte) != (address | (PAGE_BYTES - 1)))
    return (Slot){0};
  return (Slot){(PageRecord *)entry->records - 1, address % PAGE_BYTES * entry->inverse >> 32};
}

void slot_mark(Slot slot, uint16_t set, uint16_t clear) {
  uint16_t *state_address = &slot_get_record(slot)->parts.state, state = LOAD(*state_address),
           marked;
  while (is_live_state(state) && (marked = (state | set) & ~clear) != state &&
         !__atomic_compare_exchange_n(state_address, &state, marked, false, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED)) {
  }
}

/* Keeps the pages of a managed `slab` on the host and mapped on the GPU. The host writes
 * descriptors while kernels read adjacent ones, so migrating pages would thrash. It is only advice,
 * so a failure is ignored. */
static void advise_slab_placement(void *slab, int device) {
  cuda.MemAdvise(slab, SLAB_BYTES, CU_PREFERRED_LOCATION, (CuLocation){CU_AT_HOST, 0});
  cuda.MemAdvise(slab, SLAB_BYTES, CU_ACCESSED_BY, (CuLocation){CU_AT_DEVICE, device});
}

static int open_slab(cufrt_space space) {
  PRESERVE_LAST_ERROR;
  void *memory;
  int error = device_allocate(&memory, SLAB_BYTES, space), device = device_get_current();
  if (error == CU_OUT_OF_MEMORY && allocations_release_freed_memory())
    error = device_allocate(&memory, SLAB_BYTES, space);
  if (error)
    return error;
  if (space == CUFRT_MANAGED)
    advise_slab_placement(memory, device);
  if (space != CUFRT_HOST)
    APPEND(slab_devices, slab_count, device);
  uintptr_t start = (uintptr_t)memory;
  open_slabs[space] = (Slab){ROUND_UP(start, PAGE_BYTES), start + SLAB_BYTES, device};
  ledger->pool_bytes += SLAB_BYTES;
  ledger->peak_pool_bytes = MAX(ledger->peak_pool_bytes, ledger->pool_bytes);
  return 0;
}

PageRecord *page_create(cufrt_space space, size_t slot_bytes) {
  assert(space <= CUFRT_MANAGED && slot_bytes && slot_bytes <= SLOT_BYTES);
  LOCKED(lock);
  if (page_count == MAX_PAGES) {
    fail(CU_OUT_OF_MEMORY, "the descriptor pool has reached its limit of 32 GiB");
    return NULL;
  }
  Slab *slab = &open_slabs[space];
  if (slab->next + PAGE_BYTES > slab->end && open_slab(space))
    return NULL;
  /* Every address in the page gets a state, the unusable tail included. */
  uint32_t slots = (uint32_t)ROUND_UP((PAGE_BYTES - 1) / slot_bytes + 1, RUN_SLOTS);
  PageRecord initial = {.base = slab->next,
                        .slots = slots,
                        .slot_bytes = (uint32_t)slot_bytes,
                        .space = space,
                        .device = slab->device};
  PageRecord *page = ledger_append(CHUNK_PAGE, sizeof initial + slots * sizeof(SlotRecord),
                                   &initial, sizeof initial);
  if (!page)
    return NULL;
  slab->next += PAGE_BYTES;
  Page *entry = find_entry(page->base);
  entry->records = page_get_records(page);
  entry->inverse = (1ull << 32) / slot_bytes + 1;
  RELEASE(entry->last_byte, page->base | (PAGE_BYTES - 1));
  pages[page_count] = page;
  RELEASE(page_count, page_count + 1);
  return page;
}

PageRecord *page_get(size_t index) { return index < ACQUIRE(page_count) ? pages[index] : NULL; }

uint64_t slabs_invalidate_device(int device) {
  LOCKED(lock);
  uint64_t live = 0;
  for (size_t i = 0; i < page_count; i++) {
    PageRecord *page = pages[i];
    if (page->space == CUFRT_HOST || page->device != device)
      continue;
    page->device = -1;
    for (size_t slot = 0; slot < page->slots; slot++)
      live += is_live_state(slot_get_state((Slot){page, slot}));
    memset(page_get_records(page), SLOT_ABSENT, page->slots * sizeof(SlotRecord));
  }
  for (cufrt_space space = CUFRT_PINNED; space <= CUFRT_MANAGED; space++)
    if (open_slabs[space].device == device)
      open_slabs[space] = (Slab){0};
  for (size_t i = 0; i < slab_count; i++)
    if (slab_devices[i] == device) {
      slab_devices[i] = -1;
      ledger->pool_bytes -= SLAB_BYTES;
    }
  return live;
}

void cufrt_mark_seen(void) {
  PageRecord *page;
  for (size_t i = 0; (page = page_get(i)); i++)
    for (size_t slot = 0; slot < page->slots; slot++)
      slot_mark((Slot){page, slot}, SLOT_SEEN, 0);
}
