/* Makes MPI CUDA-aware on the simulated device, through the profiling interface of its Fortran
 * binding. There every argument is an address and every handle an integer, so this needs no header
 * of any MPI. */
#include "interface/mpi_access.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define WEAK __attribute__((weak))

/* No MPI call has more than 13 arguments. A call with fewer ignores the rest. */
#define PARAMETERS                                                                                 \
  void *a0, void *a1, void *a2, void *a3, void *a4, void *a5, void *a6, void *a7, void *a8,        \
      void *a9, void *a10, void *a11, void *a12
#define ARGUMENTS a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12
typedef void Call(PARAMETERS);

WEAK void pmpi_type_size_(const int *type, int *bytes, int *error);
WEAK void pmpi_type_get_true_extent_(const int *type, intptr_t *lower, intptr_t *extent,
                                     int *error);
WEAK void pmpi_type_get_extent_(const int *type, intptr_t *lower, intptr_t *extent, int *error);

enum { NONE = -1 };

/* The positions of a buffer's arguments. Where the count is NONE, the bytes in use are unknown. */
typedef struct {
  int address, count, type;
  bool is_written;
} Buffer;

#define IN(address, count, type) ((Buffer){address, count, type, false})
#define OUT(address, count, type) ((Buffer){address, count, type, true})
#define UNSIZED(address) ((Buffer){address, NONE, NONE, false})
#define NO_BUFFER UNSIZED(NONE)

/* A buffer that keeps its host access until `request` is complete. */
typedef struct PendingRequest {
  struct PendingRequest *next;
  int request;
  const void *buffer;
} PendingRequest;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static PendingRequest *pending;

/* Returns the size of `buffer`, or 0 for a type with gaps, since the gaps may belong to other
 * data. */
static size_t get_used_bytes(void **arguments, Buffer buffer) {
  int count = buffer.count == NONE ? 0 : *(int *)arguments[buffer.count], bytes = 0, error;
  if (count <= 0)
    return 0;
  intptr_t lower, true_lower, extent, true_extent;
  pmpi_type_size_(arguments[buffer.type], &bytes, &error);
  pmpi_type_get_extent_(arguments[buffer.type], &lower, &extent, &error);
  pmpi_type_get_true_extent_(arguments[buffer.type], &true_lower, &true_extent, &error);
  return !true_lower && true_extent == bytes && extent == bytes ? (size_t)count * (size_t)bytes : 0;
}

static const void *grant_access(void **arguments, Buffer buffer, const char *call) {
  const void *address = buffer.address == NONE ? NULL : arguments[buffer.address];
  /* The count and the type may be invalid with a sentinel such as MPI_IN_PLACE. */
  if (!address || !cufrt_is_cuda_memory(address))
    return NULL;
  return cufrt_begin_host_access(address, get_used_bytes(arguments, buffer), buffer.is_written,
                                 call)
             ? address
             : NULL;
}

static void revoke_access(const void *buffer, const int *request) {
  PendingRequest *entry = buffer && request ? malloc(sizeof *entry) : NULL;
  if (entry) {
    pthread_mutex_lock(&lock);
    *entry = (PendingRequest){pending, *request, buffer};
    pending = entry;
    pthread_mutex_unlock(&lock);
  } else if (buffer && !request) {
    cufrt_end_host_access(buffer);
  }
}

static void call_with_access(Call *pmpi_call, const char *name, Buffer first, Buffer second,
                             int request, PARAMETERS) {
  void *arguments[] = {ARGUMENTS};
  const void *granted[] = {grant_access(arguments, first, name),
                           grant_access(arguments, second, name)};
  pmpi_call(ARGUMENTS);
  for (int i = 0; i < 2; i++)
    revoke_access(granted[i], request == NONE ? NULL : arguments[request]);
}

#define WRAP_COMMUNICATION(name, first, second, request)                                           \
  WEAK Call pmpi_##name##_;                                                                        \
  EXPORT void mpi_##name##_(PARAMETERS) {                                                          \
    call_with_access(pmpi_##name##_, "mpi_" #name, first, second, request, ARGUMENTS);             \
  }

/* The non-blocking form has the same arguments, and then its request. */
#define WRAP_BOTH_FORMS(name, first, second, request)                                              \
  WRAP_COMMUNICATION(name, first, second, NONE) WRAP_COMMUNICATION(i##name, first, second, request)

WRAP_BOTH_FORMS(send, IN(0, 1, 2), NO_BUFFER, 6)
WRAP_BOTH_FORMS(ssend, IN(0, 1, 2), NO_BUFFER, 6)
WRAP_BOTH_FORMS(bsend, IN(0, 1, 2), NO_BUFFER, 6)
WRAP_BOTH_FORMS(rsend, IN(0, 1, 2), NO_BUFFER, 6)
WRAP_BOTH_FORMS(recv, OUT(0, 1, 2), NO_BUFFER, 6)
WRAP_BOTH_FORMS(mrecv, OUT(0, 1, 2), NO_BUFFER, 4)
WRAP_COMMUNICATION(sendrecv, IN(0, 1, 2), OUT(5, 6, 7), NONE)
WRAP_COMMUNICATION(sendrecv_replace, OUT(0, 1, 2), NO_BUFFER, NONE)
WRAP_COMMUNICATION(send_init, UNSIZED(0), NO_BUFFER, 6)
WRAP_COMMUNICATION(ssend_init, UNSIZED(0), NO_BUFFER, 6)
WRAP_COMMUNICATION(recv_init, UNSIZED(0), NO_BUFFER, 6)

/* A buffer that only the root uses, or whose size varies, gets host access without a check of its
 * bytes. */
WRAP_BOTH_FORMS(bcast, IN(0, 1, 2), NO_BUFFER, 5)
WRAP_BOTH_FORMS(reduce, IN(0, 2, 3), UNSIZED(1), 7)
WRAP_BOTH_FORMS(allreduce, IN(0, 2, 3), OUT(1, 2, 3), 6)
WRAP_BOTH_FORMS(scan, IN(0, 2, 3), OUT(1, 2, 3), 6)
WRAP_BOTH_FORMS(exscan, IN(0, 2, 3), UNSIZED(1), 6)
WRAP_BOTH_FORMS(reduce_scatter, UNSIZED(0), UNSIZED(1), 6)
WRAP_BOTH_FORMS(reduce_scatter_block, IN(0, 2, 3), OUT(1, 2, 3), 6)
WRAP_BOTH_FORMS(gather, IN(0, 1, 2), UNSIZED(3), 8)
WRAP_BOTH_FORMS(gatherv, IN(0, 1, 2), UNSIZED(3), 9)
WRAP_BOTH_FORMS(scatter, UNSIZED(0), OUT(3, 4, 5), 8)
WRAP_BOTH_FORMS(scatterv, UNSIZED(0), OUT(4, 5, 6), 9)
WRAP_BOTH_FORMS(allgather, IN(0, 1, 2), OUT(3, 4, 5), 7)
WRAP_BOTH_FORMS(allgatherv, IN(0, 1, 2), UNSIZED(3), 8)
WRAP_BOTH_FORMS(alltoall, IN(0, 1, 2), OUT(3, 4, 5), 7)
WRAP_BOTH_FORMS(alltoallv, UNSIZED(0), UNSIZED(4), 9)
WRAP_BOTH_FORMS(alltoallw, UNSIZED(0), UNSIZED(4), 9)
WRAP_BOTH_FORMS(neighbor_allgather, IN(0, 1, 2), UNSIZED(3), 7)
WRAP_BOTH_FORMS(neighbor_allgatherv, IN(0, 1, 2), UNSIZED(3), 8)
WRAP_BOTH_FORMS(neighbor_alltoall, UNSIZED(0), UNSIZED(3), 7)
WRAP_BOTH_FORMS(neighbor_alltoallv, UNSIZED(0), UNSIZED(4), 9)
WRAP_BOTH_FORMS(neighbor_alltoallw, UNSIZED(0), UNSIZED(4), 9)
WRAP_COMMUNICATION(pack, IN(0, 1, 2), UNSIZED(3), NONE)
WRAP_COMMUNICATION(unpack, UNSIZED(0), OUT(3, 4, 5), NONE)

static void finish_request(int request) {
  pthread_mutex_lock(&lock);
  for (PendingRequest **link = &pending; *link;) {
    PendingRequest *entry = *link;
    if (entry->request != request) {
      link = &entry->next;
      continue;
    }
    *link = entry->next;
    cufrt_end_host_access(entry->buffer);
    free(entry);
  }
  pthread_mutex_unlock(&lock);
}

/* MPI changes the handle of each request that is complete, unless it is a persistent one. */
static void call_and_finish_requests(Call *pmpi_call, int count, const int *requests, PARAMETERS) {
  int *previous_requests = count > 0 && __atomic_load_n(&pending, __ATOMIC_RELAXED)
                               ? malloc(sizeof(int) * (size_t)count)
                               : NULL;
  if (previous_requests)
    memcpy(previous_requests, requests, sizeof(int) * (size_t)count);
  pmpi_call(ARGUMENTS);
  for (int i = 0; previous_requests && i < count; i++)
    if (requests[i] != previous_requests[i])
      finish_request(previous_requests[i]);
  free(previous_requests);
}

#define WRAP_COMPLETION(name, count, requests)                                                     \
  WEAK Call pmpi_##name##_;                                                                        \
  EXPORT void mpi_##name##_(PARAMETERS) {                                                          \
    call_and_finish_requests(pmpi_##name##_, count, requests, ARGUMENTS);                          \
  }

WRAP_COMPLETION(wait, 1, a0)
WRAP_COMPLETION(test, 1, a0)
WRAP_COMPLETION(waitall, *(int *)a0, a1)
WRAP_COMPLETION(waitany, *(int *)a0, a1)
WRAP_COMPLETION(waitsome, *(int *)a0, a1)
WRAP_COMPLETION(testall, *(int *)a0, a1)
WRAP_COMPLETION(testany, *(int *)a0, a1)
WRAP_COMPLETION(testsome, *(int *)a0, a1)
