/* Translates variables for the code within a compute or HOST_DATA construct.
 *
 * An allocatable or a POINTER is passed as `pointer`, and any other variable as `value`. Each entry
 * point returns the data's new address or, if `storage` is not NULL, builds a descriptor there and
 * returns that. For an absent variable it returns NULL. */
#include "api/openacc/attachments.h"
#include "api/openacc/data.h"
#include "device/device.h"
#include "mapping/sections.h"

static void *rebase_data(const Descriptor *data, char *base, Descriptor *storage) {
  if (!storage)
    return base;
  memcpy(storage, data, descriptor_get_bytes(data));
  storage->base = base;
  return storage;
}

/* Returns the mapping of `variable`. If several sections are present, `explicit_clause` may select
 * one. */
static const Mapping *find_variable_mapping(ByteRange variable, const Clause *explicit_clause) {
  if (explicit_clause && explicit_clause->has_reference)
    return find_acc_mapping(explicit_clause->range);
  const Mapping *first = mapping_find_overlapping(TABLE_OPENACC, variable.low, 1);
  return first ? first : find_acc_mapping(variable);
}

/* `fallback` is the result for data that is not present. If it is NULL, such data stops the
 * program. */
static char *translate_base(const Descriptor *data, const char *name, char *fallback) {
  ByteRange variable = descriptor_get_span(data);
  if (!data->base || is_on_device(data->base))
    return data->base;
  if (!get_range_bytes(variable))
    return NO_DEVICE_COPY;
  const Mapping *mapping = find_variable_mapping(variable, clause_find_explicit(variable));
  if (!mapping && !fallback)
    mapping_raise_not_present(innermost_directive->site, name, variable.low,
                              get_range_bytes(variable), NULL);
  return mapping ? get_device_base(mapping, data) : fallback;
}

/* Reads the component `pointer` from the device copy of its parent, whether it is attached or
 * not. */
static void *read_device_component(const Descriptor *pointer, Descriptor *storage) {
  const Mapping *parent = mapping_find_overlapping(TABLE_OPENACC, pointer, 1);
  if (device_copy(storage, mapping_translate(parent, pointer), descriptor_get_bytes(pointer)))
    exit_with_fatal_error(innermost_directive->site);
  return is_valid_descriptor(storage) ? storage : rebase_data(pointer, NULL, storage);
}

EXPORT void *cufrt_acc_translate_for_region(const Descriptor *value, const Descriptor *pointer,
                                            int32_t flags, const char *name, Descriptor *storage) {
  const Descriptor *data = pointer ? pointer : value;
  if (!data)
    return NULL;
  LOCKED(openacc_lock);
  if (flags & CLAUSE_IS_COMPONENT && is_pointer_present(pointer))
    return read_device_component(pointer, storage);
  /* A clause that holds no reference is NO_CREATE, DEVICEPTR, or names an empty section. */
  const Clause *explicit_clause = clause_find_explicit(descriptor_get_span(data));
  if (explicit_clause && explicit_clause->flags & CLAUSE_IS_DEVICE_POINTER)
    return rebase_data(data, data->base, storage);
  return rebase_data(data, translate_base(data, name, explicit_clause ? NO_DEVICE_COPY : NULL),
                     storage);
}

EXPORT void *cufrt_acc_use_device(const Descriptor *value, const Descriptor *pointer, int32_t flags,
                                  const char *name, Descriptor *storage, int32_t is_enabled) {
  const Descriptor *data = pointer ? pointer : value;
  if (!data)
    return NULL;
  LOCKED(openacc_lock);
  char *fallback = flags & CLAUSE_MAY_BE_ABSENT ? data->base : NULL;
  return rebase_data(data, is_enabled ? translate_base(data, name, fallback) : data->base, storage);
}

static DescriptorCopy make_packed_descriptor(const Descriptor *data) {
  DescriptorCopy packed;
  Descriptor *d = memcpy(&packed, data, descriptor_get_bytes(data));
  int64_t stride = (int64_t)d->element_bytes;
  for (int i = 0; i < d->rank; stride *= d->dimensions[i++].extent)
    d->dimensions[i].stride = stride;
  return packed;
}

static void copy_initial_value(Descriptor *private_copy, const Descriptor *data, bool on_device) {
  DescriptorCopy to = make_packed_descriptor(private_copy),
                 from = clause_create(data, NULL, 0, "").section;
  to.descriptor.extra = 0;
  if (on_device)
    copy_elements(&to.descriptor, &from.descriptor, TO_DEVICE, innermost_directive->site);
  for (size_t i = 0; !on_device && i < descriptor_count_elements(data); i++)
    memcpy(private_copy->base + i * data->element_bytes, descriptor_get_element(data, 0, i),
           data->element_bytes);
}

/* Creates a private copy, which lasts as long as the construct. A region has one thread, so one
 * copy is enough. */
EXPORT void *cufrt_acc_create_private(const Descriptor *value, const Descriptor *pointer,
                                      int32_t flags, const char *name, Descriptor *storage,
                                      int32_t on_device) {
  const Descriptor *data = pointer ? pointer : value;
  if (!data || !data->base)
    return data ? rebase_data(data, NULL, storage) : NULL;
  if (data->rank && data->dimensions[data->rank - 1].extent < 0) {
    fail(ERROR_SETUP, "`%s` has an assumed size, so it cannot be private", name);
    exit_with_fatal_error(innermost_directive->site);
  }
  DescriptorCopy packed = make_packed_descriptor(data);
  Descriptor *private_copy = &packed.descriptor;
  size_t bytes = MAX(descriptor_count_elements(data) * data->element_bytes, 1);
  private_copy->base =
      on_device ? copy_allocate(bytes, innermost_directive->site) : allocate_zeroed(bytes);
  APPEND(innermost_directive->private_copies, innermost_directive->private_count,
         private_copy->base);
  if (flags & CLAUSE_COPIES_IN)
    copy_initial_value(private_copy, data, on_device);
  return rebase_data(private_copy, private_copy->base, storage);
}
