/* The threads of the running launch. Only one runs at a time, until it yields or waits. */
#pragma once
#include "coroutine.h"
#include "grid.h"
#include "ranges.h"

typedef struct Block Block;
typedef struct Thread Thread;

/* Each mask has one bit per lane. `waiting` is a superset of the three `at_*` masks. */
typedef struct {
  Thread *lanes;
  uint32_t live, waiting, at_barrier, at_exchange, at_activemask;
  unsigned steps_since_activemask;
} Warp;

/* A lane's operands for a warp instruction. `exchange` receives the values of all lanes. */
typedef struct {
  const char *instruction;
  uint32_t mask;
  uint64_t value;
  WarpExchange *exchange;
} WarpRequest;

struct Thread {
  SpecialRegisters special_registers;
  Block *block;
  Warp *warp;
  Coroutine coroutine;
  RangeList locals;
  size_t stack_bytes_used;
  int waiting_line;
  WarpRequest request;
  uint32_t active_lanes;        /* the result of `activemask` */
  BarrierCounts barrier_counts; /* the result of a barrier */
};

struct Block {
  Block *next;
  Thread *threads;
  Warp *warps;
  uint32_t thread_count, live_count;
  RangeList shared;
  uint32_t barrier_id;
  BarrierCounts barrier; /* of the threads that have arrived */
};

extern const Launch *current_launch;
extern RangeList current_parameters;
extern Thread *current_thread;

static inline uint32_t get_lane_bit(const Thread *thread) {
  return 1u << thread->special_registers.laneid;
}

/* Suspends the current thread, which stays ready, so that the scheduler can choose any thread. */
void thread_yield(void);
/* Blocks the current thread at PTX line `line` until `thread_wake` is called for it. */
void thread_wait(int line);
void thread_wake(Thread *thread);
_Noreturn void thread_exit(void);
/* Ends the launch with `error`, and logs the current thread, `line` and the formatted message. */
PRINTF_LIKE(3) _Noreturn void thread_fail(cudaError_t error, int line, const char *format, ...);
