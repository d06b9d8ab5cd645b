/* The interface between a translated module and the emulated device that runs it. Each `line`
 * parameter is a line number in the PTX, for messages. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WARP_SIZE = 32 };

typedef enum { GENERIC, GLOBAL, SHARED, LOCAL, CONSTANT, PARAMETER } Space;
typedef enum { READ, WRITE, UPDATE } Access;

/* WINDOW is the offset that `cvta` adds to make an address generic. A global address is already
 * generic, as on a GPU. Windows are disjoint and contain no host address, so a missing or wrong
 * `cvta` is detected. A constant's generic address is that of the device memory that stores it. */
enum { WINDOW_SHIFT = 48, FIRST_WINDOW = 0xF0 };
#define WINDOW(space) ((space) == GLOBAL ? 0 : (uint64_t)(FIRST_WINDOW + (space)) << WINDOW_SHIFT)

static inline Space get_address_space(uint64_t generic) {
  uint64_t space = (generic >> WINDOW_SHIFT) - FIRST_WINDOW;
  return space == SHARED || space == LOCAL || space == PARAMETER ? (Space)space : GLOBAL;
}

typedef struct {
  uint32_t x, y, z;
} Dim3;

/* The values of a thread's special registers. */
typedef struct {
  Dim3 tid, ntid, ctaid, nctaid, cluster_nctaid;
  uint32_t laneid, warpid, dynamic_smem_size;
} SpecialRegisters;

/* The operand of each lane in a warp instruction. Lanes outside `lanes` have poison values. */
typedef struct {
  uint32_t lanes;
  uint64_t values[WARP_SIZE];
} WarpExchange;

typedef struct {
  uint32_t threads, votes;
} BarrierCounts;

/* The device functions that translated code calls. A call that fails does not return. */
typedef struct {
  const SpecialRegisters *(*get_special_registers)(void);
  uint64_t (*read_clock)(void);
  uint64_t (*get_parameter_address)(int index);
  /* Yields to other threads, checks the access, and returns the host address of its bytes. */
  void *(*access_memory)(int line, Access access, Space space, uint64_t address, size_t bytes);

  uint64_t (*stack_allocate)(int line, uint64_t bytes, uint64_t alignment);
  uint64_t (*stack_save)(void);
  void (*stack_restore)(uint64_t saved);

  BarrierCounts (*wait_at_barrier)(int line, uint32_t barrier_id, bool is_aligned, bool vote);
  void (*warp_exchange)(int line, const char *instruction, uint32_t mask, uint64_t value,
                        WarpExchange *exchange);
  uint32_t (*get_active_lanes)(int line);
  void (*yield)(void);
  void (*exit)(void);
  void (*trap)(int line);
  void (*report_invalid_jump)(int line);

  /* The functions that the driver supplies. */
  int32_t (*vprintf)(int line, uint64_t format, uint64_t arguments);
  void (*fail_assertion)(int line, uint64_t message, uint64_t file, uint32_t source_line);
  uint64_t (*malloc)(uint64_t bytes);
  void (*free)(int line, uint64_t address);
} Machine;

typedef struct {
  const char *name;
  Space space;
  size_t bytes, alignment;
  bool is_managed, is_dynamic; /* `dynamic` is `.extern .shared` */
  /* Writes the initializer into the zeroed `data`; may be NULL. */
  void (*initialize)(unsigned char *data);
  uint64_t address; /* in its own space; set when the module loads */
} Variable;

typedef struct {
  size_t bytes, alignment;
} Parameter;

typedef struct {
  const char *name;
  void (*run)(void);
  size_t parameter_count;
  const Parameter *parameters;
  size_t shared_count;
  const Variable *const *shared; /* including those of its callees */
  size_t frame_bytes;            /* of the deepest call chain, excluding recursion and `alloca` */
  uint32_t max_threads;          /* `.maxntid`, or 0 */
  Dim3 required_block;           /* `.reqntid`, or zeros */
} Kernel;

/* A translated module exports one of these, as `image`. */
typedef struct {
  int architecture;
  size_t variable_count;
  Variable *variables;
  size_t kernel_count;
  const Kernel *kernels;
  const Machine *machine; /* set when the module loads */
} Image;
