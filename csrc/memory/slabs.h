/* The pool's memory: 2 MiB slabs cut into aligned pages of one slot size each, with the slots'
 * records in the ledger. This module never accesses a slab's own bytes. */
#pragma once
#include "base/core.h"

enum { PAGE_BYTES = 64 << 10, PAGE_TABLE_SIZE = 1 << 20, RUN_SLOTS = 64 };

typedef struct {
  _Alignas(32) uintptr_t last_byte;
  SlotRecord *records;
  uint64_t inverse; /* 2^32 / slot size, rounded up */
} Page;

extern Page page_table[PAGE_TABLE_SIZE] __attribute__((visibility("hidden")));

static inline SlotRecord *page_get_records(PageRecord *page) { return (SlotRecord *)(page + 1); }

static inline bool is_live_state(uint16_t state) { return state && state < SLOT_RETIRED; }

static inline Site get_free_site(uint16_t state) {
  return state & SLOT_FREED ? state - SLOT_FREED : SITE_UNKNOWN;
}

/* Returns the entry of `page_table` that holds the page of `address`, unless two pages collided. */
static inline Page *page_get_primary_entry(uintptr_t address) {
  return &page_table[address / PAGE_BYTES % PAGE_TABLE_SIZE];
}

typedef struct {
  PageRecord *page; /* NULL for an address outside the pool */
  size_t index;
} Slot;

Slot slot_find(const void *address);

static inline SlotRecord *slot_get_record(Slot slot) {
  return &page_get_records(slot.page)[slot.index];
}
static inline uint16_t slot_get_state(Slot slot) {
  return ACQUIRE(slot_get_record(slot)->parts.state);
}
static inline Site slot_get_site(Slot slot) { return LOAD(slot_get_record(slot)->parts.site); }

static inline char *slot_get_address(Slot slot) {
  return (char *)slot.page->base + slot.index * slot.page->slot_bytes;
}

/* Sets the flag bits `set` and clears the bits `clear` in the state of `slot`, if it is live. */
void slot_mark(Slot slot, uint16_t set, uint16_t clear);

/* Returns a new page whose slots are all SLOT_ABSENT, or NULL with cufrt_error() set. */
PageRecord *page_create(cufrt_space space, size_t slot_bytes);

/* Returns the page at `index` in the order of creation, or NULL past the last. */
PageRecord *page_get(size_t index);

/* Returns true if a device reset has destroyed `page`. */
static inline bool is_page_dropped(const PageRecord *page) { return page->device < 0; }

/* Marks the slabs of `device` as destroyed by a reset. Returns how many live descriptors they
 * held. */
uint64_t slabs_invalidate_device(int device);
