#include "ledger/stacks.h"

#include <link.h>

/* The list only grows, newest first, so a signal handler can walk it with no lock. */
typedef struct Module {
  struct Module *next;
  uintptr_t start, end, bias;
  char *path;
} Module;

static Lock lock = LOCK(LOCK_MODULES);
static Module *modules;
static unsigned long long known_additions;

static const Module *find_module(uintptr_t address) {
  const Module *module = ACQUIRE(modules);
  while (module && (address < module->start || address >= module->end))
    module = module->next;
  return module;
}

static int add_module(struct dl_phdr_info *loaded, size_t size, void *additions) {
  *(unsigned long long *)additions = loaded->dlpi_adds;
  if (loaded->dlpi_adds == known_additions)
    return 1;
  Module found = {.next = modules, .start = UINTPTR_MAX, .bias = loaded->dlpi_addr};
  for (int i = 0; i < loaded->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD) {
      found.start = MIN(found.start, found.bias + segment->p_vaddr);
      found.end = MAX(found.end, found.bias + segment->p_vaddr + segment->p_memsz);
    }
  }
  const Module *known = find_module(found.start);
  if (known && known->start == found.start && known->end == found.end)
    return 0;
  found.path = realpath(*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe", NULL);
  if (found.path)
    RELEASE(modules, (Module *)memcpy(allocate_zeroed(sizeof found), &found, sizeof found));
  return 0;
}

void stacks_find_modules(void) {
  LOCKED(lock);
  unsigned long long additions;
  dl_iterate_phdr(add_module, &additions);
  known_additions = additions;
}

int stack_count_outside_frames(void *const *frames, int count) {
  stacks_find_modules();
  const Module *core_module = find_module((uintptr_t)&modules);
  int depth = 0;
  while (depth < count && find_module((uintptr_t)frames[depth]) == core_module)
    depth++;
  while (depth < count && find_module((uintptr_t)frames[depth]) != core_module)
    depth++;
  return depth;
}

enum { OFFSET_DIGITS = 12 };

static char *write_offset(char *text, uintptr_t offset) {
  for (int digit = OFFSET_DIGITS - 1; digit >= 0; digit--)
    *text++ = "0123456789abcdef"[offset >> 4 * digit & 15];
  return text;
}

void stack_write(char *text, size_t capacity, void *const *frames, int count,
                 const void *interrupted) {
  const Module *core_module = find_module((uintptr_t)&modules);
  const char *end = text + capacity;
  for (int i = 0; i < count; i++) {
    /* A return address belongs to the instruction after the call. */
    uintptr_t instruction = (uintptr_t)frames[i] - (frames[i] != interrupted);
    const Module *module = find_module(instruction);
    if (!module || module == core_module)
      continue;
    if (strlen(module->path) + OFFSET_DIGITS + sizeof " \n" > (size_t)(end - text))
      break;
    text = write_offset(text, instruction - module->bias);
    *text++ = ' ';
    text = stpcpy(text, module->path);
    *text++ = '\n';
  }
  *text = 0;
}
