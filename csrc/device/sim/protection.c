#include "device/sim/protection.h"

#include <sys/mman.h>

enum { READ_WRITE = PROT_READ | PROT_WRITE };

static bool has_key(const Protection *protection) { return protection->key >= 0; }

void protection_start(Protection *protection, char *arena) {
  const char *method = cufrt_get_option(OPTION_SIM_TRAP);
  bool may_use_key = !method || strcmp(method, "mprotect");
  protection->arena = arena;
  protection->key = may_use_key ? pkey_alloc(0, PKEY_DISABLE_ACCESS) : -1;
}

/* Makes the pages of a range accessible to every thread. */
static void unprotect_pages(const Protection *protection, const char *start, size_t bytes) {
  char *first_page = round_down_to_page(start);
  size_t length = (size_t)(start + bytes - first_page);
  if (has_key(protection))
    pkey_mprotect(first_page, length, READ_WRITE, 0);
  else
    mprotect(first_page, length, READ_WRITE);
}

/* Gives the pages from `start` to `end` the key, or without one the access that the suspension
 * depth calls for. Returns false on failure. */
static bool apply_protection(const Protection *protection, char *start, char *end) {
  if (start >= end)
    return true;
  size_t bytes = (size_t)(end - start);
  if (has_key(protection))
    return !pkey_mprotect(start, bytes, READ_WRITE, protection->key);
  return !mprotect(start, bytes, protection->suspension_depth ? READ_WRITE : PROT_NONE);
}

/* Skips the granted allocations: another process may be copying from one at this moment. */
static bool apply_protection_to_arena(Protection *protection) {
  STORE(protection->has_trapped_pages, false);
  protection->unprotected_start = 0;
  protection->unprotected_end =
      protection->suspension_depth && !has_key(protection) ? protection->committed_bytes : 0;
  char *start = protection->arena;
  bool succeeded = true;
  for (size_t i = 0; i < protection->grant_count; i++) {
    HostGrant grant = protection->grants[i];
    succeeded &= apply_protection(protection, start, round_down_to_page(grant.start));
    start = round_up_to_page(grant.start + grant.bytes);
  }
  return apply_protection(protection, start, protection->arena + protection->committed_bytes) &&
         succeeded;
}

bool protection_commit(Protection *protection, size_t bytes) {
  protection->committed_bytes = bytes;
  return apply_protection_to_arena(protection);
}

void protection_restore_suspension(const Protection *protection) {
  if (has_key(protection))
    pkey_set(protection->key, 0);
}

bool protection_suspend(Protection *protection) {
  if (protection->suspension_depth++)
    return false;
  if (has_key(protection))
    pkey_set(protection->key, 0);
  return true;
}

bool protection_resume(Protection *protection) {
  if (--protection->suspension_depth)
    return false;
  if (has_key(protection))
    pkey_set(protection->key, PKEY_DISABLE_ACCESS);
  if (LOAD(protection->has_trapped_pages) || (!has_key(protection) && protection->grant_count))
    apply_protection_to_arena(protection);
  else
    apply_protection(protection, protection->arena + protection->unprotected_start,
                     protection->arena + protection->unprotected_end);
  protection->unprotected_start = protection->unprotected_end = 0;
  return true;
}

/* mprotect() takes time for each page, so a small copy must not pay for all device memory. The
 * range is widened to whole huge pages, since changing a part of one would split it permanently. */
void unprotect_range(Protection *protection, const void *start, size_t bytes) {
  uintptr_t arena = (uintptr_t)protection->arena;
  uintptr_t first = MAX((uintptr_t)start, arena);
  uintptr_t end = MIN((uintptr_t)start + bytes, arena + protection->committed_bytes);
  if (has_key(protection) || first >= end)
    return;
  size_t start_offset = (first - arena) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
  size_t end_offset = ROUND_UP(end - arena, HUGE_PAGE_BYTES);
  if (start_offset >= protection->unprotected_start && end_offset <= protection->unprotected_end)
    return;
  protection->unprotected_start =
      protection->unprotected_end ? MIN(protection->unprotected_start, start_offset) : start_offset;
  protection->unprotected_end = MAX(protection->unprotected_end, end_offset);
  apply_protection(protection, protection->arena + protection->unprotected_start,
                   protection->arena + protection->unprotected_end);
}

void unprotect_all(Protection *protection) {
  unprotect_range(protection, protection->arena, protection->committed_bytes);
}

static int compare_grants(const void *left, const void *right) {
  const HostGrant *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

void protection_add_grant(Protection *protection, HostGrant grant) {
  APPEND(protection->grants, protection->grant_count, grant);
  qsort(protection->grants, protection->grant_count, sizeof grant, compare_grants);
  unprotect_pages(protection, grant.start, grant.bytes);
}

bool protection_remove_grant(Protection *protection, const void *buffer) {
  HostGrant *grants = protection->grants;
  size_t index = 0;
  while (index < protection->grant_count && grants[index].buffer != buffer)
    index++;
  if (index == protection->grant_count)
    return false;
  memmove(grants + index, grants + index + 1, (--protection->grant_count - index) * sizeof *grants);
  apply_protection_to_arena(protection);
  return true;
}

void unprotect_after_trap(Protection *protection, const char *start, size_t bytes) {
  unprotect_pages(protection, start, bytes);
  STORE(protection->has_trapped_pages, true);
}
