#include "api/arrays/operation.h"

#include "api/arrays/layout.h"
#include "checks/locations.h"
#include "device/wait_elision.h"
#include "interface/program.h"
#include "memory/allocations.h"

int begin_operation(Operation *operation) {
  *operation = (Operation){.device = device_get_current()};
  return device_wait_for_default_stream();
}

int wait_for_commands(Operation *operation) {
  if (operation->is_idle)
    return 0;
  operation->is_idle = true;
  return device_wait(CU_STREAM_LEGACY);
}

int finish_commands(Operation *operation) {
  if (operation->is_idle || (!operation->is_observable && try_elide_wait()))
    return 0;
  /* The operation's last command waits for all blocking streams, so this wait covers them. */
  clear_observable_work();
  return wait_for_commands(operation);
}

Operand make_operand(const Operation *operation, const Descriptor *descriptor) {
  MemoryLocation location = locate_memory(descriptor->base);
  int processor = location.space == CUFRT_DEVICE    ? location.device
                  : location.space == CUFRT_MANAGED ? operation->device
                                                    : HOST_PROCESSOR;
  return (Operand){descriptor, location.space, processor};
}

/* Makes `device` current if it is another than the operation's, whose commands come first. */
static int enter_device(Operation *operation, int device) {
  if (device == operation->device)
    return 0;
  int error = wait_for_commands(operation);
  return error ? error : check_cuda_call(device_select(device), "cudaSetDevice");
}

/* Undoes enter_device() once the other device's commands are complete. */
static int leave_device(Operation *operation, int device, int error) {
  if (device == operation->device)
    return error;
  error = error ? error : device_wait(CU_STREAM_LEGACY);
  device_select(operation->device);
  return error;
}

int allocate_temporary(Operation *operation, Temporary *temporary, int processor,
                       const Descriptor *shape, const Descriptor *element) {
  describe_contiguous(&temporary->copy, NULL, shape, element);
  CudaAllocation *allocation = &temporary->allocation;
  *allocation =
      (CudaAllocation){NULL, descriptor_count_elements(shape) * element->element_bytes,
                       processor == HOST_PROCESSOR ? CUFRT_HOST : CUFRT_DEVICE, processor};
  int error;
  if (processor == HOST_PROCESSOR)
    error = device_allocate(&allocation->address, allocation->capacity, CUFRT_HOST);
  else if (!(error = enter_device(operation, processor)))
    error = leave_device(operation, processor, allocation_create_untracked(allocation));
  temporary->copy.descriptor.base = allocation->address;
  return error;
}

Operand get_temporary_operand(const Temporary *temporary) {
  return (Operand){&temporary->copy.descriptor, temporary->allocation.space,
                   temporary->allocation.device};
}

int free_temporary(Operation *operation, Temporary *temporary, int error) {
  CudaAllocation allocation = temporary->allocation;
  if (!allocation.address)
    return error;
  temporary->allocation.address = NULL;
  /* After a failure, the wait must not replace the text of cufrt_error(). */
  if (error)
    cuda.StreamSynchronize(CU_STREAM_LEGACY);
  else
    error = finish_commands(operation);
  int free_error = allocation.space == CUFRT_HOST ? device_free(allocation.address, CUFRT_HOST)
                                                  : allocation_free_untracked(allocation);
  return error ? error : free_error;
}

void cufrt_free_temporary(Temporary *temporary, const char *file, int line) {
  ENTER_SITE(file, line);
  PRESERVE_LAST_ERROR;
  /* The assignment that read it has finished its commands, unless an audit skipped it. */
  if (free_temporary(&(Operation){.is_idle = !auditing}, temporary, 0))
    exit_with_fatal_error(site_get_current());
}

int run_array_kernel(Operation *operation, int processor, const ArrayLaunch *launch) {
  if (processor == HOST_PROCESSOR) {
    int error = wait_for_commands(operation);
    if (!error)
      array_kernels[launch->kernel].host_function(launch->arguments);
    return error;
  }
  int error = enter_device(operation, processor);
  if (error)
    return error;
  operation->is_idle = false;
  return leave_device(operation, processor, launch_array_kernel(launch));
}
