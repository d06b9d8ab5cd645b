/* What the built-in kernels need of the machine that runs them. On the host, a kernel is a plain
 * function that acts as a grid of one thread. */
#pragma once
#include "device/array_kernels/arguments.h"

#define INLINE static inline __attribute__((always_inline))

#ifdef __NVPTX__
#define KERNEL(name, type)                                                                         \
  __attribute__((device_kernel)) void cufrt_array_##name(const type arguments)
#define ARGUMENTS (&arguments)
#define SHARED static __attribute__((address_space(3), loader_uninitialized))

INLINE uint32_t get_thread_index(void) { return (uint32_t)__nvvm_read_ptx_sreg_tid_x(); }
INLINE uint32_t get_block_index(void) { return (uint32_t)__nvvm_read_ptx_sreg_ctaid_x(); }
INLINE uint32_t get_block_count(void) { return (uint32_t)__nvvm_read_ptx_sreg_nctaid_x(); }
INLINE void synchronize_block(void) { __syncthreads(); }
enum { BLOCK_THREADS = ARRAY_KERNEL_THREADS };
typedef double WidestReal;

#define NOTE_ACCESS(first, bytes, stride, count, is_write)
#else
#include "device/array_kernels/host.h"

#define KERNEL(name, type) void cufrt_array_##name(const type *arguments)
#define ARGUMENTS arguments
#define SHARED static /* never used, since a block has one thread */

INLINE uint32_t get_thread_index(void) { return 0; }
INLINE uint32_t get_block_index(void) { return 0; }
INLINE uint32_t get_block_count(void) { return 1; }
INLINE void synchronize_block(void) {}
enum { BLOCK_THREADS = 1 };
typedef long double WidestReal;

#define NOTE_ACCESS(first, bytes, stride, count, is_write)                                         \
  if (array_access_observer)                                                                       \
  array_access_observer(first, bytes, stride, count, is_write)
#endif

#define FOR_EACH_ITEM(item, count)                                                                 \
  for (uint64_t item = (uint64_t)get_block_index() * BLOCK_THREADS + get_thread_index();           \
       item < (count); item += (uint64_t)get_block_count() * BLOCK_THREADS)

INLINE uint64_t divide(uint64_t number, Divisor divisor) {
  uint64_t high = (uint64_t)((unsigned __int128)number * divisor.multiplier >> 64);
  return divisor.multiplier ? high >> divisor.shift : number;
}

typedef struct {
  int64_t offsets[2];
  uint64_t outermost_index;
} Iteration;

/* Decodes the number of an iteration of `loops`, of which there must be at least one. */
INLINE Iteration decode_iteration(const Loop *loops, int32_t loop_count, uint64_t number) {
  Iteration iteration = {
      {(int64_t)number * loops[0].increments[0], (int64_t)number * loops[0].increments[1]}, number};
#pragma GCC unroll 1
  for (int32_t i = 1; i < loop_count; i++) {
    iteration.outermost_index = divide(iteration.outermost_index, loops[i - 1].extent);
    iteration.offsets[0] += (int64_t)iteration.outermost_index * loops[i].increments[0];
    iteration.offsets[1] += (int64_t)iteration.outermost_index * loops[i].increments[1];
  }
  return iteration;
}
