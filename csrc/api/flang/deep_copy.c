/* flang's runtime copies the data of a component with memmove, into memory from malloc. This file
 * gives it a copy function that works in any memory space, and then moves the data to the memory
 * space of the original. */
#include "api/flang/deep_copy.h"

#include "api/flang/flang_runtime.h"
#include "api/flang/type_info.h"
#include "interface/program.h"
#include "memory/allocations.h"
#include "memory/probe.h"

#include <search.h>

/* flang's AssignFlags. */
enum {
  MAY_REALLOCATE = 1,
  FINALIZES = 2,
  COMPONENTS_MAY_DEFINE = 8,
  KEEPS_LENGTH = 16,
  IS_POLYMORPHIC = 32,
  FROM_SOURCE = -1
};

/* Host memory that was filled from a CUDA allocation. */
typedef struct {
  void *host;
  uint8_t space, kind;
} HostCopy;

static THREAD_LOCAL void *host_copies;

static int compare_addresses(const void *left, const void *right) {
  const HostCopy *a = left, *b = right;
  return (a->host > b->host) - (a->host < b->host);
}

static void *move_bytes(void *to, const void *from, size_t bytes) {
  AllocationRecord source, target;
  bool from_cuda = allocation_find(from, &source), to_cuda = allocation_find(to, &target);
  if (from_cuda && !to_cuda && source.address == (uintptr_t)from) {
    HostCopy *host_copy = allocate_zeroed(sizeof *host_copy);
    *host_copy = (HostCopy){to, source.space, source.kind};
    if (*(HostCopy **)tsearch(host_copy, &host_copies, compare_addresses) != host_copy)
      free(host_copy);
  }
  if ((from_cuda && source.space == CUFRT_DEVICE) || (to_cuda && target.space == CUFRT_DEVICE)) {
    cufrt_transfer_bytes(to, (void *)from, bytes, NULL, 0);
    return to;
  }
  return memmove(to, from, bytes);
}

static void move_to_cuda(Descriptor *component, const HostCopy *host_copy) {
  size_t bytes = descriptor_count_elements(component) * component->element_bytes;
  void *data;
  if (allocation_create(&data, bytes, host_copy->space, host_copy->kind, site_get_current()) ||
      device_copy(data, component->base, bytes))
    exit_with_fatal_error(site_get_current());
  free(component->base);
  component->base = data;
  /* The allocators have the numbers of their spaces. */
  descriptor_set_allocator(component, host_copy->kind == ALLOCATION_COMPONENT ? ALLOCATOR_COMPONENT
                                                                              : host_copy->space);
}

static size_t count_component_elements(const Component *component) {
  const TypeValue *bounds = (const TypeValue *)component->bounds.descriptor.base;
  size_t count = 1;
  for (int i = 0; i < component->rank; i++)
    count *= (size_t)MAX(bounds[2 * i + 1].value - bounds[2 * i].value + 1, 0);
  return count;
}

typedef struct {
  char *address;
  const DerivedType *type;
} Object;

/* A worklist instead of recursion, since objects may form a chain of any length. */
typedef struct {
  Object *objects;
  Descriptor **host_components;
  size_t object_count, host_component_count;
} Traversal;

static void add_elements(Traversal *traversal, const Descriptor *d) {
  const DerivedType *type = get_derived_type(d);
  if (!type || !d->base || device_query_space(d->base) == CUFRT_DEVICE)
    return;
  for (size_t i = 0; i < descriptor_count_elements(d); i++)
    APPEND(traversal->objects, traversal->object_count,
           (Object){descriptor_get_element(d, 0, i), type});
}

static void visit_object(Traversal *traversal, Object object) {
  const Descriptor *components = &object.type->components.descriptor;
  for (size_t i = 0; components->base && i < descriptor_count_elements(components); i++) {
    const Component *component = (const Component *)descriptor_get_element(components, 0, i);
    const DerivedType *type = (const DerivedType *)component->derived.descriptor.base;
    char *component_address = object.address + component->offset;
    if (component->genre == COMPONENT_ALLOCATABLE ||
        component->genre == COMPONENT_DEVICE_ALLOCATABLE) {
      Descriptor *d = (Descriptor *)component_address;
      add_elements(traversal, d);
      if (tfind(&(HostCopy){.host = d->base}, &host_copies, compare_addresses))
        APPEND(traversal->host_components, traversal->host_component_count, d);
    } else if (component->genre == COMPONENT_DATA && type) {
      for (size_t n = 0; n < count_component_elements(component); n++)
        APPEND(traversal->objects, traversal->object_count,
               (Object){component_address + n * type->bytes, type});
    }
  }
}

static void move_host_copies_to_cuda(const Descriptor *to) {
  Traversal traversal = {0};
  add_elements(&traversal, to);
  for (size_t i = 0; i < traversal.object_count; i++)
    visit_object(&traversal, traversal.objects[i]);
  /* Inner components first, while their parent objects still have their recorded addresses. */
  while (traversal.host_component_count) {
    Descriptor *component = traversal.host_components[--traversal.host_component_count];
    move_to_cuda(component, *(HostCopy **)tfind(&(HostCopy){.host = component->base}, &host_copies,
                                                compare_addresses));
  }
  free(traversal.objects);
  free(traversal.host_components);
}

static void call_flang_assign(Descriptor *to, const Descriptor *from, int flags,
                              Terminator *terminator, MoveFunction *move_function) {
  if (flags == FROM_SOURCE)
    get_flang_runtime()->assign_from_source(to, from, terminator, move_function);
  else
    get_flang_runtime()->assign_with(to, from, terminator, flags, move_function);
}

static void assign_object(Descriptor *to, const Descriptor *from, int flags, CUF_LOC) {
  Terminator terminator = {file, line};
  bool may_involve_cuda =
      descriptor_get_allocator(to) || (get_derived_type(from) && is_device_started());
  /* A simulated kernel can access all memory, and holds a lock that ranks after the allocations'.
   */
  if (LIKELY(!may_involve_cuda) || (is_device_started() && backend->is_in_kernel())) {
    call_flang_assign(to, from, flags, &terminator, memmove);
    return;
  }
  ENTER_SITE(file, line);
  /* A defined assignment or a final procedure may make a nested assignment. */
  void *outer_host_copies = host_copies;
  host_copies = NULL;
  call_flang_assign(to, from, flags, &terminator, move_bytes);
  if (host_copies)
    move_host_copies_to_cuda(to);
  tdestroy(host_copies, free);
  host_copies = outer_host_copies;
}

void deep_copy(Descriptor *to, const Descriptor *from) {
  assign_object(to, from, FROM_SOURCE, NULL, 0);
}

/* Programs are linked with --wrap for these. */
EXPORT void __wrap__FortranAAssign(Descriptor *to, const Descriptor *from, CUF_LOC) {
  assign_object(to, from, MAY_REALLOCATE | FINALIZES | COMPONENTS_MAY_DEFINE, file, line);
}

EXPORT void __wrap__FortranAAssignPolymorphic(Descriptor *to, const Descriptor *from, CUF_LOC) {
  assign_object(to, from, MAY_REALLOCATE | FINALIZES | COMPONENTS_MAY_DEFINE | IS_POLYMORPHIC, file,
                line);
}

EXPORT void __wrap__FortranAAssignExplicitLengthCharacter(Descriptor *to, const Descriptor *from,
                                                          CUF_LOC) {
  assign_object(to, from, MAY_REALLOCATE | FINALIZES | COMPONENTS_MAY_DEFINE | KEEPS_LENGTH, file,
                line);
}

EXPORT void __wrap__FortranAAssignTemporary(Descriptor *to, const Descriptor *from, CUF_LOC) {
  if (to->base && get_derived_type(to))
    get_flang_runtime()->initialize(to, file, line);
  assign_object(to, from, MAY_REALLOCATE | IS_POLYMORPHIC, file, line);
}

EXPORT int __wrap__FortranAAllocatableAllocateSource(Descriptor *d, const Descriptor *source,
                                                     CUF_STAT) {
  int stat =
      get_flang_runtime()->allocatable_allocate(d, NULL, has_stat, errmsg, file, line, memcpy);
  if (!stat)
    assign_object(d, source, FROM_SOURCE, file, line);
  return stat;
}

EXPORT int __wrap__FortranAPointerAllocateSource(Descriptor *d, const Descriptor *source,
                                                 CUF_STAT) {
  int stat = get_flang_runtime()->pointer_allocate(d, has_stat, errmsg, file, line, memcpy);
  if (!stat)
    assign_object(d, source, FROM_SOURCE, file, line);
  return stat;
}
