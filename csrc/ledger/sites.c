#include "ledger/sites.h"

#include "interface/embed.h"
#include "ledger/callers.h"
#include "ledger/ledger.h"
#include "ledger/stacks.h"

#include <execinfo.h>
#include <limits.h>

enum {
  SITE_TABLE_SIZE = 1 << 17,
  STACK_LINE = -1,
  MAX_STACK_DEPTH = 4096,
  TYPICAL_FRAME_BYTES = 512
};

static const uintptr_t HASH_PRIME = 0x100000001B3u;

typedef struct {
  const void *key;
  int32_t number;
  Site site;
} SiteEntry;

uint64_t site_cache[(1 << SITE_CACHE_BITS) + MAX_CACHED_LINES];
static SiteEntry site_table[SITE_TABLE_SIZE];
THREAD_LOCAL Site entry_site;

static Lock lock = LOCK(LOCK_SITES);
static struct {
  SiteRecord *record;
  char *file;
} sites[MAX_SITE_RECORDS];
static unsigned site_count = SITE_OVERFLOW + 1, entry_count;
static int (*python_caller_site)(void);

static SiteEntry *find_entry(const void *key, int number) {
  size_t start = ((uintptr_t)key + ((uint64_t)number << 32)) * 0x9E3779B97F4A7C15u >> 40;
  for (size_t slot = start % SITE_TABLE_SIZE;; slot = (slot + 1) % SITE_TABLE_SIZE) {
    SiteEntry *entry = &site_table[slot];
    const void *found = ACQUIRE(entry->key);
    if (!found || (found == key && entry->number == number))
      return entry;
  }
}

static Site find_site(const void *key, int number) {
  SiteEntry *entry = find_entry(key, number);
  return ACQUIRE(entry->key) == key && entry->number == number ? entry->site : SITE_UNKNOWN;
}

/* The text is copied, since the library that holds it may be unloaded. */
static Site add_site(const char *text, int line) {
  ASSERT_HELD(lock);
  if (site_count == MAX_SITE_RECORDS)
    return SITE_OVERFLOW;
  size_t bytes = sizeof(SiteRecord) + strlen(text) + 1;
  SiteRecord *initial = allocate_zeroed(bytes);
  initial->id = site_count;
  initial->line = line;
  strcpy(initial->text, text);
  SiteRecord *record = ledger_append(CHUNK_SITE, bytes, initial, bytes);
  free(initial);
  if (!record)
    exit_with_fatal_error(SITE_UNKNOWN);
  sites[site_count].record = record;
  if (line != STACK_LINE)
    sites[site_count].file = strndup(text, (size_t)(strchrnul(text, SITE_TAG) - text));
  STORE(site_count, site_count + 1);
  return (Site)(site_count - 1);
}

int cufrt_intern_site(const void *key, int number, const char *text, int line) {
  Site site = find_site(key, number);
  if (site || !text || ledger_open())
    return site;
  LOCKED(lock);
  SiteEntry *entry = find_entry(key, number);
  if (entry->key)
    return entry->site;
  site = add_site(text, line);
  if (entry_count < SITE_TABLE_SIZE / 2) {
    entry_count++;
    STORE(entry->number, number);
    STORE(entry->site, site);
    RELEASE(entry->key, key);
  }
  return site;
}

Site site_intern(const char *file, int line) {
  Site site = SITE_UNKNOWN;
  if (!file || site_find_cached(file, line, &site))
    return site;
  site = (Site)cufrt_intern_site(file, line, file, MAX(line, 0));
  if (site && (unsigned)line < MAX_CACHED_LINES)
    RELEASE(*site_get_cache_entry(file, line), (uintptr_t)file << 16 | site);
  return site;
}

Site site_intern_stack_text(const char *text) {
  uintptr_t hash = 0;
  for (const char *character = text; *character; character++)
    hash = (hash ^ (uintptr_t)*character) * HASH_PRIME;
  return (Site)cufrt_intern_site((const void *)(hash | 1), STACK_LINE, text, STACK_LINE);
}

Site site_intern_frames(void *const *frames, int count, const void *interrupted) {
  uintptr_t hash = 0;
  for (int i = 0; i < count; i++)
    hash = (hash ^ (uintptr_t)frames[i]) * HASH_PRIME;
  const void *key = (const void *)(hash | 1);
  Site site = find_site(key, STACK_LINE);
  if (site)
    return site;
  size_t capacity = PATH_MAX + (size_t)count * TYPICAL_FRAME_BYTES;
  char *text = allocate_zeroed(capacity);
  stacks_find_modules();
  stack_write(text, capacity, frames, count, interrupted);
  site = (Site)cufrt_intern_site(key, STACK_LINE, text, STACK_LINE);
  free(text);
  return site;
}

Site site_capture_stack(int depth) {
  void *frames[MIN(depth, MAX_STACK_DEPTH)];
  return site_intern_frames(frames, backtrace(frames, (int)LENGTH(frames)), NULL);
}

Site site_attach_stack(Site source_site, Site stack) {
  const SiteRecord *source_record = site_get_record(source_site), *callers = site_get_record(stack);
  if (!source_record || !callers || source_record->line == STACK_LINE || source_record->stack)
    return source_record ? source_site : stack;
  /* The last quarter of the site numbers is reserved for sites that have no fallback. */
  Site site = find_site(callers, source_site);
  if (site || LOAD(site_count) > MAX_SITE_RECORDS / 4 * 3)
    return site ? site : source_site;
  site = (Site)cufrt_intern_site(callers, source_site, source_record->text, source_record->line);
  if (site_get_record(site))
    STORE(site_get_record(site)->stack, stack);
  return site;
}

Site site_attach_callers(Site source_site) {
  const SiteRecord *source_record = site_get_record(source_site);
  if (!auditing || is_forked ||
      (source_record && (source_record->stack || source_record->line == STACK_LINE)) ||
      site_get_python_caller())
    return source_site;
  return LOAD(site_count) > MAX_SITE_RECORDS / 4 * 3 && source_record
             ? source_site
             : site_attach_stack(source_site, site_capture_callers());
}

Site site_get_python_caller(void) {
  return python_caller_site ? (Site)python_caller_site() : SITE_UNKNOWN;
}

Site site_get_current(void) {
  if (entry_site)
    return entry_site;
  Site site = site_get_python_caller();
  return site || !auditing || is_forked ? site : site_capture_callers();
}

void sites_set_python_callback(int (*caller_site)(void)) { python_caller_site = caller_site; }

SiteRecord *site_get_record(Site site) {
  return site < MAX_SITE_RECORDS ? sites[site].record : NULL;
}
const SiteRecord *cufrt_get_site_record(int site) { return site_get_record((Site)site); }
const char *site_get_file(Site site) { return site < MAX_SITE_RECORDS ? sites[site].file : NULL; }

bool is_temporary_site(Site site) {
  const char *tag = site_get_file(site) ? strchr(sites[site].record->text, SITE_TAG) : NULL;
  return tag && tag[1] == ROLE_TEMPORARY;
}

const char *site_get_variable(Site site) {
  const char *tag = site_get_file(site) ? strchr(sites[site].record->text, SITE_TAG) : NULL;
  const char *name = tag ? strchr(tag + 1, SITE_TAG) : NULL;
  return name ? name + 1 : "";
}

SiteName site_format_name(Site site) {
  SiteName name = {""};
  if (site_get_file(site))
    snprintf(name.text, sizeof name.text, "%.240s:%d", site_get_file(site),
             sites[site].record->line);
  return name;
}

void exit_with_fatal_error(Site site) {
  char message[sizeof ledger->fatal];
  SiteName name = site_format_name(site);
  snprintf(message, sizeof message, "%.200s%s%.300s", name.text, *name.text ? ": " : "",
           cufrt_error());
  if (ledger)
    COPY_TEXT(ledger->fatal, message);
  fprintf(stderr, "cufrt: %s\n", message);
  is_stopping = true;
  exit(2);
}
