/* Source sites, interned to 16 bits. */
#pragma once
#include "base/core.h"

enum { SITE_CACHE_BITS = 18, MAX_CACHED_LINES = 1 << 17 };

/* Each entry is a file name's address, then 16 bits of site; its position gives the line. A file's
 * lines are adjacent, so a hot procedure's sites share cache lines. */
extern uint64_t site_cache[(1 << SITE_CACHE_BITS) + MAX_CACHED_LINES]
    __attribute__((visibility("hidden")));

static inline uint64_t *site_get_cache_entry(const char *file, int line) {
  return &site_cache[((uint32_t)(uintptr_t)file * 0x9E3779B1u >> (32 - SITE_CACHE_BITS)) +
                     (unsigned)line];
}

/* Stores the cached site in `*site`. Returns false on a cache miss, which site_intern() must
 * handle. */
static inline bool site_find_cached(const char *file, int line, Site *site) {
  if (UNLIKELY((unsigned)line >= MAX_CACHED_LINES))
    return false;
  uint64_t entry = ACQUIRE(*site_get_cache_entry(file, line));
  *site = (Site)entry;
  return LIKELY(entry >> 16 == (uintptr_t)file);
}

Site site_intern(const char *file, int line);

/* Returns the site of the entry point that this thread is in, or else its Python caller or its call
 * stack. */
Site site_get_current(void);
Site site_capture_stack(int depth);
Site site_intern_stack_text(const char *text);
Site site_intern_frames(void *const *frames, int count, const void *interrupted);

/* Each returns a site with the source location of `source_site` and a call stack.
 * site_attach_callers() uses this thread's call stack, and only under audit. */
Site site_attach_stack(Site source_site, Site stack);
Site site_attach_callers(Site source_site);

/* Returns the line of Python that this thread is running, or SITE_UNKNOWN before
 * sites_set_python_callback(). */
Site site_get_python_caller(void);
void sites_set_python_callback(int (*caller_site)(void));

/* Returns the site of `file` and `line`, or site_get_current() if `file` is NULL. */
static inline Site site_intern_or_current(const char *file, int line) {
  Site site;
  return !file                                 ? site_get_current()
         : site_find_cached(file, line, &site) ? site
                                               : site_intern(file, line);
}

extern THREAD_LOCAL Site entry_site;
static inline void restore_entry_site(Site *outer) { entry_site = *outer; }
#define ENTER_SITE(file, line)                                                                     \
  __attribute__((cleanup(restore_entry_site))) Site outer_site = entry_site;                       \
  entry_site = (file) ? site_intern(file, line) : outer_site

/* Prints cufrt_error() with `site`, stores it in the ledger, and exits with status 2. */
_Noreturn void exit_with_fatal_error(Site site);

SiteRecord *site_get_record(Site site);
bool is_temporary_site(Site site);

/* Returns the file name without the build's tag, or NULL for a call stack or an unknown site. */
const char *site_get_file(Site site);

/* Returns the name of the variable that is allocated at `site`, or "". */
const char *site_get_variable(Site site);

/* "file:line", or empty. */
typedef struct {
  char text[256];
} SiteName;
SiteName site_format_name(Site site);
