#include "checks/handles.h"

#include "ledger/site_statistics.h"

#include <search.h>

/* Fewer live handles than this are not reported as a leak, so the search of all the program's
 * memory is skipped. */
enum { MIN_HANDLES_FOR_SEARCH = 10 };

typedef struct {
  const void *handle;
  Site site;
  bool is_reachable;
} Handle;

static Lock lock = LOCK(LOCK_HANDLES);
static void *live_handles;
static size_t live_count;
static bool is_searching;

static int compare_handles(const void *left, const void *right) {
  const Handle *a = left, *b = right;
  return (a->handle > b->handle) - (a->handle < b->handle);
}

static Handle *find_handle(const void *handle) {
  Handle **found = tfind(&(Handle){.handle = handle}, &live_handles, compare_handles);
  return found ? *found : NULL;
}

void handle_register(void *handle, uint16_t kind) {
  if (!(LOAD(checks) & CHECK_GROWTH))
    return;
  handle_unregister(handle); /* in case a call that bypassed the core destroyed it */
  Handle *entry = allocate_zeroed(sizeof *entry);
  *entry = (Handle){handle, site_attach_callers(site_get_current()), false};
  LOCKED(lock);
  tsearch(entry, &live_handles, compare_handles);
  live_count++;
  site_statistics_add(entry->site, kind, 0);
}

static void destroy_entry(void *entry) {
  site_statistics_remove(((Handle *)entry)->site, 0, SITE_UNKNOWN);
  live_count--;
  free(entry);
}

void handle_unregister(void *handle) {
  LOCKED(lock);
  Handle *entry = find_handle(handle);
  if (entry) {
    tdelete(entry, &live_handles, compare_handles);
    destroy_entry(entry);
  }
}

void handles_clear(void) {
  LOCKED(lock);
  tdestroy(live_handles, destroy_entry);
  live_handles = NULL;
}

size_t handles_begin_search(void) {
  LOCKED(lock);
  is_searching = live_count >= MIN_HANDLES_FOR_SEARCH;
  return is_searching ? live_count : 0;
}

bool handle_mark_reachable(const void *word) {
  if (!is_searching)
    return false;
  LOCKED(lock);
  Handle *entry = find_handle(word);
  return entry && !entry->is_reachable && (entry->is_reachable = true);
}

static void count_if_leaked(const void *node, VISIT visit_order, int depth) {
  const Handle *entry = *(Handle *const *)node;
  if ((visit_order == leaf || visit_order == postorder) && !entry->is_reachable)
    site_statistics_record_leak(entry->site);
}

void handles_end_search(void) {
  LOCKED(lock);
  if (is_searching)
    twalk(live_handles, count_if_leaked);
  is_searching = false;
}
