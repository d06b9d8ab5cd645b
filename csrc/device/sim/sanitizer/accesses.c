#include "device/sim/sanitizer/accesses.h"

#include "device/sim/sanitizer/reports.h"
#include "device/sim/sanitizer/stream_order.h"
#include "device/sim/sanitizer/thread_order.h"
#include "device/sim/sanitizer/uninitialized.h"
#include "ledger/site_statistics.h"

/* The part of an access that lies within one word. */
typedef struct {
  char *address;
  size_t bytes;
  int flags, index;
  bool keeps_value; /* it writes the value that is there already */
} WordAccess;

static bool is_write(const WordAccess *access) { return access->flags & ACCESS_WRITES; }

static bool is_shared_memory(const Checker *checker, const char *address) {
  return address < get_shared_area(checker->sanitizer->memory, MAX_RESIDENT_BLOCKS);
}

static void report_invalid_address(Checker *checker, const WordAccess *access) {
  KernelState *kernel = &checker->kernel;
  kernel->has_overrun = true;
  bool is_explained_by_subscript = kernel->bad_subscript_access == access->index;
  if (!(checks & CHECK_BOUNDS) || is_explained_by_subscript)
    return;
  bool is_shared = is_shared_memory(checker, access->address);
  Extent nearest =
      is_shared ? (Extent){0} : find_nearest_extent(checker->sanitizer->memory, access->address);
  ErrorCause cause = nearest.start ? CAUSE_OUTSIDE_ALLOCATION
                     : is_shared   ? CAUSE_OUTSIDE_SHARED_MEMORY
                                   : CAUSE_UNALLOCATED_ADDRESS;
  if (count_if_reported(checker, cause, access->index))
    return;
  ErrorReport report = make_access_error(checker, cause, access->index);
  set_allocation_sites(&report, nearest);
  report.is_write = is_write(access);
  report.range.start = nearest.start ? access->address - nearest.start : 0;
  report.capacity = is_shared ? kernel->command->launch.dynamic_shared_bytes : nearest.bytes;
  raise_access_error(checker, access->index, &report);
}

static void report_use_after_free(const Checker *checker, const WordAccess *access, Extent extent) {
  if (!(checks & CHECK_BOUNDS) || checker->kernel.command->launch.was_given_freed_data ||
      count_if_reported(checker, CAUSE_FREED_IN_KERNEL, access->index))
    return;
  ErrorReport report = make_access_error(checker, CAUSE_FREED_IN_KERNEL, access->index);
  set_allocation_sites(&report, extent);
  report.is_write = is_write(access);
  raise_access_error(checker, access->index, &report);
}

/* For an access whose shadow word is invalid. Validates it and returns true if the address is in a
 * live allocation, and otherwise reports the access. */
static bool validate_address(Checker *checker, const WordAccess *access) {
  Allocation *allocation = find_allocation(checker->sanitizer->memory, access->address);
  if (!allocation) {
    report_invalid_address(checker, access);
    return false;
  }
  if (allocation->extent.record && allocation->extent.record->state == ALLOCATION_FREED) {
    report_use_after_free(checker, access, allocation->extent);
    return false;
  }
  shadow_validate_allocation(&checker->sanitizer->shadow, allocation, access->address, 1);
  return true;
}

static void report_race(const Checker *checker, const WordAccess *access, uint32_t prior_epoch,
                        bool is_prior_write) {
  if (!(checks & CHECK_RACES) || count_if_reported(checker, CAUSE_RACE, access->index))
    return;
  Sanitizer *sanitizer = checker->sanitizer;
  ErrorReport report = make_access_error(checker, CAUSE_RACE, access->index);
  set_allocation_sites(&report, find_extent(sanitizer->memory, access->address));
  if (is_prior_write)
    report.other_site =
        get_writer_site(&sanitizer->access_table, *get_writer(&sanitizer->shadow, access->address));
  report.is_write = is_write(access);
  report.is_other_write = is_prior_write;
  COPY_TEXT(report.other_text, format_thread_name(checker, prior_epoch).text);
  raise_access_error(checker, access->index, &report);
}

/* Returns true if `access` is an atomic that may validly be concurrent with a prior plain access.
 * Programs read a value before an atomic on it, and after a fence a plain write may release a lock.
 * But a block that reads its own sum while it still adds to it lacks a barrier. */
static bool is_benign_atomic(const Checker *checker, const WordAccess *access,
                             bool is_prior_write) {
  bool is_unfinished_sum =
      access->flags & ACCESS_ADDS && is_shared_memory(checker, access->address);
  return access->flags & ACCESS_IS_ATOMIC &&
         (checker->kernel.has_fenced || (!is_prior_write && !is_unfinished_sum));
}

/* Reports `access` if it conflicts with the word's access in `prior_epoch`. `overlaps` says that
 * the two share a byte. Returns false if that was by a concurrent thread of the running launch. */
static inline bool check_conflict_with_prior_access(Checker *checker, const WordAccess *access,
                                                    uint32_t prior_epoch, bool is_prior_write,
                                                    bool overlaps) {
  bool is_write = access->flags & ACCESS_WRITES;
  bool conflicts = overlaps && (is_write || is_prior_write) && !access->keeps_value;
  if (prior_epoch <= checker->view.ordered_epoch)
    return true;
  if (prior_epoch < checker->command_epoch) {
    if (conflicts && checker->concurrent_count)
      check_conflict_with_command(
          checker, prior_epoch, is_prior_write, is_write, access->address,
          get_access_variable(&checker->sanitizer->access_table, access->index));
    return true;
  }
  if (is_ordered_before_thread(checker, prior_epoch))
    return true;
  if (conflicts && !is_benign_atomic(checker, access, is_prior_write))
    report_race(checker, access, prior_epoch, is_prior_write);
  return false;
}

/* Checks `access`, and records it in its shadow word. Returns false if its address is invalid. */
static bool check_word(Checker *checker, const WordAccess *access) {
  const Shadow *shadow = &checker->sanitizer->shadow;
  ShadowWord *word = get_shadow_word(shadow, access->address);
  if (!word->write_epoch && !validate_address(checker, access))
    return false;
  bool is_atomic = access->flags & ACCESS_IS_ATOMIC;
  uint32_t epoch = is_atomic ? checker->command_epoch : checker->view.epoch;
  ByteMasks *masks = access->bytes < WORD_BYTES ? get_byte_masks(shadow, access->address) : NULL;
  unsigned own = ((1u << access->bytes) - 1) << (uintptr_t)access->address % WORD_BYTES;
  unsigned written = masks ? masks->written : 0, read = masks ? masks->read : 0;
  check_conflict_with_prior_access(checker, access, word->write_epoch, true,
                                   !written || written & own);
  bool is_read_ordered = check_conflict_with_prior_access(checker, access, word->read_epoch, false,
                                                          !read || read & own);
  /* This launch's plain write stays, so that other threads' atomics are compared with it too. */
  if (is_atomic && word->write_epoch > checker->command_epoch)
    return true;
  if (access->flags & ACCESS_WRITES) {
    written = word->write_epoch == epoch ? written | own : own;
    word->write_epoch = epoch;
    *get_writer(shadow, access->address) = (uint16_t)access->index;
  } else if (is_read_ordered) { /* otherwise the first of the concurrent readers stays */
    read = word->read_epoch == epoch ? read | own : own;
    word->read_epoch = epoch;
  }
  if (masks)
    *masks = (ByteMasks){written, read};
  return true;
}

/* `source` points to what a write is about to store, and is NULL for a read. */
static void check_access(Checker *checker, char *address, size_t bytes, int flags, int access_index,
                         const char *source, bool is_scalar) {
  const Shadow *shadow = &checker->sanitizer->shadow;
  char *end = address + (is_scalar ? MIN(bytes, WORD_BYTES) : bytes);
  bool is_valid = true;
  for (char *part = address; is_valid && part < end && is_shadowed(shadow, part);
       part += WORD_BYTES - (uintptr_t)part % WORD_BYTES) {
    size_t part_bytes = MIN((size_t)(end - part), WORD_BYTES - (uintptr_t)part % WORD_BYTES);
    bool keeps_value = source && get_shadow_word(shadow, part)->write_epoch &&
                       !memcmp(part, source + (part - address), is_scalar ? bytes : part_bytes);
    if (!(keeps_value && flags & ACCESS_COPIES_BACK))
      is_valid =
          check_word(checker, &(WordAccess){part, part_bytes, flags, access_index, keeps_value});
  }
  /* Generated code tests the larger values for poison itself. */
  if (is_valid && bytes < WORD_BYTES && flags & ACCESS_USES_INTEGER)
    check_initialized(checker, address, (int32_t)bytes, flags, access_index);
}

void check_scalar_access(Checker *checker, char *address, size_t bytes, int flags, int access_index,
                         int64_t value) {
  const char *source = flags & ACCESS_WRITES ? (const char *)&value : NULL;
  check_access(checker, address, bytes, flags, access_index, source, true);
}

void check_range_access(Checker *checker, char *address, size_t bytes, int flags, int access_index,
                        const void *source) {
  check_access(checker, address, bytes, flags, access_index, source, false);
}

void check_atomic_access(Checker *checker, char *address, size_t bytes, int flags, int access_index,
                         bool is_observed) {
  const Shadow *shadow = &checker->sanitizer->shadow;
  record_atomic(checker, flags & ACCESS_WRITES, is_observed);
  WordAccess access = {address, MIN(bytes, WORD_BYTES), flags | ACCESS_IS_ATOMIC, access_index,
                       false};
  if (!is_shadowed(shadow, address) ||
      (!get_shadow_word(shadow, address)->write_epoch && !validate_address(checker, &access)))
    return;
  check_initialized(checker, address, (int32_t)bytes, flags, access_index);
  check_word(checker, &access);
}

void report_unallocated_array(Checker *checker, int access_index) {
  if (!(checks & CHECK_BOUNDS) || checker->kernel.command->launch.was_given_freed_data ||
      count_if_reported(checker, CAUSE_NOT_ALLOCATED, access_index))
    return;
  ErrorReport report = make_access_error(checker, CAUSE_NOT_ALLOCATED, access_index);
  site_statistics_find_last_free(report.subject, &report.alloc_site, &report.free_site);
  raise_access_error(checker, access_index, &report);
}

void report_bad_subscripts(Checker *checker, const char *base, const Axis *axes, int rank,
                           int access_index) {
  checker->kernel.has_overrun = true;
  checker->kernel.bad_subscript_access = access_index;
  if (!(checks & CHECK_BOUNDS) || count_if_reported(checker, CAUSE_BAD_SUBSCRIPT, access_index))
    return;
  ErrorReport report = make_access_error(checker, CAUSE_BAD_SUBSCRIPT, access_index);
  set_allocation_sites(&report, find_extent(checker->sanitizer->memory, base));
  error_set_subscripts(&report, axes, rank);
  raise_access_error(checker, access_index, &report);
}
