/* The pool's slow paths. Each run of 64 slots is in one of three containers: its bin; `in_use`,
 * while its slots get freed; or `quarantine`, with the slots that were free when it entered. */
#include "memory/pool.h"

#include "device/fence.h"
#include "interface/embed.h"
#include "ledger/errors.h"
#include "ledger/ledger.h"
#include "memory/allocations.h"
#include "memory/timeline.h"

#include <emmintrin.h>

enum {
  MIN_QUARANTINE_SLOTS = 128, /* allocations between a slot's free and its reuse */
  MIN_FREE_SLOTS = 24,        /* for a run to be reused */
  MAX_SKIPPED_RUNS = 4        /* with too few free slots, before a run is created */
};

typedef struct Run {
  struct Run *next;
  PageRecord *page;
  uint64_t free_slots;
  Fence fence;
  uint32_t first;
  uint32_t free_count;
} Run;

typedef struct {
  Run *head, *tail;
  size_t length;
} Queue;

typedef struct {
  Run *current;
  Queue in_use, quarantine;
  size_t quarantine_slots;
  PageRecord *page; /* from which new runs are created */
  uint32_t next_slot;
} RunSource;

typedef struct Owner {
  struct Owner *next;
  Heap *heap;
  bool is_adoptable;
  int64_t merged_high;
  uint64_t next_sample;
  Run *spare_runs, *spare_end;
  RunSource sources[4][SIZE_CLASSES];
} Owner;

Heap empty_heap;
THREAD_LOCAL Heap *thread_heap = &empty_heap;
static Lock lock = LOCK(LOCK_POOL);
static Owner *owners;
static pthread_key_t exit_key;
static bool is_pooling;

static void push_run(Queue *queue, Run *run) {
  run->next = NULL;
  *(queue->length++ ? &queue->tail->next : &queue->head) = run;
  queue->tail = run;
}

static Run *pop_run(Queue *queue) {
  Run *run = queue->head;
  queue->head = run->next;
  queue->length--;
  return run;
}

/* Reads other threads' counters while they change: across threads the peak need not be exact. */
__attribute__((no_sanitize("thread"), noinline)) static int64_t get_live_count(const Owner *owner) {
  const HeapRecord *record = &owner->heap->record;
  return record->high - (int64_t)(record->ceiling - record->allocations);
}

static void merge_peak(Owner *owner) {
  HeapRecord *own = &owner->heap->record;
  int64_t live = own->high, peak = LOAD(ledger->peak_live);
  for (Owner *other = ACQUIRE(owners); other; other = other->next)
    live += other == owner ? 0 : get_live_count(other);
  while (live > peak && !__atomic_compare_exchange_n(&ledger->peak_live, &peak, live, false,
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  owner->merged_high = own->high;
  own->high = get_live_count(owner);
  own->ceiling = own->allocations;
}

static void release_heap(void *owner) {
  thread_heap = &empty_heap;
  if (is_forked)
    return;
  merge_peak(owner);
  LOCKED(lock);
  ((Owner *)owner)->is_adoptable = true;
}

static Owner *create_owner(void) {
  Heap *heap = ledger_append(CHUNK_HEAP, sizeof *heap, NULL, 0);
  if (!heap)
    return NULL;
  if (!owners) {
    is_pooling = is_pooling_enabled();
    pthread_key_create(&exit_key, release_heap);
  }
  Owner *owner = allocate_zeroed(sizeof *owner);
  owner->next = owners;
  owner->heap = heap;
  heap->owner = owner;
  RELEASE(owners, owner);
  return owner;
}

/* A new thread adopts the heap of a thread that has exited, so short-lived threads add no
 * memory. */
static int ensure_heap(void) {
  int error = device_start();
  if (error || thread_heap != &empty_heap)
    return error;
  LOCKED(lock);
  Owner *owner = owners;
  while (owner && !owner->is_adoptable)
    owner = owner->next;
  if (!owner && !(owner = create_owner()))
    return ERROR_SETUP;
  owner->is_adoptable = false;
  pthread_setspecific(exit_key, owner);
  thread_heap = owner->heap;
  return 0;
}

/* Sets `run->free_slots` and `run->free_count`. The top bit of a slot's record is set if the slot
 * is free. */
static void find_free_slots(Run *run) {
  const SlotRecord *records = page_get_records(run->page) + run->first;
  uint64_t slots = 0;
#ifdef __SANITIZE_THREAD__
  for (unsigned i = 0; i < RUN_SLOTS; i++)
    slots |= (uint64_t)(ACQUIRE(records[i].parts.state) / SLOT_FREED) << i;
#else
  for (unsigned i = 0; i < RUN_SLOTS; i += 16) {
    const __m128i *vectors = (const __m128i *)(records + i);
    __m128i signs = _mm_packs_epi16(_mm_packs_epi32(vectors[0], vectors[1]),
                                    _mm_packs_epi32(vectors[2], vectors[3]));
    slots |= (uint64_t)_mm_movemask_epi8(signs) << i;
  }
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
  run->free_slots = slots;
  run->free_count = (uint32_t)__builtin_popcountll(slots);
}

static Run *create_run(Owner *owner, RunSource *source, cufrt_space space, size_t slot_bytes) {
  size_t usable = PAGE_BYTES / slot_bytes;
  if (!source->page || source->next_slot + MIN_FREE_SLOTS > usable) {
    source->next_slot = 0;
    if (!(source->page = page_create(space, slot_bytes)))
      return NULL;
  }
  if (owner->spare_runs == owner->spare_end) {
    owner->spare_runs = allocate_zeroed(128 * sizeof(Run));
    owner->spare_end = owner->spare_runs + 128;
  }
  Run *run = owner->spare_runs++;
  uint32_t count = (uint32_t)MIN(RUN_SLOTS, usable - source->next_slot);
  *run = (Run){.page = source->page,
               .free_slots = UINT64_MAX >> (RUN_SLOTS - count),
               .first = source->next_slot,
               .free_count = count};
  SlotRecord *records = page_get_records(run->page) + run->first;
  for (size_t i = 0; i < count; i++)
    records[i].whole = (uint32_t)SLOT_NEVER_USED << 16;
  source->next_slot += RUN_SLOTS;
  return run;
}

static Run *find_reusable_run(RunSource *source) {
  for (size_t attempts = MIN(source->in_use.length, MAX_SKIPPED_RUNS); attempts; attempts--) {
    Run *run = pop_run(&source->in_use);
    find_free_slots(run);
    if (run->free_count >= MIN_FREE_SLOTS) {
      run->fence = fence_insert();
      return run;
    }
    push_run(&source->in_use, run);
  }
  return NULL;
}

static void quarantine_run(RunSource *source, Run *run) {
  push_run(&source->quarantine, run);
  source->quarantine_slots += run->free_count;
}

static Run *get_next_run(Owner *owner, RunSource *source, cufrt_space space, size_t slot_bytes) {
  Queue *quarantine = &source->quarantine;
  while (!quarantine->length ||
         source->quarantine_slots - quarantine->head->free_count < MIN_QUARANTINE_SLOTS) {
    Run *run = find_reusable_run(source);
    if (!run && !(run = create_run(owner, source, space, slot_bytes)))
      return NULL;
    quarantine_run(source, run);
  }
  if (is_fence_complete(quarantine->head->fence)) {
    source->quarantine_slots -= quarantine->head->free_count;
    return pop_run(quarantine);
  }
  /* Queued kernels may still read the oldest run's slots. Lengthen the quarantine instead of
   * waiting. */
  Run *run = find_reusable_run(source);
  if (run)
    quarantine_run(source, run);
  return create_run(owner, source, space, slot_bytes);
}

static void update_statistics(Owner *owner) {
  HeapRecord *record = &owner->heap->record;
  if (record->high > owner->merged_high)
    merge_peak(owner);
  if (auditing && record->allocations >= owner->next_sample)
    owner->next_sample = timeline_take_sample(record->allocations);
}

static bool refill_bin(Heap *heap, cufrt_space space, size_t size_class) {
  RunSource *source = &heap->owner->sources[space][size_class];
  if (source->current)
    push_run(&source->in_use, source->current);
  size_t slot_bytes = size_class * SIZE_STEP;
  Run *run = source->current = get_next_run(heap->owner, source, space, slot_bytes);
  if (!run)
    return false;
  update_statistics(heap->owner);
  Slot first = {run->page, run->first};
  heap->bins[space][size_class] =
      (Bin){run->free_slots, slot_get_record(first), slot_get_address(first), slot_bytes};
  return true;
}

void *pool_allocate(size_t bytes, cufrt_space space, Site site) {
  void *result = NULL;
  if (space > CUFRT_MANAGED) {
    fail(CU_INVALID_VALUE, UNKNOWN_SPACE_FORMAT, space);
  } else if (pool_try_allocate(bytes, space, site, &result) || ensure_heap()) {
  } else if (is_pooling && bytes && bytes <= MAX_POOLED_BYTES) {
    if (refill_bin(thread_heap, space, pool_get_size_class(bytes)))
      pool_try_allocate(bytes, space, site, &result);
  } else if (!allocation_create(&result, bytes, space, ALLOCATION_DESCRIPTOR, site)) {
    update_statistics(thread_heap->owner);
    heap_count_allocation(thread_heap);
  }
  return result;
}

static int free_slot(Slot slot, void *descriptor, Site site) {
  uint16_t state = slot_get_state(slot);
  ErrorReport report = {
      .site = site, .alloc_site = slot_get_site(slot), .bytes = slot.page->slot_bytes};
  if (state == SLOT_ABSENT || state == SLOT_NEVER_USED) {
    report = (ErrorReport){.cause = CAUSE_FOREIGN_FREE, .site = site};
  } else if (descriptor != slot_get_address(slot)) {
    report.cause = CAUSE_INTERIOR_FREE;
  } else if (!is_live_state(state)) {
    report.cause = CAUSE_DOUBLE_FREE;
    report.free_site = get_free_site(state);
  } else {
    RELEASE(slot_get_record(slot)->parts.state,
            state & SLOT_CAPTURED ? SLOT_RETIRED : SLOT_FREED | site);
    heap_count_free(thread_heap);
    return 0;
  }
  return error_raise(&report);
}

int pool_free(void *descriptor, Site site) {
  if (!descriptor || is_forked)
    return 0;
  int error = ensure_heap();
  if (error)
    return error;
  Slot slot = slot_find(descriptor);
  if (slot.page && !is_page_dropped(slot.page))
    return free_slot(slot, descriptor, site);
  /* flang 22 frees local descriptors at scope exit, even after a reset has destroyed them. */
  AllocationRecord allocation;
  bool is_tracked = allocation_find(descriptor, &allocation);
  if (is_tracked ? allocation.state == ALLOCATION_DROPPED : slot.page != NULL)
    return 0;
  if (!(error = allocation_free(descriptor, FREE_DESCRIPTOR, site)))
    heap_count_free(thread_heap);
  return error;
}

static void remove_dropped_runs(Queue *queue) {
  Queue kept = {0};
  while (queue->length) {
    Run *run = pop_run(queue);
    if (!is_page_dropped(run->page))
      push_run(&kept, run);
  }
  *queue = kept;
}

/* CUDA forbids using a device while it is being reset, so other threads' heaps are not in use. */
void pool_invalidate_device(int device) {
  uint64_t dropped_count = slabs_invalidate_device(device) + allocations_invalidate_device(device);
  ledger->dropped_by_reset += dropped_count;
  if (dropped_count && !ensure_heap()) {
    merge_peak(thread_heap->owner);
    thread_heap->record.high -= (int64_t)dropped_count;
  }
  LOCKED(lock);
  for (Owner *owner = owners; owner; owner = owner->next)
    for (size_t i = SIZE_CLASSES; i < 4 * SIZE_CLASSES; i++) {
      RunSource *source = &owner->sources[i / SIZE_CLASSES][i % SIZE_CLASSES];
      Bin *bin = &owner->heap->bins[i / SIZE_CLASSES][i % SIZE_CLASSES];
      if (source->current && is_page_dropped(source->current->page)) {
        bin->unused = 0;
        source->current = NULL;
      }
      if (source->page && is_page_dropped(source->page))
        source->page = NULL;
      remove_dropped_runs(&source->in_use);
      remove_dropped_runs(&source->quarantine);
      source->quarantine_slots = 0;
      for (Run *run = source->quarantine.head; run; run = run->next)
        source->quarantine_slots += run->free_count;
    }
}

static bool is_each_slot_free(const Run *run, uint64_t slots) {
  Run current_run = *run;
  find_free_slots(&current_run);
  return (slots & ~current_run.free_slots) == 0;
}

const char *cufrt_check_pool(void) {
  int64_t counted_live = 0, live = (int64_t)allocations_count_live_descriptors(), runs = 0;
  for (Owner *owner = owners; owner; owner = owner->next) {
    counted_live += get_live_count(owner);
    for (size_t i = 0; i < 4 * SIZE_CLASSES; i++) {
      const RunSource *source = &owner->sources[i / SIZE_CLASSES][i % SIZE_CLASSES];
      uint64_t unused = owner->heap->bins[i / SIZE_CLASSES][i % SIZE_CLASSES].unused;
      if (unused && !(source->current && is_each_slot_free(source->current, unused)))
        return "a bin lists a slot that is not free";
      for (const Run *run = source->quarantine.head; run; run = run->next)
        if (!is_each_slot_free(run, run->free_slots))
          return "a quarantined run lists a slot that is not free";
      runs +=
          (int64_t)(source->in_use.length + source->quarantine.length) + (source->current != NULL);
    }
  }
  PageRecord *page;
  for (size_t i = 0; (page = page_get(i)); i++)
    for (size_t slot = 0; slot < page->slots; slot++) {
      uint16_t state = slot_get_state((Slot){page, slot});
      live += is_live_state(state);
      if (is_live_state(state) &&
          pool_get_size_class(state & SLOT_BYTES) * SIZE_STEP != page->slot_bytes)
        return "a slot is of the wrong size";
      runs -= slot % RUN_SLOTS == 0 && state != SLOT_ABSENT;
    }
  /* Two racing frees of one slot can both count, so the balance may be below `live`, but never
   * above. */
  return runs                  ? "a run is lost or queued twice"
         : counted_live > live ? "a live slot is lost"
                               : NULL;
}

void *cufrt_alloc_descriptor(size_t bytes, cufrt_space space, const char *file, int line) {
  return pool_allocate(bytes, space, site_intern_or_current(file, line));
}

int cufrt_free_descriptor(void *descriptor, const char *file, int line) {
  return pool_release(descriptor, site_intern_or_current(file, line));
}
