/* The parts of flang's own runtime that the entry points build on. It is linked into the program,
 * not into this library, which therefore works without it until one of these is needed. */
#pragma once
#include "base/descriptor.h"
#include "include/cufrt_abi.h"

typedef void *MoveFunction(void *to, const void *from, size_t bytes);

typedef struct IoStatement *IoStatement;

typedef struct {
  const char *file;
  int line;
} Terminator;

typedef struct {
  void *(*allocate)(size_t bytes, uintptr_t stream_or_alignment);
  void (*free)(void *data);
} Allocator;

typedef struct {
  Allocator *registry;
  int (*allocatable_allocate)(Descriptor *, int64_t *stream, CUF_STAT, MoveFunction *);
  int (*pointer_allocate)(Descriptor *, CUF_STAT, MoveFunction *);
  int (*allocatable_deallocate)(Descriptor *, CUF_STAT);
  int (*pointer_deallocate)(Descriptor *, CUF_STAT);
  void (*assign_from_source)(Descriptor *to, const Descriptor *from, Terminator *, MoveFunction *);
  void (*assign_with)(Descriptor *to, const Descriptor *from, Terminator *, int flags,
                      MoveFunction *);
  void (*initialize)(const Descriptor *, CUF_LOC);
  void (*program_start)(int argc, const char **argv, const char **environment,
                        const void *defaults);
  IoStatement (*begin_open)(CUF_LOC); /* with NEWUNIT= */
  bool (*set_file)(IoStatement, const char *path, size_t length);
  bool (*get_new_unit)(IoStatement, int *unit, int kind);
  IoStatement (*begin_flush)(int unit, CUF_LOC);
  int (*end_statement)(IoStatement);
} FlangRuntime;

/* Resolves flang's symbols, in the module that contains `caller` too: a library that Python loads
 * has its own copy of the runtime. */
void flang_runtime_find(const void *caller);

/* Returns flang's runtime, with cufrt's allocators registered. Exits with an error if the program
 * lacks it. */
const FlangRuntime *get_flang_runtime(void);

void register_allocators(Allocator *registry);
