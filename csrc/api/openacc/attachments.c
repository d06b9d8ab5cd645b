#include "api/openacc/attachments.h"

#include "api/openacc/data.h"
#include "mapping/sections.h"

#include <search.h>

typedef struct {
  ByteRange pointer; /* the host's descriptor */
  char *target;      /* the base address in the device's descriptor */
  unsigned count;
} Attachment;

static int compare_pointers(const void *left, const void *right) {
  ByteRange a = ((const Attachment *)left)->pointer, b = ((const Attachment *)right)->pointer;
  return (a.low >= b.high) - (b.low >= a.high);
}

static ByteRange get_descriptor_range(const Descriptor *pointer) {
  return (ByteRange){(char *)pointer, (char *)pointer + descriptor_get_bytes(pointer)};
}

static Attachment *find_attachment(const Mapping *mapping, ByteRange range) {
  Attachment **found =
      tfind(&(Attachment){.pointer = range}, &mapping->attachments, compare_pointers);
  return found ? *found : NULL;
}

/* Does not dereference `pointer`: the descriptor's storage may have ended since the construct
 * began. */
static Mapping *find_parent_mapping(const Descriptor *pointer) {
  return pointer ? mapping_find_overlapping(TABLE_OPENACC, pointer, 1) : NULL;
}

bool is_pointer_present(const Descriptor *pointer) { return find_parent_mapping(pointer); }

char *get_device_base(const Mapping *mapping, const Descriptor *array) {
  ByteRange whole = descriptor_get_span(array);
  /* With a plain address, the launch check would inspect derived-type objects that are not
   * mapped. */
  bool is_plain = array->type == TYPE_DERIVED
                      ? is_range_in_mapping(mapping, whole.low, get_range_bytes(whole))
                      : is_range_in_mapping(mapping, array->base, 1);
  return is_plain ? mapping_translate(mapping, array->base)
                  : section_translate_base(mapping, array->base);
}

/* Returns the base address to attach, or NULL if the data is not present. Data that needs no copy
 * is its own target. */
static char *get_attachment_target(const Clause *clause) {
  const Mapping *data = find_acc_mapping(clause->range);
  char *base = clause->pointer->base;
  if (data)
    return get_device_base(data, clause->pointer);
  if (!base || get_range_bytes(clause->range))
    return NULL;
  return is_on_device(base) ? base : NO_DEVICE_COPY;
}

bool attach_pointer(const Clause *clause, Site site) {
  Mapping *parent = find_parent_mapping(clause->pointer);
  char *target = parent ? get_attachment_target(clause) : NULL;
  if (!target)
    return false;
  ByteRange pointer = get_descriptor_range(clause->pointer);
  Attachment *attachment = find_attachment(parent, pointer);
  if (!attachment) {
    attachment = allocate_zeroed(sizeof *attachment);
    attachment->pointer = pointer;
    tsearch(attachment, &parent->attachments, compare_pointers);
  }
  attachment->count = attachment->target == target ? attachment->count + 1 : 1;
  attachment->target = target;
  /* Even if the target is the same, the bounds may be new. */
  DescriptorCopy value;
  memcpy(&value, clause->pointer, get_range_bytes(pointer));
  value.descriptor.base = target;
  copy_bytes(mapping_translate(parent, pointer.low), &value, get_range_bytes(pointer), TO_DEVICE,
             site);
  return true;
}

void detach_pointer(const Clause *clause, Site site) {
  Mapping *parent = find_parent_mapping(clause->pointer);
  char *start = (char *)clause->pointer;
  Attachment *attachment = parent ? find_attachment(parent, (ByteRange){start, start + 1}) : NULL;
  if (!attachment || (--attachment->count && !(clause->flags & CLAUSE_FINALIZES)))
    return;
  if (!parent->is_stale)
    copy_bytes(mapping_translate(parent, start), start, get_range_bytes(attachment->pointer),
               TO_DEVICE, site);
  tdelete(attachment, &parent->attachments, compare_pointers);
  free(attachment);
}

ByteRange attachment_find_overlapping(const Mapping *mapping, ByteRange range) {
  const Attachment *attachment = find_attachment(mapping, range);
  return attachment ? attachment->pointer : (ByteRange){0};
}

void attachments_clear(Mapping *mapping) {
  tdestroy(mapping->attachments, free);
  mapping->attachments = NULL;
}
