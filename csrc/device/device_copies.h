/* The device memory of LLVM's offload runtime without a GPU: allocations on the host's heap. The
 * simulated device treats them as device memory, so that a kernel may be passed their addresses. */
#pragma once
#include "base/core.h"

typedef struct {
  char *start;
  size_t bytes;
  char *host;    /* the original data, or NULL */
  size_t offset; /* of the data, after the runtime's padding */
  int table;     /* the table of its mapping; 0 until it is known to have one */
} DeviceCopy;

/* Inserts `*copy`, or replaces the record that contains `copy->start`. */
void device_copy_insert(const DeviceCopy *copy);
void device_copy_remove(const void *start);

/* Copies the record of the allocation that contains `address`. */
bool device_copy_find(const void *address, DeviceCopy *copy);
