#include "device/sim/sanitizer/shadow.h"

#include "ledger/sites.h"

#include <sys/mman.h>

enum {
  SHADOW_BYTES_PER_WORD = sizeof(ShadowWord) + sizeof(uint16_t) + sizeof(ByteMasks),
  /* An allocation is validated in chunks, each of which fills one page of shadow words. */
  CHUNK_BYTES = SYSTEM_PAGE_BYTES / sizeof(ShadowWord) * WORD_BYTES,
  MIN_BYTES_RETURNED_TO_SYSTEM = 16 * SYSTEM_PAGE_BYTES
};

void shadow_reserve(Shadow *shadow, const Memory *memory) {
  if (shadow->words)
    return;
  Extent addresses = get_address_space(memory);
  size_t word_count = addresses.bytes / WORD_BYTES;
  shadow->words = reserve_addresses(word_count * SHADOW_BYTES_PER_WORD, PROT_READ | PROT_WRITE);
  if (!shadow->words)
    exit_with_fatal_error(SITE_UNKNOWN);
  madvise(shadow->words, word_count * SHADOW_BYTES_PER_WORD, MADV_NOHUGEPAGE);
  shadow->start = (uintptr_t)addresses.start;
  shadow->bytes = addresses.bytes;
  shadow->writers = (uint16_t *)(shadow->words + word_count);
  shadow->byte_masks = (ByteMasks *)(shadow->writers + word_count);
}

void shadow_clear(Shadow *shadow) {
  if (shadow->words)
    madvise(shadow->words, shadow->bytes / WORD_BYTES * SHADOW_BYTES_PER_WORD, MADV_DONTNEED);
}

static size_t count_words(const Shadow *shadow, const char *start, size_t bytes) {
  return get_word_index(shadow, start + bytes + WORD_BYTES - 1) - get_word_index(shadow, start);
}

void shadow_validate(Shadow *shadow, const char *start, size_t bytes) {
  ShadowWord *words = get_shadow_word(shadow, start);
  for (size_t i = 0, count = count_words(shadow, start, bytes); i < count; i++)
    words[i] = (ShadowWord){UNWRITTEN_EPOCH, 0};
}

void shadow_validate_allocation(Shadow *shadow, Allocation *allocation, const char *start,
                                size_t bytes) {
  Extent extent = allocation->extent;
  const char *chunk = (const char *)((uintptr_t)start / CHUNK_BYTES * CHUNK_BYTES);
  for (; chunk < start + bytes; chunk += CHUNK_BYTES) {
    const char *first = MAX(chunk, extent.start);
    const char *end = MIN(chunk + CHUNK_BYTES, extent.start + extent.bytes);
    if (first < end && !get_shadow_word(shadow, first)->write_epoch)
      shadow_validate(shadow, first, (size_t)(end - first));
  }
  allocation->metadata.has_shadow = true;
}

void shadow_invalidate(Shadow *shadow, const char *start, size_t bytes) {
  char *first = (char *)get_shadow_word(shadow, start);
  char *end = first + count_words(shadow, start, bytes) * sizeof(ShadowWord);
  char *first_page = round_up_to_page(first), *end_page = round_down_to_page(end);
  if (end_page - first_page < MIN_BYTES_RETURNED_TO_SYSTEM) {
    memset(first, 0, (size_t)(end - first));
    return;
  }
  memset(first, 0, (size_t)(first_page - first));
  madvise(first_page, (size_t)(end_page - first_page), MADV_DONTNEED);
  memset(end_page, 0, (size_t)(end - end_page));
}

void shadow_invalidate_allocation(Shadow *shadow, Allocation *allocation) {
  if (allocation->metadata.has_shadow)
    shadow_invalidate(shadow, allocation->extent.start, allocation->extent.bytes);
  allocation->metadata.has_shadow = false;
}
