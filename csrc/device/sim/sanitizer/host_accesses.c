#include "device/sim/sanitizer/host_accesses.h"

#include "device/sim/host_thread.h"
#include "device/sim/sanitizer/reports.h"
#include "ledger/ledger.h"

#include <execinfo.h>
#include <sys/mman.h>

enum {
  MAX_ACCESSES = 8192,
  MAX_FRAMES = 12,
  /* A single step takes microseconds. After this many, an instruction leaves the page unprotected.
   */
  MAX_STEPS_PER_INSTRUCTION = 4096,
  STEP_COUNTER_COUNT = 4096,
  TRAP_FLAG = 0x100,   /* in the processor's flags */
  PAGE_FAULT_WRITE = 2 /* in a page fault's error code */
};

typedef struct HostAccess {
  const char *start;
  size_t bytes; /* 0 once it has been reported */
  /* The commands with lower sequence numbers were submitted before it. 0 while it is incomplete. */
  uint64_t next_number;
  bool is_write;
  const char *call; /* the MPI function, or NULL for an access that trapped */
  Site site;        /* of `call` */
  int frame_count;
  void *frames[MAX_FRAMES];
} HostAccess;

void start_host_access_tracker(HostAccessTracker *tracker) {
  tracker->accesses = allocate_zeroed(MAX_ACCESSES * sizeof *tracker->accesses);
  tracker->step_counts = allocate_zeroed(STEP_COUNTER_COUNT * sizeof *tracker->step_counts);
}

static size_t get_access_count(const HostAccessTracker *tracker) {
  return MIN(LOAD(tracker->access_count), MAX_ACCESSES);
}

static void set_page_protection(const char *start, size_t bytes, int protection) {
  char *first_page = round_down_to_page(start);
  mprotect(first_page, (size_t)(start + bytes - first_page), protection);
}

static bool may_share_page_with_exemption(const HostAccessTracker *tracker, Extent extent) {
  for (size_t i = 0; i < tracker->exempt_count; i++) {
    Extent exempt = tracker->exempt[i];
    if (extent.start < exempt.start + exempt.bytes + SYSTEM_PAGE_BYTES &&
        exempt.start < extent.start + extent.bytes + SYSTEM_PAGE_BYTES)
      return true;
  }
  return false;
}

static void protect_extent(const HostAccessTracker *tracker, Extent extent) {
  if (!may_share_page_with_exemption(tracker, extent))
    set_page_protection(extent.start, extent.bytes, PROT_NONE);
}

void watch_command_ranges(Sanitizer *sanitizer, const Submission *submission) {
  HostAccessTracker *tracker = &sanitizer->host;
  const Command *command = submission->command;
  /* Without a ledger file the host may be the Python interpreter, whose code must not trap. */
  for (size_t i = 0; is_ledger_persistent && i < command->range_count; i++) {
    const char *start = command->ranges[i].start;
    Allocation *allocation = is_host_accessible(sanitizer->memory, start)
                                 ? find_allocation(sanitizer->memory, start)
                                 : NULL;
    if (!allocation || !(allocation->extent.record || allocation->metadata.is_module_variable))
      continue;
    bool is_watched = allocation->metadata.watched_until;
    if (!is_watched)
      APPEND(tracker->watched, tracker->watched_count, allocation->extent);
    if (!is_watched || LOAD(tracker->has_unprotected_pages))
      protect_extent(tracker, allocation->extent);
    allocation->metadata.watched_until = submission->timestamp.sequence_number;
  }
}

void suspend_watching(Sanitizer *sanitizer) {
  HostAccessTracker *tracker = &sanitizer->host;
  __atomic_fetch_add(&tracker->generation, 1, __ATOMIC_SEQ_CST);
  for (size_t i = 0; i < tracker->watched_count; i++)
    set_page_protection(tracker->watched[i].start, tracker->watched[i].bytes,
                        PROT_READ | PROT_WRITE);
}

void resume_watching(Sanitizer *sanitizer) {
  HostAccessTracker *tracker = &sanitizer->host;
  uint64_t oldest_number = sanitizer->progress->oldest_number;
  size_t kept_count = 0;
  STORE(tracker->has_unprotected_pages, false);
  for (size_t i = 0; i < tracker->watched_count; i++) {
    Allocation *allocation = find_allocation(sanitizer->memory, tracker->watched[i].start);
    if (allocation && allocation->metadata.watched_until >= oldest_number)
      protect_extent(tracker, tracker->watched[kept_count++] = tracker->watched[i]);
    else if (allocation)
      allocation->metadata.watched_until = 0;
  }
  tracker->watched_count = kept_count;
  /* The accesses are discarded once every command that was submitted before them has run. */
  size_t count = get_access_count(tracker);
  if (count && LOAD(tracker->accesses[count - 1].next_number) <= oldest_number)
    STORE(tracker->access_count, 0);
}

void add_watch_exemption(HostAccessTracker *tracker, Extent extent) {
  APPEND(tracker->exempt, tracker->exempt_count, extent);
  __atomic_fetch_add(&tracker->generation, 1, __ATOMIC_SEQ_CST);
  set_page_protection(extent.start, extent.bytes, PROT_READ | PROT_WRITE);
}

void remove_watch_exemption(HostAccessTracker *tracker, Extent extent) {
  size_t index = 0;
  while (index < tracker->exempt_count && tracker->exempt[index].start != extent.start)
    index++;
  if (index < tracker->exempt_count)
    tracker->exempt[index] = tracker->exempt[--tracker->exempt_count];
  STORE(tracker->has_unprotected_pages, true);
}

/* Returns a new record, which the caller completes and passes to publish_access(). Returns NULL if
 * no command is pending or the list is full. Async-signal-safe. */
static HostAccess *reserve_access(Sanitizer *sanitizer, const void *start, size_t bytes,
                                  bool is_write) {
  HostAccessTracker *tracker = &sanitizer->host;
  const QueueProgress *progress = sanitizer->progress;
  if (LOAD(progress->oldest_number) == LOAD(progress->next_number) ||
      LOAD(tracker->access_count) >= MAX_ACCESSES)
    return NULL;
  size_t index = __atomic_fetch_add(&tracker->access_count, 1, __ATOMIC_RELAXED);
  if (index >= MAX_ACCESSES)
    return NULL;
  tracker->accesses[index] = (HostAccess){.start = start, .bytes = bytes, .is_write = is_write};
  return &tracker->accesses[index];
}

static void publish_access(const Sanitizer *sanitizer, HostAccess *access) {
  RELEASE(access->next_number, LOAD(sanitizer->progress->next_number));
}

void record_mpi_access(Sanitizer *sanitizer, const void *start, size_t bytes, bool is_write,
                       const char *call) {
  HostAccess *access =
      checks & CHECK_ORDER && bytes ? reserve_access(sanitizer, start, bytes, is_write) : NULL;
  if (!access)
    return;
  access->call = call;
  access->site = site_get_current();
  publish_access(sanitizer, access);
}

static void record_trapped_access(Sanitizer *sanitizer, const char *address,
                                  const greg_t *registers) {
  enum { MAX_HANDLER_FRAMES = 8 };
  HostAccess *access = reserve_access(sanitizer, address, 1, registers[REG_ERR] & PAGE_FAULT_WRITE);
  if (!access)
    return;
  void *frames[MAX_FRAMES + MAX_HANDLER_FRAMES];
  int count = backtrace(frames, (int)LENGTH(frames)), first = 0;
  while (first < count && frames[first] != (void *)registers[REG_RIP])
    first++;
  access->frame_count = MIN(count - first, MAX_FRAMES);
  memcpy(access->frames, frames + first, (size_t)access->frame_count * sizeof *frames);
  publish_access(sanitizer, access);
}

/* Protects the stepped pages again, unless another thread has unprotected pages meanwhile. */
static void finish_single_step(const HostAccessTracker *tracker, SingleStep *step,
                               greg_t *registers) {
  for (unsigned i = 0; i < step->page_count && step->generation == LOAD(tracker->generation); i++)
    set_page_protection(step->pages[i], 1, PROT_NONE);
  step->page_count = 0;
  registers[REG_EFL] &= ~TRAP_FLAG;
}

bool handle_watch_signal(Sanitizer *sanitizer, int signal, siginfo_t *info, ucontext_t *context) {
  HostAccessTracker *tracker = &sanitizer->host;
  SingleStep *step = &sim_host_thread.single_step;
  greg_t *registers = context->uc_mcontext.gregs;
  if (signal == SIGTRAP && step->page_count) {
    finish_single_step(tracker, step, registers);
    return true;
  }
  if (signal != SIGSEGV || info->si_code != SEGV_ACCERR ||
      !is_host_accessible(sanitizer->memory, info->si_addr))
    return false;
  /* The device traps if another host thread protects a page just as a command starts. */
  bool is_device_access = sim_host_thread.is_accessing_device;
  if (!is_device_access)
    record_trapped_access(sanitizer, info->si_addr, registers);
  set_page_protection(info->si_addr, 1, PROT_READ | PROT_WRITE);
  uint16_t *step_count = &tracker->step_counts[(uintptr_t)registers[REG_RIP] % STEP_COUNTER_COUNT];
  if (is_device_access || LOAD(*step_count) >= MAX_STEPS_PER_INSTRUCTION ||
      step->page_count == MAX_STEPPED_PAGES) {
    STORE(tracker->has_unprotected_pages, true);
    return true;
  }
  STORE(*step_count, LOAD(*step_count) + 1);
  step->generation = LOAD(tracker->generation);
  step->pages[step->page_count++] = info->si_addr;
  registers[REG_EFL] |= TRAP_FLAG;
  return true;
}

/* Returns true if a range of `command` in `extent` can conflict with a host read or write. */
static bool has_conflicting_range(const Command *command, Extent extent, bool is_host_write) {
  for (size_t i = 0; i < command->range_count; i++) {
    const MemoryRange *range = &command->ranges[i];
    if (extent_contains(extent, range->start) &&
        (range->is_written || (range->is_read && is_host_write)))
      return true;
  }
  return false;
}

static void report_conflict(const HostAccess *access, const Command *command, bool is_command_write,
                            Extent extent) {
  Site site = access->call
                  ? access->site
                  : site_intern_frames(access->frames, access->frame_count, access->frames[0]);
  ErrorReport report = {.cause = CAUSE_HOST_UNORDERED, .site = site, .other_site = command->site};
  set_allocation_sites(&report, extent);
  COPY_TEXT(report.text, access->call ? access->call : "host code");
  COPY_TEXT(report.other_text, format_command_name(command).text);
  report.is_write = access->is_write;
  report.is_other_write = is_command_write;
  error_raise(&report);
}

/* Reports `access` and returns true if it conflicts with `finished` within `extent`. */
static bool check_host_access(const Shadow *shadow, const HostAccess *access,
                              const HistoryEntry *finished, Extent extent) {
  const char *end = MIN(access->start + access->bytes, extent.start + extent.bytes);
  for (const char *address = access->start; address < end; address += WORD_BYTES) {
    const ShadowWord *word = get_shadow_word(shadow, address);
    /* Where the command accessed only a part of the word, the host may use the rest. */
    ByteMasks masks = access->call ? (ByteMasks){0} : *get_byte_masks(shadow, address);
    unsigned own = 1u << (uintptr_t)address % WORD_BYTES;
    bool was_written =
        has_epoch(finished, word->write_epoch) && (!masks.written || masks.written & own);
    bool was_read = has_epoch(finished, word->read_epoch) && (!masks.read || masks.read & own);
    if (was_written || (was_read && access->is_write)) {
      report_conflict(access, finished->command, was_written, extent);
      return true;
    }
  }
  return false;
}

void check_host_accesses(Sanitizer *sanitizer, const HistoryEntry *finished) {
  HostAccessTracker *tracker = &sanitizer->host;
  Extent extent = {0};
  bool conflicts_with_read = false, conflicts_with_write = false;
  for (size_t i = 0; i < get_access_count(tracker); i++) {
    HostAccess *access = &tracker->accesses[i];
    if (ACQUIRE(access->next_number) <= finished->timestamp.sequence_number || !access->bytes)
      continue;
    if (!extent_contains(extent, access->start)) {
      extent = find_extent(sanitizer->memory, access->start);
      conflicts_with_read = has_conflicting_range(finished->command, extent, false);
      conflicts_with_write = has_conflicting_range(finished->command, extent, true);
    }
    if ((access->is_write ? conflicts_with_write : conflicts_with_read) &&
        check_host_access(&sanitizer->shadow, access, finished, extent))
      access->bytes = 0;
  }
}
