/* The layout of the ledger, the file that captures a run: a header, then chunks. Python reads it
 * through these declarations. A chunk is written completely before `used` covers it, so the file is
 * readable at any moment. */
#pragma once
#include <stdint.h>

enum {
  LEDGER_VERSION = 4,
  LEDGER_ALIGNMENT = 64,
  SITE_UNKNOWN = 0,
  SITE_OVERFLOW = 1, /* represents every site past MAX_SITE_RECORDS */
  MAX_SITE_RECORDS = 32000,
  MAX_ERROR_RECORDS = 20000,
  ALLOCATIONS_PER_CHUNK = 128,
  SITES_PER_SAMPLE = 12,
  TRAPS_PER_CHUNK = 32
};

enum {
  CHUNK_PADDING,
  CHUNK_SITE,
  CHUNK_HEAP,
  CHUNK_PAGE,
  CHUNK_ALLOCATIONS,
  CHUNK_ERROR,
  CHUNK_UNIT,
  CHUNK_SAMPLE,
  CHUNK_TRAPS,
  CHUNK_SITE_STATISTICS,
  CHUNK_DIRECTIVE
};

typedef struct {
  uint32_t tag;
  uint32_t bytes;
} Chunk;

/* The limits of a launch's check: the number of derived-type objects, and their nesting depth. */
enum { MAX_CHECKED_OBJECTS = 4096, MAX_CHECKED_DEPTH = 16 };

typedef struct {
  char magic[8];
  uint32_t version;
  uint32_t pid;
  uint64_t used;
  uint64_t started_ns; /* CLOCK_MONOTONIC */
  uint64_t ended_ns;
  uint64_t pool_bytes;
  uint64_t peak_pool_bytes;
  int64_t peak_live;
  uint64_t data_bytes;
  uint64_t peak_data_bytes;
  uint64_t total_data_bytes;
  uint64_t allocation_serial;
  uint64_t dropped_by_reset;
  uint64_t errors_past_limit;
  uint64_t launches;
  uint64_t last_loop_start; /* first launch of the newest site that has launched twice */
  uint32_t checks;          /* the CHECK_ bits requested of the simulated device */
  uint32_t exit_site;       /* the stack at STOP or exit() */
  uint8_t main_returned;
  uint8_t scanned;
  uint8_t is_check_truncated; /* a launch exceeded MAX_CHECKED_OBJECTS or MAX_CHECKED_DEPTH */
  char device[8];
  char device_model[128];
  char fatal[512];
} LedgerHeader;

enum { SEEN_IN_PARAMETERS = 4, SEEN_MAPPED, SEEN_UNMAPPED };

/* `text` is a file name, then a tag from the build or nothing; or, where `line` is -1, a call stack
 * as lines of "offset module". */
typedef struct {
  Chunk chunk;
  uint32_t id;
  int32_t line;
  uint16_t stack;   /* the site that holds its call stack, or 0 */
  uint8_t observed; /* bit n: the probe found space n; or n is a SEEN_ value */
  char text[];
} SiteRecord;

/* One thread's counters of descriptor allocations. */
typedef struct {
  Chunk chunk;
  uint64_t allocations;
  uint64_t ceiling; /* frees plus `high`: allocations above this raise `high` */
  int64_t high;     /* max of allocations minus frees, not yet merged into `peak_live` */
} HeapRecord;

/* A slot's state. That of a live slot is the requested size (SLOT_BYTES) and flag bits. */
enum {
  SLOT_ABSENT = 0,
  SLOT_BYTES = 0x3FF,
  SLOT_LAUNCHED = 0x400,
  SLOT_SEEN = 0x800,
  SLOT_STALE = 0x1000,    /* its data has been freed */
  SLOT_CAPTURED = 0x2000, /* a CUDA graph holds the address permanently */
  SLOT_RETIRED = 0x4000,  /* freed, but captured */
  SLOT_FREED = 0x8000,    /* plus the site of the free */
  SLOT_NEVER_USED = 0xFFFF
};

typedef union {
  struct {
    uint16_t site, state;
  } parts;
  uint32_t whole;
} SlotRecord;

/* Followed by `slots` slot records. */
typedef struct {
  Chunk chunk;
  uint64_t base;
  uint32_t slots;
  uint32_t slot_bytes;
  uint32_t space;
  int32_t device;
  uint64_t padding[4];
} PageRecord;

enum { ALLOCATION_UNUSED, ALLOCATION_LIVE, ALLOCATION_FREED, ALLOCATION_DROPPED };

/* How an allocation was made, which determines how it may be freed and what can refer to it. */
enum {
  ALLOCATION_DESCRIPTOR,
  ALLOCATION_ALLOCATABLE,
  ALLOCATION_COMPONENT,
  ALLOCATION_VARIABLE,
  ALLOCATION_RAW
};

typedef struct {
  uint64_t address;
  uint64_t bytes;
  uint64_t serial;
  int32_t device; /* the ordinal that was current at the allocation */
  uint16_t site;
  uint16_t free_site;
  uint16_t marks; /* ALLOCATION_REACHABLE, and the flag bits of a live slot */
  uint8_t state;
  uint8_t kind;
  uint8_t space;
} AllocationRecord;

enum { ALLOCATION_REACHABLE = 1 };

typedef struct {
  Chunk chunk;
  AllocationRecord allocations[128];
} AllocationTableRecord;

typedef enum {
#define ERROR_CAUSE(name, kind, blame, other_site_role, message) CAUSE_##name,
#include "interface/error_causes.def"
#undef ERROR_CAUSE
  CAUSE_COUNT
} ErrorCause;

/* Byte offsets from the start of an allocation. */
typedef struct {
  int64_t start, end;
} OffsetRange;

/* One error. Its cause's message in error_causes.def shows which fields it uses; the others are 0.
 * Two records are the same error if they agree in the fields before `bytes`, and in their texts. */
typedef struct {
  uint16_t cause;
  uint16_t site;
  uint16_t alloc_site;
  uint16_t free_site;
  uint16_t other_site;  /* a second source location, whose role the cause gives */
  uint16_t launch_site; /* for an error at a line of device code */
  uint16_t argument_number;
  uint8_t space, expected_space;
  uint8_t is_descriptor, is_write, is_other_write, padding;
  uint32_t lane_mask;
  OffsetRange range, other_range;
  uint64_t capacity; /* the size that `range` must not exceed */
  uint64_t bytes;
  int32_t thread[3], block[3]; /* of the first thread that caused it; 0 in host code */
  char kernel[72];
  char subject[136]; /* argument%component, or a module variable */
  /* Names and values that are not numbers, such as subscripts, a type or the text of a STOP. */
  char text[200], other_text[120];
} ErrorReport;

typedef struct {
  Chunk chunk;
  uint64_t count;
  ErrorReport report;
} ErrorRecord;

enum { TRAP_EMPTY, TRAP_WRITING, TRAP_READY };

/* An error that a signal handler caught. A handler cannot add a site, so the call stack is stored
 * as text. */
typedef struct {
  uint32_t state;
  ErrorReport report;
  char stack[1536];
} TrapRecord;

typedef struct {
  Chunk chunk;
  TrapRecord traps[32];
} TrapsRecord;

/* One compiled file's table of sites and decisions, as JSON. */
typedef struct {
  Chunk chunk;
  char text[];
} UnitRecord;

enum { RESOURCE_DATA, RESOURCE_STREAMS, RESOURCE_EVENTS };

/* The statistics of the data, streams or events that one site has created and not released. */
typedef struct {
  Chunk chunk;
  uint16_t site, kind;
  uint32_t live, peak;
  uint32_t increase_count; /* increases of `peak` with a launch since the previous one */
  uint32_t leaked_count;   /* handles that were unreachable at the program's end */
  uint64_t bytes, peak_bytes;
  uint64_t last_increase_launch; /* the launch count at the last increase of `peak` */
} SiteStatisticsRecord;

enum { MODEL_OPENACC, MODEL_OPENMP };

/* The execution count and the transferred bytes of one OpenACC or OpenMP directive. */
typedef struct {
  Chunk chunk;
  uint16_t site, model;
  uint64_t executions, bytes_to_device, bytes_to_host;
} DirectiveRecord;

/* The sites with the highest counts of live descriptors, or of data allocations, at one moment. */
typedef struct {
  Chunk chunk;
  uint32_t is_data;
  uint64_t time_ns;
  uint32_t live[12];
  uint16_t sites[12];
} SampleRecord;
