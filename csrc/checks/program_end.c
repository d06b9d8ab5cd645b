/* Finds the data that the program can still reach. Fortran holds all heap memory by descriptors,
 * so following those needs no knowledge of malloc, and is not misled by CUDA's own records. */
#include "checks/program_end.h"

#include "base/thread_stack.h"
#include "checks/handles.h"
#include "checks/symbols.h"
#include "interface/embed.h"
#include "interface/program.h"
#include "ledger/ledger.h"
#include "ledger/sites.h"
#include "ledger/traps.h"
#include "mapping/search.h"
#include "memory/allocations.h"
#include "memory/probe.h"
#include "memory/slabs.h"

#include <link.h>
#include <search.h>

enum { WINDOW_BYTES = 64 << 10, EXIT_STACK_DEPTH = 4096 };

typedef struct {
  const char *start;
  size_t bytes;
} Range;

static Lock lock = LOCK(LOCK_PROGRAM_END);
static Range *worklist, *deferred; /* `deferred` holds large ranges that seldom contain pointers */
static size_t worklist_count, deferred_count, module_count, unreached_count;
static const void **modules;
static void *visited_bases;

void program_add_module(const void *address) {
  LOCKED(lock);
  APPEND(modules, module_count, address);
}

void cufrt_add_root(const void *variable, size_t bytes) {
  if (auditing)
    APPEND(worklist, worklist_count, (Range){variable, bytes});
}

static int compare_addresses(const void *a, const void *b) { return (a > b) - (a < b); }

static void mark_allocation(const void *address) {
  AllocationRecord allocation;
  if (!allocation_find(address, &allocation) || allocation.state != ALLOCATION_LIVE ||
      allocation.marks & ALLOCATION_REACHABLE || allocation.kind == ALLOCATION_DESCRIPTOR)
    return;
  allocation_mark(address, ALLOCATION_REACHABLE);
  unreached_count--;
  /* Data from ALLOCATE is scanned through its descriptor, which has its type. */
  if (allocation.kind == ALLOCATION_RAW || allocation.kind == ALLOCATION_VARIABLE)
    APPEND(deferred, deferred_count, (Range){(const char *)allocation.address, allocation.bytes});
}

static void follow_descriptor(const Descriptor *d) {
  bool has_pointers = d->type == TYPE_DERIVED || d->type == TYPE_C_POINTER;
  if (!d->base || !(has_pointers || d->type == TYPE_INTEGER_8) ||
      tfind(d->base, &visited_bases, compare_addresses) ||
      ledger_look_up(d->base).state == CUFRT_FREED)
    return;
  tsearch(d->base, &visited_bases, compare_addresses);
  ByteRange span = descriptor_get_span(d);
  Range data = {span.low, (size_t)(span.high - span.low)};
  if (has_pointers)
    APPEND(worklist, worklist_count, data);
  else /* some programs keep addresses in integers */
    APPEND(deferred, deferred_count, data);
}

static void scan_range(Range range) {
  static uint64_t words[(WINDOW_BYTES + sizeof(DescriptorCopy)) / 8];
  cufrt_space space = device_query_space(range.start);
  for (size_t offset = -(uintptr_t)range.start % 8; offset + 8 <= range.bytes && unreached_count;
       offset += WINDOW_BYTES) {
    size_t count = MIN(sizeof words, range.bytes - offset) / 8;
    if (!device_read_internal(words, range.start + offset, count * 8,
                              space == CUFRT_DEVICE ? space : CUFRT_HOST))
      return;
    for (size_t i = 0; i < MIN(count, WINDOW_BYTES / 8); i++) {
      if (!words[i])
        continue;
      mark_allocation((const void *)words[i]);
      unreached_count -= handle_mark_reachable((const void *)words[i]);
      const Descriptor *d = (const Descriptor *)&words[i];
      if (i + 3 <= count && is_valid_descriptor(d) && i + 3 + 3u * d->rank <= count)
        follow_descriptor(d);
    }
  }
}

static int add_module_data(struct dl_phdr_info *module, size_t size, void *context) {
  bool is_root_module = !*module->dlpi_name;
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < module->dlpi_phnum; i++) {
      const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
      Range range = {(const char *)(module->dlpi_addr + segment->p_vaddr), segment->p_memsz};
      if (segment->p_type != PT_LOAD)
        continue;
      for (size_t m = 0; !pass && m < module_count; m++)
        is_root_module |= (uintptr_t)modules[m] - (uintptr_t)range.start < range.bytes;
      if (pass && is_root_module && segment->p_flags & PF_W)
        APPEND(deferred, deferred_count, range);
    }
  return 0;
}

static void add_stack(const char *top) {
  const char *end = get_thread_stack_end(top);
  if (end)
    APPEND(worklist, worklist_count, (Range){top, (size_t)(end - top)});
}

/* Returns true if for_each_live_descriptor() must set `mark` on the descriptor, and false if it
 * must clear it. */
typedef bool DescriptorVisitor(const char *address, size_t bytes, cufrt_space space, Site site);
static AllocationRecord **live_allocations;
static size_t live_allocation_count;

static void append_live_allocation(AllocationRecord *allocation, void *context) {
  if (allocation->state == ALLOCATION_LIVE)
    APPEND(live_allocations, live_allocation_count, allocation);
}

static void list_live_allocations(void) {
  live_allocation_count = 0;
  allocations_for_each(append_live_allocation, NULL);
}

static void for_each_live_descriptor(DescriptorVisitor *visit, uint16_t mark) {
  PageRecord *page;
  for (size_t i = 0; (page = page_get(i)); i++)
    for (Slot slot = {page, 0}; slot.index < page->slots; slot.index++)
      if (is_live_state(slot_get_state(slot))) {
        bool marked =
            visit(slot_get_address(slot), page->slot_bytes, page->space, slot_get_site(slot));
        slot_mark(slot, marked ? mark : 0, marked ? 0 : mark);
      }
  for (size_t i = 0; i < live_allocation_count; i++) {
    AllocationRecord *allocation = live_allocations[i];
    if (allocation->kind == ALLOCATION_DESCRIPTOR) {
      bool marked = visit((const char *)allocation->address, allocation->bytes, allocation->space,
                          allocation->site);
      allocation->marks = marked ? allocation->marks | mark : allocation->marks & ~mark;
    }
  }
}

static bool add_if_variable(const char *address, size_t bytes, cufrt_space space, Site site) {
  if (!is_temporary_site(site))
    APPEND(worklist, worklist_count, (Range){address, bytes});
  return false;
}

static void skip_free(void *address) {}

/* A mapping may last to the program's end, so its device copy is not a leak. */
static bool mark_device_copy(const Mapping *mapping, const void *context) {
  mark_allocation(mapping->device);
  return false;
}

static void mark_reachable(const char *stack_top, size_t handle_count) {
  unreached_count = handle_count;
  for (size_t i = 0; i < live_allocation_count; i++)
    if (live_allocations[i]->kind != ALLOCATION_DESCRIPTOR) {
      live_allocations[i]->marks &= ~ALLOCATION_REACHABLE;
      unreached_count++;
    }
  for (size_t i = 0; i < live_allocation_count; i++) {
    const SiteRecord *site = site_get_record(live_allocations[i]->site);
    bool is_from_build = site && strchr(site->text, SITE_TAG);
    if (live_allocations[i]->kind == ALLOCATION_VARIABLE && is_from_build &&
        !is_temporary_site((Site)site->id))
      mark_allocation((const void *)live_allocations[i]->address);
  }
  mapping_search(TABLE_OPENACC, mark_device_copy, NULL);
  if (!unreached_count)
    return;
  if (stack_top)
    add_stack(stack_top);
  for_each_live_descriptor(add_if_variable, 0);
  symbols_for_each_managed(cufrt_add_root);
  dl_iterate_phdr(add_module_data, NULL);
  while (unreached_count && worklist_count + deferred_count)
    scan_range(worklist_count ? worklist[--worklist_count] : deferred[--deferred_count]);
}

void cufrt_mark_reachable(void) {
  if (!is_device_started())
    return;
  LOCKED(lock);
  list_live_allocations();
  mark_reachable(NULL, 0);
  /* The program continues, so reset the state for the next search. */
  tdestroy(visited_bases, skip_free);
  visited_bases = NULL;
  worklist_count = deferred_count = 0;
}

static const char *last_base;
static bool is_last_stale;

static bool has_stale_data(const char *address, size_t bytes, cufrt_space space, Site site) {
  Descriptor header;
  bool is_readable = bytes >= sizeof header && device_read_internal(&header, address, sizeof header,
                                                                    space ? space : CUFRT_PINNED);
  const char *base = is_readable && is_valid_descriptor(&header) ? header.base : NULL;
  /* Adjacent descriptors usually describe the same array. */
  if (base != last_base)
    is_last_stale = ledger_look_up(last_base = base).state == CUFRT_FREED;
  return is_last_stale;
}

void cufrt_mark_stale(void) {
  if (!is_device_started() || !has_freed_any_data())
    return;
  LOCKED(lock);
  list_live_allocations();
  last_base = NULL;
  is_last_stale = false;
  for_each_live_descriptor(has_stale_data, SLOT_STALE);
}

static void examine_memory(bool main_returned) {
  if (!auditing || !is_device_started() || ledger->ended_ns)
    return;
  traps_collect();
  ledger->ended_ns = get_monotonic_ns();
  ledger->main_returned = main_returned;
  if (!main_returned)
    ledger->exit_site = site_capture_stack(EXIT_STACK_DEPTH);
  cufrt_mark_stale();
  /* Spills the registers, where a caller may hold its only pointer to some data. */
  __builtin_unwind_init();
  char stack_top = 0;
  LOCKED(lock);
  list_live_allocations();
  for (size_t i = 0; i < live_allocation_count; i++)
    backend->check_guards((const void *)live_allocations[i]->address, live_allocations[i]->site);
  mark_reachable(main_returned ? NULL : &stack_top, handles_begin_search());
  handles_end_search();
  ledger->scanned = true;
}

/* Waits for queued kernels first: they may print or raise errors, and Fortran's units are still
 * open. */
static void finish_program(bool main_returned) {
  if (is_device_started()) {
    PRESERVE_LAST_ERROR;
    device_synchronize();
  }
  examine_memory(main_returned);
}

void cufrt_handle_main_return(void) { finish_program(true); }
void cufrt_handle_stop(void) { finish_program(false); }

static void handle_exit(void) {
  /* An exit after an error leaves locks held and calls unfinished, so a leak search would be
   * invalid. */
  if (!is_stopping)
    finish_program(false);
}

__attribute__((constructor)) static void install_exit_hook(void) { device_exit_hook = handle_exit; }
