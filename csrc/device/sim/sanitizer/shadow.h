/* Shadow memory, which records the epochs that last wrote and read each word of a device's address
 * space. CheckView in numbers.h defines epochs, and describes the layout for generated code.
 * Shadow memory takes physical pages only where checked commands access the device's. */
#pragma once
#include "device/sim/memory.h"

enum { WORD_BYTES = 4 };

/* The write epoch of a valid word that no checked command has written. */
enum { UNWRITTEN_EPOCH = 1 };

/* A `write_epoch` of 0 marks the word as invalid: not yet validated, or outside all allocations. */
typedef struct {
  uint32_t write_epoch, read_epoch;
} ShadowWord;

/* For accesses of less than a word: one bit for each byte that the shadow word's write and read
 * touched. 0 stands for the whole word. */
typedef struct {
  uint8_t written : 4, read : 4;
} ByteMasks;

typedef struct {
  uintptr_t start; /* of the addresses that are shadowed */
  size_t bytes;
  ShadowWord *words; /* NULL until shadow_reserve() */
  uint16_t *writers;
  ByteMasks *byte_masks;
  bool has_lost_writes; /* it was cleared while in use, so UNWRITTEN_EPOCH proves nothing */
} Shadow;

/* Maps the shadow memory for the address space of `memory`, unless that is done. */
void shadow_reserve(Shadow *shadow, const Memory *memory);

/* Invalidates every word. */
void shadow_clear(Shadow *shadow);

/* Marks the words of a range as valid and unwritten. */
void shadow_validate(Shadow *shadow, const char *start, size_t bytes);

/* The same for a range within `allocation`, but it leaves the words that are valid already. */
void shadow_validate_allocation(Shadow *shadow, Allocation *allocation, const char *start,
                                size_t bytes);

void shadow_invalidate(Shadow *shadow, const char *start, size_t bytes);
void shadow_invalidate_allocation(Shadow *shadow, Allocation *allocation);

static inline bool is_shadowed(const Shadow *shadow, const void *address) {
  return (uintptr_t)address - shadow->start < shadow->bytes;
}

static inline size_t get_word_index(const Shadow *shadow, const void *address) {
  return ((uintptr_t)address - shadow->start) / WORD_BYTES;
}

static inline ShadowWord *get_shadow_word(const Shadow *shadow, const void *address) {
  return shadow->words + get_word_index(shadow, address);
}

/* Points to the low 16 bits of the index of the access that last wrote the word at `address`. */
static inline uint16_t *get_writer(const Shadow *shadow, const void *address) {
  return shadow->writers + get_word_index(shadow, address);
}

static inline ByteMasks *get_byte_masks(const Shadow *shadow, const void *address) {
  return shadow->byte_masks + get_word_index(shadow, address);
}
