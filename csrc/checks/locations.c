#include "checks/locations.h"

#include "base/thread_stack.h"
#include "checks/device_variables.h"
#include "memory/allocations.h"
#include "memory/slabs.h"

MemoryLocation locate_memory(const void *address) {
  MemoryLocation location;
  if (allocation_locate(address, &location))
    return location;
  Slot slot = slot_find(address);
  if (slot.page && !is_page_dropped(slot.page))
    return (MemoryLocation){slot.page->space, slot.page->device};
  return find_variable_on_device(address, &location) ? location : device_locate(address);
}

cufrt_space locate_descriptor(const void *descriptor) {
  return is_in_callers_frames(descriptor) || symbols_find_variable(descriptor)
             ? CUFRT_HOST
             : locate_memory(descriptor).space;
}
