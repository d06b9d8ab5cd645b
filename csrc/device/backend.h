/* What the core needs of a device: the CUDA table, and a few things that CUDA has no call for. */
#pragma once
#include "base/core.h"
#include "device/cuda_table.h"

/* The site, kernel and arrays that a device names in the errors of a launch. */
typedef struct {
  Site site;
  const char *kernel;
  const void *const *arrays; /* that the kernel can reach */
  size_t array_count;
  bool is_loop;
  bool was_given_freed_data; /* which has been reported */
} LaunchDescription;

typedef struct {
  const char *name;

  /* True if a launch on host or freed memory is harmless, and the device reports its own crashes.
   */
  bool is_simulated;

  /* Fills the table, without starting CUDA: constructors must register their kernels first. */
  int (*bind)(CudaTable *table);
  int (*start)(CudaTable *table);

  /* What cuda.RegisterFatBinary() takes for the built-in kernels. */
  void *(*get_array_kernel_image)(void);

  /* The record stays that of the allocation at `address` until CUDA is told to free it. */
  void (*describe_allocation)(const void *address, const AllocationRecord *record);

  /* The allocation at `address` comes out of the cache for a new owner, who uses `bytes` of it. */
  void (*reuse_allocation)(const void *address, size_t bytes);

  /* Applies to this thread's next launch. */
  void (*describe_launch)(const LaunchDescription *description);

  /* Raises an error if the bytes just outside the allocation at `address` were written. */
  void (*check_guards)(const void *address, Site site);

  /* The allocation at `address` is about to be freed. */
  void (*clear_uses)(const void *address);

  /* Call before MPI uses this range. Returns true if the range was protected. The caller must then
   * call revoke_host_access(start). */
  bool (*grant_host_access)(const void *start, size_t bytes, bool is_written, const char *call);
  void (*revoke_host_access)(const void *start);

  /* Call when a query finds work not ready. Runs some of it, so that a polling loop terminates. */
  void (*make_progress)(void);

  /* Returns true if the calling thread is running a kernel's code, which may call flang's runtime.
   */
  bool (*is_in_kernel)(void);
} Backend;

/* Set while the core reads memory for its own checks, which does not count as the program's access.
 */
extern THREAD_LOCAL bool is_internal_read;

extern const Backend cudart_backend, sim_backend;
