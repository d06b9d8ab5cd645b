#include "device/sim/sanitizer/uninitialized.h"

#include "device/sim/sanitizer/reports.h"

#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

/* A poison value is replaced once it is reported, so that the values computed from it are not
 * reported too. An integer has one bit flipped. A real becomes finite: a program that multiplies
 * fresh memory by zero would otherwise stop at a NaN, which would hide its other errors. */
enum { REPORTED_INTEGER_BIT = 1 << 12 };
static const int64_t reported_real_bits = (int64_t)0xC0F1CAFEC0F1CAFE;

enum { POISON_FILE_BYTES = 4 << 20, MIN_LAZILY_POISONED_BYTES = 256 << 20 };

/* Returns the descriptor of a new in-memory file that is full of the poison value, or -1. */
static int create_poison_file(void) {
  int file = memfd_create("cufrt-poison", MFD_CLOEXEC);
  void *words = ftruncate(file, POISON_FILE_BYTES)
                    ? MAP_FAILED
                    : mmap(NULL, POISON_FILE_BYTES, PROT_WRITE, MAP_SHARED, file, 0);
  if (words == MAP_FAILED)
    return -1;
  wmemset(words, UNSET_WORD, POISON_FILE_BYTES / WORD_BYTES);
  return file;
}

/* Poisons whole pages by a copy-on-write mapping, since a program may allocate far more than it
 * uses. Returns false on failure. */
static bool map_poison_pages(Sanitizer *sanitizer, char *start, size_t bytes) {
  if (sanitizer->poison_file < 0 && (sanitizer->poison_file = create_poison_file()) < 0)
    return false;
  for (size_t offset = 0; offset < bytes; offset += POISON_FILE_BYTES)
    if (mmap(start + offset, MIN(POISON_FILE_BYTES, bytes - offset), PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE, sanitizer->poison_file, 0) == MAP_FAILED)
      return false;
  return true;
}

static void write_poison(char *start, size_t bytes) {
  int32_t word = UNSET_WORD;
  wmemset((wchar_t *)start, word, bytes / WORD_BYTES);
  memcpy(start + bytes / WORD_BYTES * WORD_BYTES, &word, bytes % WORD_BYTES);
}

void poison_range(Sanitizer *sanitizer, char *start, size_t bytes) {
  char *first_page = round_up_to_page(start), *end_page = round_down_to_page(start + bytes);
  if (bytes < MIN_LAZILY_POISONED_BYTES ||
      !map_poison_pages(sanitizer, first_page, (size_t)(end_page - first_page))) {
    write_poison(start, bytes);
    return;
  }
  write_poison(start, (size_t)(first_page - start));
  write_poison(end_page, (size_t)(start + bytes - end_page));
}

void record_copied_poison(Sanitizer *sanitizer, const char *start, size_t bytes) {
  Allocation *allocation = find_allocation(sanitizer->memory, start);
  if (!allocation || allocation->metadata.received_poison_word)
    return;
  const char *first = (const char *)((uintptr_t)start / WORD_BYTES * WORD_BYTES);
  size_t word_count = (size_t)(start + bytes - first + WORD_BYTES - 1) / WORD_BYTES;
  allocation->metadata.received_poison_word =
      wmemchr((const wchar_t *)first, UNSET_WORD, word_count);
}

static bool is_poison(int32_t word) {
  return word == UNSET_WORD || word == (UNSET_WORD ^ REPORTED_INTEGER_BIT);
}

/* Decides whether an integer of `bytes` in `*word`, which equals the poison value, is
 * uninitialized. It is if no kernel, copy or host code can have stored that value. A whole word
 * also is if its neighbour is poisoned; a part of one is not, since a program may well store those
 * few bits. */
static bool is_integer_uninitialized(const Checker *checker, const int32_t *word, int32_t bytes) {
  const Shadow *shadow = &checker->sanitizer->shadow;
  if (!is_shadowed(shadow, word))
    return checker->kernel.has_copied_poison;
  if (bytes == WORD_BYTES &&
      ((is_shadowed(shadow, word - 1) && is_poison(word[-1])) || is_poison(word[1])))
    return true;
  const Allocation *allocation = find_allocation(checker->sanitizer->memory, word);
  bool is_written_only_by_kernels = !allocation || (allocation->extent.space == CUFRT_DEVICE &&
                                                    !allocation->metadata.received_poison_word);
  return is_written_only_by_kernels && !shadow->has_lost_writes &&
         get_shadow_word(shadow, word)->write_epoch == UNWRITTEN_EPOCH;
}

static void report_uninitialized(const Checker *checker, int access_index, const void *address) {
  Extent extent = find_extent(checker->sanitizer->memory, address);
  ErrorCause cause = extent.start ? CAUSE_UNINITIALIZED_DATA : CAUSE_UNINITIALIZED_SHARED_MEMORY;
  if (count_if_reported(checker, cause, access_index))
    return;
  ErrorReport report = make_access_error(checker, cause, access_index);
  set_allocation_sites(&report, extent);
  report.range.start = extent.start ? (const char *)address - extent.start : 0;
  report.capacity = extent.bytes;
  raise_access_error(checker, access_index, &report);
}

void check_initialized(Checker *checker, char *address, int32_t bytes, int32_t flags,
                       int32_t access_index) {
  int32_t *word = (int32_t *)((uintptr_t)address / WORD_BYTES * WORD_BYTES);
  if (!(checks & CHECK_UNSET) || *word != UNSET_WORD ||
      (bytes < WORD_BYTES && !is_shadowed(&checker->sanitizer->shadow, word)))
    return;
  bool is_certain =
      bytes > WORD_BYTES ? word[1] == UNSET_WORD : flags & ACCESS_USES_REAL && bytes == WORD_BYTES;
  if (!is_certain && (bytes > WORD_BYTES || !is_integer_uninitialized(checker, word, bytes)))
    return;
  if (flags & ACCESS_COPIES_INTEGER) {
    checker->kernel.has_copied_poison = true;
  } else if (flags & (ACCESS_USES_REAL | ACCESS_USES_INTEGER)) {
    report_uninitialized(checker, access_index, address);
    if (is_certain)
      memcpy(word, &reported_real_bits, MIN((size_t)bytes, sizeof reported_real_bits));
    else if (bytes == WORD_BYTES)
      *word ^= REPORTED_INTEGER_BIT;
  }
}

int64_t check_poisoned_local(Checker *checker, int64_t bits, bool is_certain,
                             int32_t access_index) {
  if (!(checks & CHECK_UNSET) || !(is_certain || checker->kernel.has_copied_poison))
    return bits;
  report_uninitialized(checker, access_index, NULL);
  return is_certain ? reported_real_bits : bits ^ REPORTED_INTEGER_BIT;
}
