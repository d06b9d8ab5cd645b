/* The device runtime that is linked into the image of a program's target regions, since LLVM has
 * one only for GPUs. A region has one team, whose threads come from the host's libomp. All symbols
 * are hidden, so host code still calls libomp's versions. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RUN_THE_REGION = -1 };

int32_t __kmpc_global_thread_num(void *location);
void __kmpc_serialized_parallel(void *location, int32_t thread);
void __kmpc_end_serialized_parallel(void *location, int32_t thread);
void __kmpc_push_num_threads(void *location, int32_t thread, int32_t count);
void __kmpc_fork_call(void *location, int32_t argument_count, void *body, ...);
void __kmpc_barrier(void *location, int32_t thread);
int omp_get_thread_num(void);
int omp_get_num_threads(void);

int omp_is_initial_device(void) { return 0; }
int omp_is_initial_device_(void) { return 0; }

static _Thread_local bool is_serialized;

/* A thread of a host team must not share the region's loops and barriers with that team. */
int __kmpc_target_init(void *kernel_environment, void *launch_environment) {
  is_serialized = omp_get_num_threads() > 1;
  if (is_serialized)
    __kmpc_serialized_parallel(NULL, __kmpc_global_thread_num(NULL));
  return RUN_THE_REGION;
}

void __kmpc_target_deinit(void) {
  if (is_serialized)
    __kmpc_end_serialized_parallel(NULL, __kmpc_global_thread_num(NULL));
}

/* flang passes all that `body` needs through one pointer. */
void __kmpc_parallel_60(void *location, int32_t thread, int32_t condition, int32_t thread_count,
                        int32_t binding, void *body, void *wrapper, void **arguments,
                        int64_t argument_count, int32_t is_strict) {
  if (!condition || thread_count > 0)
    __kmpc_push_num_threads(location, __kmpc_global_thread_num(location),
                            condition ? thread_count : 1);
  __kmpc_fork_call(location, 1, body, argument_count ? arguments[0] : NULL);
}

static _Thread_local uint64_t next_chunk;

/* Generated code calls this before a DO with a chunk size, which flang does not pass on. */
void cufrt_omp_set_chunk_size(int64_t iterations) { next_chunk = iterations; }

/* DISTRIBUTE gives the one team everything. DO gives each thread its chunks, or an equal share, and
 * has to end in a barrier here, since flang emits none for a device. */
#define DEFINE_LOOPS(suffix, Index)                                                                \
  void __kmpc_distribute_static_loop_##suffix(void *location, void (*body)(Index, void *),         \
                                              void *data, Index trips) {                           \
    for (Index i = 0; i < trips; i++)                                                              \
      body(i, data);                                                                               \
  }                                                                                                \
  void __kmpc_for_static_loop_##suffix(void *location, void (*body)(Index, void *), void *data,    \
                                       Index trips) {                                              \
    uint64_t threads = omp_get_num_threads();                                                      \
    uint64_t chunk = next_chunk ? next_chunk : (trips + threads - 1) / threads;                    \
    next_chunk = 0;                                                                                \
    for (uint64_t first = chunk * omp_get_thread_num(); first < trips; first += chunk * threads)   \
      for (uint64_t i = first; i < first + chunk && i < trips; i++)                                \
        body((Index)i, data);                                                                      \
    __kmpc_barrier(location, __kmpc_global_thread_num(location));                                  \
  }                                                                                                \
  void __kmpc_distribute_for_static_loop_##suffix(void *, void (*)(Index, void *), void *, Index)  \
      __attribute__((alias("__kmpc_for_static_loop_" #suffix)));

DEFINE_LOOPS(4u, uint32_t)
DEFINE_LOOPS(8u, uint64_t)
