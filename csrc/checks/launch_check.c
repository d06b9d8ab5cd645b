#include "checks/launch_check.h"

#include "base/thread_stack.h"
#include "checks/device_variables.h"
#include "checks/locations.h"
#include "ledger/errors.h"
#include "ledger/ledger.h"
#include "mapping/sections.h"
#include "memory/allocations.h"
#include "memory/pool.h"
#include "memory/probe.h"

typedef struct {
  Launch *launch;
  const Field *fields;
  const char *names;
  const char *path[MAX_CHECKED_DEPTH + 1];
  int depth, object_count;
} Check;

static ErrorReport create_report(const Check *check, ErrorCause cause) {
  ErrorReport report = {.cause = cause, .site = check->launch->site};
  COPY_TEXT(report.kernel, check->launch->kernel);
  for (int i = 0; i <= check->depth; i++) {
    size_t used = strlen(report.subject);
    snprintf(report.subject + used, sizeof report.subject - used, "%s%s", i ? "%" : "",
             check->path[i]);
  }
  return report;
}

static bool is_freed(Check *check, const void *address) {
  if (LIKELY(ledger_look_up(address).state != CUFRT_FREED))
    return false;
  ErrorReport report = create_report(check, CAUSE_STALE_DATA);
  check_not_freed(address, &report);
  return check->launch->is_unsafe = true;
}

static void mark_received(const Check *check, const void *address) {
  Slot slot = slot_find(address);
  if (slot.page && !is_page_dropped(slot.page))
    slot_mark(slot, check->launch->marks, 0);
  else if (is_possibly_tracked(address))
    allocation_mark(address, check->launch->marks);
}

/* Returns true if the device can read the data at `address`, and then stores its memory space in
 * `*space`. */
static bool check_data(Check *check, const void *address, const Field *field, cufrt_space *space) {
  Launch *launch = check->launch;
  MemoryLocation location;
  bool is_live = allocation_locate(address, &location);
  if (is_section_base(address) || (!is_live && is_freed(check, address))) {
    launch->is_observable = true;
    return false;
  }
  if (!is_live)
    location = locate_memory(address);
  launch->is_observable |= location.space != CUFRT_DEVICE;
  if ((*space = location.space) != CUFRT_HOST) {
    if (launch->reachable_arrays && launch->reachable_array_count < MAX_REACHABLE_ARRAYS)
      launch->reachable_arrays[launch->reachable_array_count++] = address;
    return true;
  }
  if (!(field->flags & MAY_BE_UNUSED)) {
    ErrorReport report = create_report(check, CAUSE_HOST_DATA);
    report.alloc_site = (Site)ledger_look_up(address).site;
    error_raise(&report);
    launch->is_unsafe = true;
  }
  return false;
}

static void check_object(Check *check, const char *object, cufrt_space space, const Field *type);

static bool is_within_limits(const Check *check) {
  bool is_within = check->object_count < MAX_CHECKED_OBJECTS && check->depth < MAX_CHECKED_DEPTH;
  if (!is_within) {
    STORE(ledger->is_check_truncated, true);
    check->launch->is_observable = true;
  }
  return is_within;
}

static void check_descriptor_data(Check *check, const Descriptor *d, const Field *field) {
  size_t elements = descriptor_count_elements(d);
  cufrt_space space;
  if (d->base && elements && d->element_bytes && check_data(check, d->base, field, &space))
    for (size_t i = 0; field->children && i < elements && is_within_limits(check); i++)
      check_object(check, descriptor_get_element(d, 0, i), space, field);
}

static void check_objects(Check *check, const char *first, cufrt_space space, const Field *field) {
  for (int i = 0; field->children && i < field->count && is_within_limits(check); i++)
    check_object(check, first + (size_t)i * (size_t)field->stride, space, field);
}

static void check_object(Check *check, const char *object, cufrt_space space, const Field *type) {
  check->object_count++;
  check->depth++;
  for (int i = 0; i < type->children; i++) {
    const Field *component = &check->fields[type->first_child + i];
    check->path[check->depth] = check->names + component->name;
    DescriptorCopy copy;
    if (component->kind == FIELD_RECORD)
      check_objects(check, object + component->offset, space, component);
    else if (descriptor_read(&copy, object + component->offset, space))
      check_descriptor_data(check, &copy.descriptor, component);
  }
  check->depth--;
}

/* Returns false if `address` holds no readable descriptor. Otherwise stores the descriptor in
 * `*copy`. */
static bool check_descriptor(Check *check, const void *address, cufrt_space space,
                             const Field *field, DescriptorCopy *copy) {
  if (is_freed(check, address))
    return false;
  if (space == CUFRT_HOST) {
    ErrorReport report = create_report(check, CAUSE_HOST_DESCRIPTOR);
    report.alloc_site = (Site)ledger_look_up(address).site;
    error_raise(&report);
  }
  mark_received(check, address);
  if (!descriptor_read(copy, address, space))
    return false;
  check_descriptor_data(check, &copy->descriptor, field);
  return true;
}

TemporaryDescriptor *launch_add_temporary(Launch *launch, void **parameter, const Descriptor *value,
                                          Site site) {
  TemporaryDescriptor *temporary = &launch->temporaries[launch->temporary_count++];
  *temporary = (TemporaryDescriptor){
      pool_allocate(descriptor_get_capacity(value), CUFRT_MANAGED, site), NULL, site};
  if (!temporary->address)
    exit_with_fatal_error(site);
  memcpy(temporary->address, value, descriptor_get_bytes(value));
  *parameter = &temporary->address;
  return temporary;
}

static bool is_temporary_parameter(const Launch *launch, const void *parameter) {
  return (uintptr_t)parameter - (uintptr_t)launch->temporaries <
         launch->temporary_count * sizeof *launch->temporaries;
}

static void check_descriptor_parameter(Check *check, const Field *field, void **parameter) {
  Launch *launch = check->launch;
  void *address = *(void **)*parameter;
  cufrt_space space = locate_descriptor(address);
  bool may_change = field->flags & MAY_BE_CHANGED;
  DescriptorCopy copy;
  MemoryLocation location;
  Variable *variable = may_change ? find_variable_on_device(address, &location) : NULL;
  if (variable)
    STORE(variable->may_change_on_device, true);
  launch->is_observable = true;
  /* The host may read a descriptor at any time, so it must wait for a kernel that may change
   * one. */
  launch->is_blocking |= may_change;
  if (!check_descriptor(check, address, space, field, &copy) ||
      is_temporary_parameter(launch, *parameter))
    return;
  /* The program may reassociate a variable while the kernel is still queued. */
  bool needs_snapshot =
      copy.descriptor.attribute && !may_change && ledger_look_up(address).is_descriptor;
  if (space != CUFRT_HOST && !needs_snapshot)
    return;
  TemporaryDescriptor *temporary =
      launch_add_temporary(launch, parameter, &copy.descriptor, launch->site);
  temporary->changed_original = may_change ? address : NULL;
  mark_received(check, temporary->address);
}

/* Returns a host-readable form of the descriptor at `address`, or NULL if it is freed or
 * invalid. */
static const Descriptor *read_descriptor_value(Check *check, const Field *field,
                                               const void *address, DescriptorCopy *copy) {
  /* Usually the program has just built the descriptor on its stack. */
  if (is_in_callers_frames(address) || symbols_find_variable(address))
    return is_valid_descriptor(address) ? address : NULL;
  if (is_freed(check, address))
    return NULL;
  MemoryLocation location;
  const Variable *variable = find_variable_on_device(address, &location);
  if (variable && LOAD(variable->synced_address) == address &&
      !LOAD(variable->may_change_on_device))
    return &variable->synced.descriptor;
  cufrt_space space = locate_memory(address).space;
  bool is_in_data = space != CUFRT_HOST && !ledger_look_up(address).is_descriptor;
  /* A queued kernel may be about to associate this component or module variable. */
  if (is_in_data && field->flags & IS_VARIABLE && !(check->launch->marks & SLOT_CAPTURED)) {
    PRESERVE_LAST_ERROR;
    device_wait(check->launch->stream);
  }
  mark_received(check, address);
  return descriptor_read(copy, address, space) ? &copy->descriptor : NULL;
}

/* Points `*parameter` at the descriptor's bytes, or at zeros if it is absent. */
static void check_descriptor_by_value(Check *check, const Field *field, void **parameter) {
  const void *address = *(void **)*parameter;
  DescriptorCopy copy;
  const Descriptor *value = address ? read_descriptor_value(check, field, address, &copy) : NULL;
  size_t capacity = (size_t)field->value_bytes,
         bytes = value ? MIN(descriptor_get_bytes(value), capacity) : 0;
  char *destination = *parameter = check->launch->values;
  check->launch->values += capacity;
  if (bytes < capacity)
    memset(destination + bytes, 0, capacity - bytes);
  if (value) {
    memcpy(destination, value, bytes);
    check_descriptor_data(check, value, field);
  }
}

static void check_data_parameter(Check *check, const Field *field, const void *address) {
  cufrt_space space;
  mark_received(check, address);
  if (check_data(check, address, field, &space))
    check_objects(check, address, space, field);
}

static const char *find_first_difference(const Descriptor *a, const Descriptor *b) {
  if (a->base != b->base)
    return "base address";
  for (int i = 0; a->base && i < a->rank; i++) {
    Dimension left = a->dimensions[i], right = b->dimensions[i];
    if (memcmp(&left, &right, sizeof left))
      return left.extent != right.extent ? "extent"
             : left.lower != right.lower ? "lower bound"
                                         : "stride";
  }
  return NULL;
}

static void check_variable(Check *check, const VariableUse *use) {
  Variable *variable = use->variable;
  const Descriptor *host = variable->host;
  void *device_address = variable->address_slot ? *variable->address_slot : NULL;
  bool is_descriptor = !use->field->count;
  /* Reading a descriptor's device copy is expensive, so read it only if `synced` differs from the
   * host's. */
  if (!device_address &&
      (!is_descriptor || find_first_difference(host, &variable->synced.descriptor)) &&
      get_variable_device_address(host, &device_address))
    return;
  if (!is_descriptor) {
    cufrt_space space;
    if (check_data(check, device_address, use->field, &space))
      check_objects(check, device_address, space, use->field);
    return;
  }
  const char *difference;
  if (device_address)
    STORE(variable->synced_address, NULL);
  if (device_address && descriptor_read(&variable->synced, device_address, CUFRT_DEVICE) &&
      (difference = find_first_difference(host, &variable->synced.descriptor))) {
    ErrorReport report = create_report(check, CAUSE_COPIES_DIFFER);
    COPY_TEXT(report.text, difference);
    error_raise(&report);
    /* Repair the device copy, so that the run can continue and report its other errors. */
    check->launch->is_unsafe |= device_copy(device_address, host, descriptor_get_bytes(host)) != 0;
  }
  check_descriptor_data(check, host, use->field);
}

void launch_check(Launch *launch, const Procedure *kernel, void **params) {
  Check check = {.launch = launch, .fields = kernel->fields, .names = kernel->names};
  for (int i = 0; i < kernel->root->count; i++) {
    const Field *field = kernel->parameters[i];
    if (!field || (!field->value_bytes && !*(void **)params[i]))
      continue;
    check.path[0] = kernel->names + field->name;
    if (field->kind == FIELD_DATA)
      check_data_parameter(&check, field, *(void **)params[i]);
    else if (field->value_bytes)
      check_descriptor_by_value(&check, field, &params[i]);
    else
      check_descriptor_parameter(&check, field, &params[i]);
  }
  for (size_t i = 0; i < kernel->use_count; i++) {
    const VariableUse *use = &kernel->uses[i];
    check.fields = use->fields;
    check.names = use->names;
    check.path[0] = use->names + use->field->name;
    check_variable(&check, use);
  }
}

bool launch_check_argument(Launch *launch, const void *address, bool is_descriptor,
                           const char *name) {
  Check check = {.launch = launch, .path = {name}};
  DescriptorCopy copy;
  cufrt_space space;
  if (!is_descriptor)
    return check_data(&check, address, &(Field){0}, &space);
  space = device_query_space(address);
  check_descriptor(&check, address, space, &(Field){0}, &copy);
  return !launch->is_unsafe && space != CUFRT_HOST;
}
