/* The sanitizer's state: a Sanitizer for each device, and a Checker for each worker. */
#pragma once
#include "device/sim/sanitizer/access_table.h"
#include "device/sim/sanitizer/history.h"
#include "device/sim/sanitizer/shadow.h"

/* See host_accesses.h. The signal handler uses all but the two lists of extents. */
typedef struct {
  struct HostAccess *accesses;
  size_t access_count;   /* can exceed the capacity of `accesses` */
  uint16_t *step_counts; /* how often an instruction was single-stepped, by a hash of its address */
  unsigned generation;   /* changes whenever pages are unprotected for more than one access */
  bool has_unprotected_pages;
  Extent *watched, *exempt; /* allocations that pending commands use, and that MPI uses */
  size_t watched_count, exempt_count;
} HostAccessTracker;

typedef struct {
  Memory *memory;
  const QueueProgress *progress;
  Shadow shadow;
  uint32_t last_epoch; /* the highest that a finished command has used */
  History history;
  HostAccessTracker host;
  AccessTable access_table;
  void *reported_errors; /* a search tree; see count_if_reported() */
  int poison_file;       /* holds the pages that poison large allocations; -1 until needed */
} Sanitizer;

/* What orders the threads of one resident block. A phase lasts from one barrier to the next. */
typedef struct {
  uint32_t first_epoch, phase_first_epoch;
  /* For each warp: its epochs below this one are ordered before its later ones. */
  uint32_t warp_sync_epochs[MAX_BLOCK_THREADS / WARP_SIZE];
  uint8_t *epoch_owners; /* the warp that has each group of WARP_SIZE epochs in this phase */
  size_t epoch_owner_count, epoch_owner_capacity;
  bool has_fenced;
  bool has_acquired; /* it has used the result of an atomic, or read VOLATILE data */
  struct SharedRange *shared_ranges;
  size_t shared_range_count;
} BlockState;

/* What the sanitizer knows of the running kernel. An unchecked launch has it too, for reports. */
typedef struct {
  const Command *command;
  const KernelView *view;
  ExecutionMode mode;
  bool has_overrun;            /* checked code has seen an out-of-bounds access */
  bool has_copied_poison;      /* it has loaded an uninitialized integer, only to copy it */
  bool has_fenced;             /* in any block */
  int bad_subscript_access;    /* the index of the last access that had one, or -1 */
  uint32_t published_epoch;    /* a fence and then an atomic have made writes up to this visible */
  uint32_t grid_barrier_epoch; /* the last one before the latest grid-wide barrier */
  uint32_t *block_first_epochs;
  size_t started_block_count, used_resident_count;
} KernelState;

/* Checks the commands that one worker runs. */
typedef struct {
  CheckView view;
  Sanitizer *sanitizer;
  const Submission *submission; /* of the running command */
  /* The command's first epoch. All atomics have it, so they conflict only with other commands. */
  uint32_t command_epoch;
  /* The commands that have run and do not happen before this one, in the order of their epochs. */
  const HistoryEntry **concurrent;
  size_t concurrent_count, concurrent_capacity;
  KernelState kernel;
  BlockState *block; /* the running one of `residents` */
  BlockState residents[MAX_RESIDENT_BLOCKS];
} Checker;
