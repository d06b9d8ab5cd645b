/* The entry points for an assignment between host and device. */
#include "api/arrays/layout.h"
#include "api/flang/flang_runtime.h"
#include "api/flang/transfer.h"
#include "checks/copy_check.h"
#include "checks/locations.h"
#include "checks/symbols.h"
#include "memory/probe.h"

enum { HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, MODE_COUNT };

static bool needs_reallocation(const Descriptor *to, const Descriptor *from) {
  return to->attribute == ATTRIBUTE_ALLOCATABLE && to->rank == from->rank && from->base &&
         !(to->base && have_same_shape(to, from));
}

static void reallocate_and_assign(Descriptor *to, const Descriptor *from, CUF_LOC) {
  /* In `a = a(2:)` the right side is a part of the old left side, which must outlive the copy. */
  DescriptorCopy previous;
  memcpy(&previous, to, descriptor_get_bytes(to));
  bool is_source = to->base && may_overlap(to, from);
  if (to->base && !is_source)
    get_flang_runtime()->allocatable_deallocate(to, false, NULL, file, line);
  to->base = NULL;
  memcpy(to->dimensions, from->dimensions, to->rank * sizeof(Dimension));
  CUF(AllocatableAllocate)(to, NULL, NULL, false, NULL, file, line, false);
  transfer_or_die(to, from);
  if (is_source)
    get_flang_runtime()->allocatable_deallocate(&previous.descriptor, false, NULL, file, line);
}

static void require_mode(unsigned mode) {
  device_require();
  if (mode >= MODE_COUNT) {
    fail(ERROR_SETUP,
         "unknown CUDA Fortran transfer mode %u: expected 0 (host to device), 1 (device to host) "
         "or 2 (device to device)",
         mode);
    exit_with_fatal_error(site_get_current());
  }
}

/* Returns `d`, or a host copy of it in `*copy`. flang can pass the device copy of a module
 * variable's descriptor, which the host cannot read. */
static Descriptor *get_readable_descriptor(Descriptor *d, DescriptorCopy *copy) {
  return locate_descriptor(d) == CUFRT_DEVICE && descriptor_read(copy, d, CUFRT_DEVICE)
             ? &copy->descriptor
             : d;
}

static void assign_descriptors(Descriptor *to, Descriptor *from, unsigned mode, bool may_reallocate,
                               CUF_LOC) {
  ENTER_SITE(file, line);
  require_mode(mode);
  DescriptorCopy to_copy, from_copy;
  check_host_use(to);
  check_host_use(from);
  to = get_readable_descriptor(to, &to_copy);
  from = get_readable_descriptor(from, &from_copy);
  /* Freed data is still in quarantine, so an audit can continue with it. */
  check_host_use(to->base);
  check_host_use(from->base);
  if (may_reallocate && to != &to_copy.descriptor && needs_reallocation(to, from))
    reallocate_and_assign(to, from, file, line);
  else
    transfer_or_die(to, from);
}

void CUF(DataTransferDescDesc)(void *to, void *from, unsigned mode, CUF_LOC) {
  assign_descriptors(to, from, mode, true, file, line);
}
void CUF(DataTransferDescDescNoRealloc)(void *to, void *from, unsigned mode, CUF_LOC) {
  assign_descriptors(to, from, mode, false, file, line);
}
void CUF(DataTransferCstDesc)(void *to, void *from, unsigned mode, CUF_LOC) {
  assign_descriptors(to, from, mode, false, file, line);
}

void CUF(DataTransferGlobalDescDesc)(void *to, void *from, unsigned mode, CUF_LOC) {
  assign_descriptors(to, from, mode, true, file, line);
  if (mode != DEVICE_TO_HOST)
    CUF(SyncGlobalDescriptor)(to, file, line);
}

void CUF(DataTransferPtrPtr)(void *to, void *from, size_t bytes, unsigned mode, CUF_LOC) {
  ENTER_SITE(file, line);
  require_mode(mode);
  check_host_use(to);
  check_host_use(from);
  if (check_bytes_fit(to, bytes) || check_bytes_fit(from, bytes))
    return;
  const Descriptor byte = {.element_bytes = 1};
  DescriptorCopy destination = descriptor_make_vector(to, bytes, &byte);
  DescriptorCopy source = descriptor_make_vector(from, bytes, &byte);
  transfer_or_die(&destination.descriptor, &source.descriptor);
}

void CUF(DataTransferPtrDesc)(void *to, void *from, size_t bytes, unsigned mode, CUF_LOC) {
  const Descriptor *source = from;
  DescriptorCopy packed = descriptor_make_vector(to, bytes / MAX(source->element_bytes, 1), source);
  assign_descriptors(&packed.descriptor, from, mode, false, file, line);
}

void cufrt_transfer(Descriptor *to, Descriptor *from, CUF_LOC) {
  assign_descriptors(to, from, DEVICE_TO_DEVICE, false, file, line);
}

void cufrt_transfer_to_variable(Descriptor *to, Descriptor *from, CUF_LOC) {
  assign_descriptors(to, from, DEVICE_TO_DEVICE, true, file, line);
  if (symbols_find_variable(to))
    CUF(SyncGlobalDescriptor)(to, file, line);
}

void cufrt_transfer_bytes(void *to, void *from, size_t bytes, CUF_LOC) {
  CUF(DataTransferPtrPtr)(to, from, bytes, DEVICE_TO_DEVICE, file, line);
}

/* flang assigns default values with host stores, so this initializes one object on the host and
 * broadcasts it. */
void cufrt_initialize(const Descriptor *objects, CUF_LOC) {
  ENTER_SITE(file, line);
  DescriptorCopy prototype = {.descriptor = *objects};
  prototype.descriptor.rank = 0;
  prototype.descriptor.base = allocate_zeroed(objects->element_bytes);
  memcpy(prototype.descriptor.dimensions, objects->dimensions + objects->rank, sizeof(void *));
  get_flang_runtime()->initialize(&prototype.descriptor, file, line);
  transfer_or_die(objects, &prototype.descriptor);
  free(prototype.descriptor.base);
}
