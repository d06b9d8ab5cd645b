#include "checks/device_variables.h"

#include <search.h>

struct DeviceVariable {
  char *start, *end;
  MemoryLocation location;
  Variable *variable;
  struct DeviceVariable *next_device; /* the same variable's copy on another device */
  struct DeviceVariable *next;        /* in the list of all copies */
};
typedef struct DeviceVariable DeviceVariable;

static Lock lock = LOCK(LOCK_DEVICE_VARIABLES);
static DeviceVariable *all_copies;
static void *copies_by_range; /* those with a `start`, which a reset clears */

static int compare_ranges(const void *left, const void *right) {
  const DeviceVariable *a = left, *b = right;
  return a->end <= b->start ? -1 : b->end <= a->start;
}

static DeviceVariable *get_copy(Variable *variable, int device) {
  ASSERT_HELD(lock);
  DeviceVariable *copy = variable->device_copies;
  while (copy && copy->location.device != device)
    copy = copy->next_device;
  if (copy)
    return copy;
  copy = allocate_zeroed(sizeof *copy);
  *copy = (DeviceVariable){.location = {CUFRT_DEVICE, device},
                           .variable = variable,
                           .next_device = variable->device_copies,
                           .next = all_copies};
  return variable->device_copies = all_copies = copy;
}

static int query_device_address(const void *host, void **address) {
  PRESERVE_LAST_ERROR;
  return check_cuda_call(cuda.GetSymbolAddress(address, host),
                         "finding a module variable's device copy");
}

int get_variable_device_address(const void *host, void **address) {
  int error = device_start();
  if (error)
    return error;
  Variable *variable = symbols_find_variable(host);
  if (!variable)
    return query_device_address(host, address);
  int device = device_get_current();
  LOCKED(lock);
  DeviceVariable *copy = get_copy(variable, device);
  if (!copy->start) {
    if ((error = query_device_address(host, address)))
      return error;
    copy->start = *address;
    copy->end = copy->start + MAX(variable->bytes, 1);
    tsearch(copy, &copies_by_range, compare_ranges);
  }
  *address = copy->start;
  return 0;
}

Variable *find_variable_on_device(const void *address, MemoryLocation *location) {
  DeviceVariable key = {.start = (char *)address, .end = (char *)address + 1};
  LOCKED(lock);
  DeviceVariable **found = tfind(&key, &copies_by_range, compare_ranges);
  if (!found)
    return NULL;
  *location = (*found)->location;
  return (*found)->variable;
}

int sync_global_descriptor(void *host) {
  void *device_address;
  int error = get_variable_device_address(host, &device_address);
  if (error)
    return error;
  Variable *variable = symbols_find_variable(host);
  size_t bytes = descriptor_get_bytes(host);
  bool is_current = variable && LOAD(variable->synced_address) == device_address &&
                    !LOAD(variable->may_change_on_device) &&
                    !memcmp(&variable->synced, host, bytes);
  if (is_current || (error = device_copy(device_address, host, bytes)) || !variable)
    return error;
  memcpy(&variable->synced, host, bytes);
  STORE(variable->synced_address, device_address);
  return 0;
}

void invalidate_device_variables(int device) {
  LOCKED(lock);
  for (DeviceVariable *copy = all_copies; copy; copy = copy->next) {
    if (copy->location.device != device || !copy->start)
      continue;
    tdelete(copy, &copies_by_range, compare_ranges);
    copy->start = NULL;
    STORE(copy->variable->synced_address, NULL);
  }
}
