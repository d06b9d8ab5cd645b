/* Checks the arguments and module variables of a kernel before its launch. */
#pragma once
#include "checks/symbols.h"
#include "device/device.h"

enum { MAX_REACHABLE_ARRAYS = 256 };

/* A temporary copy in the pool that a kernel receives instead of the program's descriptor. */
typedef struct {
  void *address;
  void *changed_original; /* receives the copy's value after the launch; or NULL */
  Site site;
} TemporaryDescriptor;

typedef struct {
  Site site;
  const char *kernel;
  uint16_t marks;     /* SLOT_ flags to set on each descriptor passed */
  bool is_unsafe;     /* on a GPU the kernel would crash, or corrupt memory */
  bool is_blocking;   /* the host must wait for the kernel to finish */
  bool is_observable; /* as record_observable_work() defines that */
  int device;
  /* The arrays that the kernel can reach. The simulated device checks their guard zones
   * afterwards. */
  const void **reachable_arrays;
  size_t reachable_array_count;
  TemporaryDescriptor *temporaries; /* capacity: one for each parameter */
  size_t temporary_count;
  char *values; /* storage for the descriptors that are passed by value */
  CuStream stream;
} Launch;

/* Points `*parameter` at a managed copy of `value`, which is freed after the launch. */
TemporaryDescriptor *launch_add_temporary(Launch *launch, void **parameter, const Descriptor *value,
                                          Site site);

/* Raises an error for each invalid argument or variable. May point entries of `params` at temporary
 * copies. */
void launch_check(Launch *launch, const Procedure *kernel, void **params);

/* Checks one argument of a kernel that has no table, as launch_check() does. Returns true if it is
 * valid. */
bool launch_check_argument(Launch *launch, const void *address, bool is_descriptor,
                           const char *name);
