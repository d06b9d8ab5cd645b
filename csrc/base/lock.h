/* The core's locks, and the one order in which a thread may take them. */
#pragma once
#include <assert.h>
#include <pthread.h>

/* A thread that holds a lock may take only those further down this list. Builds without NDEBUG
 * assert that. Queued kernels run under LOCK_SIMULATOR, so they may use only the ledger. */
typedef enum {
  LOCK_PROGRAM_END,
  LOCK_FLANG_RUNTIME,
  LOCK_OPENACC,
  LOCK_MANAGED_VARIABLES,
  LOCK_SYMBOLS,
  LOCK_DEVICE_VARIABLES,
  LOCK_REDUCTION_SCRATCH,
  LOCK_TIMELINE,
  LOCK_POOL,
  LOCK_SLABS,
  LOCK_ALLOCATIONS,
  LOCK_HANDLES,
  LOCK_FENCES,
  LOCK_FAILURES,
  LOCK_DEVICE,
  LOCK_SIMULATOR,
  LOCK_OPENMP,
  LOCK_MAPPINGS,
  LOCK_DIRECTIVES,
  LOCK_SITE_STATISTICS,
  LOCK_ERRORS,
  LOCK_SITES,
  LOCK_MODULES,
  LOCK_LEDGER
} LockRank;

typedef struct {
  pthread_mutex_t mutex;
  LockRank rank;
} Lock;

#define LOCK(rank) {PTHREAD_MUTEX_INITIALIZER, rank}
#define RECURSIVE_LOCK(rank) {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, rank}

typedef struct {
  Lock *lock;
  unsigned held_before;
} HeldLock;

/* Bit n is set while this thread holds the lock of rank n. Kept only for the assertions. */
extern _Thread_local unsigned held_ranks;

#define ASSERT_HELD(lock) assert(held_ranks >> (lock).rank & 1)

static inline HeldLock lock_acquire(Lock *lock) {
  HeldLock held = {lock, 0};
#ifndef NDEBUG
  held.held_before = held_ranks;
  assert(held_ranks >> lock->rank & 1 || held_ranks >> lock->rank == 0);
  held_ranks |= 1u << lock->rank;
#endif
  pthread_mutex_lock(&lock->mutex);
  return held;
}

static inline void lock_release(HeldLock *held) {
  pthread_mutex_unlock(&held->lock->mutex);
#ifndef NDEBUG
  held_ranks = held->held_before;
#endif
}

/* Holds the lock until the end of the scope. */
#define LOCKED(lock)                                                                               \
  __attribute__((cleanup(lock_release))) HeldLock held_lock = lock_acquire(&(lock))
