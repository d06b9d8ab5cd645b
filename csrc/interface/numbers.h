/* The numbers and tables that the core, the Python package and generated code must agree on.
 * Python reads them through the binding, and fills them into the preludes of device code. */
#pragma once
#include <stdint.h>

/* Codes below these are CUDA's. */
enum { ERROR_REPORTED = 10001, ERROR_SETUP };

/* The build appends SITE_TAG to a file name, then the site's role and its index in the unit's
 * table. Nothing frees what a temporary site allocates. */
enum { SITE_TAG = 0x1F, ROLE_TEMPORARY = 0x74 /* t */ };

/* The first five are flang's; the last is ours, for components that the policy makes managed. */
enum {
  ALLOCATOR_HOST,
  ALLOCATOR_PINNED,
  ALLOCATOR_DEVICE,
  ALLOCATOR_MANAGED,
  ALLOCATOR_UNIFIED,
  ALLOCATOR_COMPONENT
};

/* Where a thread's indices start in their array of twelve. Each has x, y and z. */
enum { INDEX_THREAD = 0, INDEX_BLOCK = 3, INDEX_BLOCK_DIM = 6, INDEX_GRID_DIM = 9, INDICES = 12 };

/* The operations of cufrt_device_barrier() and cufrt_device_warp(). */
enum { BARRIER_PLAIN, BARRIER_AND, BARRIER_OR, BARRIER_COUNT };
enum {
  WARP_SYNC,
  WARP_ALL,
  WARP_ANY,
  WARP_BALLOT,
  WARP_INDEXED,
  WARP_UP,
  WARP_DOWN,
  WARP_XOR,
  WARP_MATCH_ANY,
  WARP_MATCH_ALL,
  AMONG_ACTIVE_LANES = 16 /* added to an operation that takes no mask */
};

/* What the choice of a kernel loop's geometry depends on. A light loop has reductions, and a short
 * body with no loop or call. */
enum { LOOP_IS_SERIAL = 1, LOOP_HAS_REDUCTIONS = 2, LOOP_IS_LIGHT = 4 };

/* How a kernel uses a staged host variable. It only stores a result, once. */
enum { STAGED_INPUT, STAGED_INPUT_OUTPUT, STAGED_RESULT };

/* The reductions of device arrays in host code. */
typedef enum { REDUCE_SUM, REDUCE_MAXVAL, REDUCE_MINVAL, REDUCE_MAXLOC, REDUCE_MINLOC } Reduction;

/* What generated code reserves for the core's `Temporary`, which starts with a descriptor. */
enum { TEMPORARY_BYTES = 448 };

/* The outcomes of a comparison. A set of them stands for a relational operator. */
enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_UNORDERED = 8 };

/* How the simulated device runs a kernel's threads. */
typedef enum {
  RUN_BY_BLOCK,  /* the entry loops over a block's threads itself */
  RUN_BY_THREAD, /* threads may wait for each other, so each needs a stack */
  RUN_ONCE       /* the entry is a whole loop nest, whatever the grid */
} ExecutionMode;

/* The indices and the shared memory of the thread that a simulated kernel is running. */
typedef struct {
  int32_t indices[12];
  char *shared; /* the block's dynamic shared memory, and after it the static */
} KernelView;

/* The simulated device's checks, as bits of CUFRT_CHECKS. */
enum {
  CHECK_BOUNDS = 1,
  CHECK_UNSET = 2,
  CHECK_RACES = 4,
  CHECK_ORDER = 8,
  CHECK_GROWTH = 16,
  ALL_CHECKS = 31
};

/* What fresh memory holds while the check for uninitialized data is on. As a real of either size it
 * is a NaN. */
enum { UNSET_WORD = -743003 };

/* The flags of a memory access by checked code. A read with neither ACCESS_USES_ flag only copies
 * its value. */
enum {
  ACCESS_USES_REAL = 1,
  ACCESS_USES_INTEGER = 2,
  ACCESS_WRITES = 4,
  ACCESS_IS_ATOMIC = 8,
  ACCESS_COPIES_INTEGER = 16,
  ACCESS_ADDS = 32,
  ACCESS_COPIES_BACK = 64 /* a compiler-generated write, which counts only if it changes a value */
};

/* The sanitizer state that checked code reads at each access.
 *
 * An epoch stands for one thread between two barriers, one iteration of a kernel loop, or one copy.
 * Epochs count up from 1. Each 4 bytes of memory have a shadow word: the epoch of the last write,
 * then that of a read. A shadow word of 0 is not validated yet, or is outside all allocations. */
typedef struct {
  uint32_t epoch, last_epoch; /* of the running thread, and the highest in use */
  uint32_t epoch_step;        /* 1, or 0 in a launch of one thread, whose iterations are in order */
  uint32_t ordered_epoch;     /* the epochs up to this one are ordered before the running thread */
  uint32_t block_first_epoch,
      block_epoch_count;                   /* and so are its block's, up to the last barrier */
  uint64_t shadowed_start, shadowed_bytes; /* the addresses that have shadow words */
  uint64_t shadow_words;
  uint64_t writers; /* for each shadow word, 16 bits of the index of the access that last wrote */
} CheckView;

/* What generated code can see of the worker that runs it, which its entry takes as a parameter. */
typedef struct {
  KernelView kernel;
  CheckView checks;
} WorkerView;

/* One subscript, and the bounds that it must be within. */
typedef struct {
  int64_t subscript, lower, extent; /* the extent is negative where the array does not state it */
} Axis;

/* What the build knows of a kernel for the simulated device. The size of each parameter follows. */
typedef struct {
  int32_t mode, checked_mode; /* the ExecutionMode of its plain entry, and of its checked one */
  int32_t parameter_count;
  int32_t shared_bytes, local_bytes, constant_bytes;
  int32_t max_threads; /* from its launch bounds, or 0 */
} KernelFacts;

enum { MAX_STATIC_SHARED_BYTES = 49152, MAX_PARAMETER_BYTES = 4096 };

enum {
  FIELD_DATA,       /* a parameter that points to data */
  FIELD_DESCRIPTOR, /* a parameter that points to a descriptor, or a component that is one */
  FIELD_RECORD,     /* a derived-type component, held inline */
  FIELD_VARIABLE,   /* a module variable that the procedure uses, by symbol */
  FIELD_CALL,       /* a device procedure that it calls, by symbol */
  FIELD_PROCEDURE
};

/* A field's flags. */
enum {
  MAY_BE_UNUSED = 1,  /* so host memory there is not an error */
  MAY_BE_CHANGED = 2, /* the kernel may allocate or associate this descriptor */
  IS_OUTLINED = 4,    /* a kernel that was a loop or a region, whose launch has no status to ask */
  USES_HEAP = 8,
  IS_VARIABLE = 16,    /* the descriptor of an allocatable or POINTER dummy */
  IS_SPECIALIZED = 32, /* a descriptor about which the kernel's specialized version assumes more */
  IS_READ_ONLY = 64,   /* an array that nothing writes while the kernel runs */
  HAS_COVERAGE_FLAG = 128 /* a kernel loop whose first parameter says if the grid covers it */
};

/* One node of a unit's table. A procedure's children are what it can reach; the children of the
 * others are the components of their derived type. */
typedef struct {
  int32_t kind;
  int32_t name;   /* offsets into the unit's names */
  int32_t symbol; /* for a variable, a call or a procedure */
  int32_t offset; /* of a component, the index of a parameter, or a kernel's signature as a name */
  int32_t count;  /* of objects, or of a kernel's parameters */
  int32_t stride;
  int32_t first_child, children;
  int32_t flags;
  int32_t value_bytes; /* for a descriptor that the kernel takes in its parameters; else 0 */
} Field;
