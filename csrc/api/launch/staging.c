#include "api/launch/staging.h"

#include "checks/locations.h"
#include "device/thread_scratch.h"
#include "memory/pool.h"
#include "memory/probe.h"

enum { IMAGE_ALIGNMENT = 16 };

typedef struct {
  char *start, *end;
  size_t offset; /* of its image, among all of them */
} Range;

struct Staging {
  Range *ranges;
  char ***pointers; /* where the host keeps the address of a staged scalar */
  size_t range_count, pointer_count;
  bool is_written, has_input;
  char *images, *before; /* `before` is what the images held at the launch */
  size_t bytes;
};

/* Returns false if this range is already staged, as in a list that leads back to its start. */
static bool add_range(Staging *staging, char *start, size_t bytes) {
  for (size_t i = 0; i < staging->range_count; i++)
    if (staging->ranges[i].start == start && staging->ranges[i].end == start + bytes)
      return false;
  APPEND(staging->ranges, staging->range_count, (Range){start, start + bytes, 0});
  return true;
}

static void follow_components(Staging *staging, const Field *fields, const Field *type,
                              char *object);

/* Arrays stay where they are, for the launch check to examine. So does a list past the limit. */
static void follow_descriptor(Staging *staging, const Field *fields, const Field *field,
                              Descriptor *d) {
  if (!is_valid_descriptor(d) || d->rank || !d->base ||
      staging->range_count >= MAX_CHECKED_OBJECTS || ledger_look_up(d->base).state == CUFRT_FREED)
    return;
  cufrt_space space = locate_memory(d->base).space;
  char first_byte;
  /* flang makes an object managed if it has device components. To the program it is a host one. */
  bool is_host_object = space == CUFRT_HOST || (space == CUFRT_MANAGED && field->children);
  if (!is_host_object || !device_read_internal(&first_byte, d->base, 1, space))
    return;
  APPEND(staging->pointers, staging->pointer_count, &d->base);
  if (space == CUFRT_MANAGED)
    cufrt_wait_if_launched(d->base);
  if (add_range(staging, d->base, MAX(d->element_bytes, 1)))
    follow_components(staging, fields, field, d->base);
}

static void follow_components(Staging *staging, const Field *fields, const Field *type,
                              char *object) {
  for (int i = 0; i < type->children; i++) {
    const Field *component = &fields[type->first_child + i];
    char *address = object + component->offset;
    if (component->kind == FIELD_DESCRIPTOR)
      follow_descriptor(staging, fields, component, (Descriptor *)address);
    for (int n = 0; component->kind == FIELD_RECORD && n < component->count; n++)
      follow_components(staging, fields, component,
                        address + (size_t)n * (size_t)component->stride);
  }
}

static void add_variable(Staging *staging, const StagingRequest *request, const Procedure *kernel,
                         char *variable) {
  const Field *field = kernel ? kernel->parameters[request->parameter] : NULL;
  bool is_descriptor = field && field->kind == FIELD_DESCRIPTOR;
  cufrt_wait_if_launched(variable);
  add_range(staging, variable,
            is_descriptor ? descriptor_get_bytes((Descriptor *)variable) : request->bytes);
  if (is_descriptor)
    follow_descriptor(staging, kernel->fields, field, (Descriptor *)variable);
  for (int n = 0; field && field->children && !is_descriptor && n < field->count; n++)
    follow_components(staging, kernel->fields, field, variable + (size_t)n * (size_t)field->stride);
}

static int compare_starts(const void *left, const void *right) {
  const Range *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

/* Joins the ranges that overlap, and gives each an offset that keeps its alignment. */
static void assign_offsets(Staging *staging) {
  Range *ranges = staging->ranges;
  size_t kept = 0;
  qsort(ranges, staging->range_count, sizeof *ranges, compare_starts);
  for (size_t i = 0; i < staging->range_count; i++)
    if (kept && ranges[i].start < ranges[kept - 1].end)
      ranges[kept - 1].end = MAX(ranges[kept - 1].end, ranges[i].end);
    else
      ranges[kept++] = ranges[i];
  staging->range_count = kept;
  for (Range *range = ranges; range < ranges + kept; range++) {
    range->offset = staging->bytes + (uintptr_t)range->start % IMAGE_ALIGNMENT;
    size_t end = range->offset + MAX((size_t)(range->end - range->start), 1);
    staging->bytes = ROUND_UP(end, IMAGE_ALIGNMENT);
  }
}

static char *find_image(Staging *staging, const void *host) {
  const Range *range = staging->ranges + staging->range_count - 1;
  while (range->start > (const char *)host)
    range--;
  return staging->images + range->offset + ((const char *)host - range->start);
}

static char *find_original(Staging *staging, char *address) {
  for (const Range *range = staging->ranges; range < staging->ranges + staging->range_count;
       range++) {
    uintptr_t position = (uintptr_t)address - (uintptr_t)(staging->images + range->offset);
    if (position < (uintptr_t)(range->end - range->start))
      return range->start + position;
  }
  return address;
}

static void make_images(Staging *staging, Launch *launch) {
  launch->is_blocking |= staging->is_written || staging->bytes > MAX_POOLED_BYTES;
  /* A managed page would migrate to the device and back for each result. */
  cufrt_space space = staging->has_input ? CUFRT_MANAGED : CUFRT_PINNED;
  if (launch->is_blocking)
    get_thread_scratch((void **)&staging->images, staging->bytes, space);
  else
    staging->images = pool_allocate(staging->bytes, CUFRT_MANAGED, launch->site);
  if (!staging->images)
    exit_with_fatal_error(launch->site);
  for (const Range *range = staging->ranges; range < staging->ranges + staging->range_count;
       range++)
    memcpy(staging->images + range->offset, range->start, (size_t)(range->end - range->start));
  if (launch->is_blocking)
    staging->before = memcpy(allocate_zeroed(staging->bytes), staging->images, staging->bytes);
  for (size_t i = 0; i < staging->pointer_count; i++)
    *(char **)find_image(staging, staging->pointers[i]) =
        find_image(staging, *staging->pointers[i]);
}

Staging *staging_begin(Launch *launch, const LaunchRequest *request, const Procedure *kernel,
                       void **params) {
  if (LIKELY(!request->staged_variable_count))
    return NULL;
  Staging *staging = allocate_zeroed(sizeof *staging);
  StagingRequest *end = request->staged_variables + request->staged_variable_count;
  for (StagingRequest *variable = request->staged_variables; variable < end; variable++) {
    staging->is_written |= variable->use != STAGED_INPUT;
    staging->has_input |= variable->use != STAGED_RESULT;
    if ((variable->image = *(void **)params[variable->parameter]))
      add_variable(staging, variable, kernel, variable->image);
  }
  if (!staging->range_count)
    return staging;
  assign_offsets(staging);
  make_images(staging, launch);
  for (StagingRequest *variable = request->staged_variables; variable < end; variable++)
    if (variable->image) {
      variable->image = find_image(staging, variable->image);
      params[variable->parameter] = &variable->image;
    }
  return staging;
}

/* Copies only the bytes that changed: the others may be constants, or in use by another host
 * thread. */
static void copy_changes_back(Staging *staging) {
  for (size_t i = 0; i < staging->pointer_count; i++) {
    char **pointer = (char **)find_image(staging, staging->pointers[i]);
    *pointer = find_original(staging, *pointer);
  }
  for (const Range *range = staging->ranges; range < staging->ranges + staging->range_count;
       range++)
    for (size_t i = 0; i < (size_t)(range->end - range->start); i++)
      if (staging->images[range->offset + i] != staging->before[range->offset + i])
        range->start[i] = staging->images[range->offset + i];
}

void staging_end(Staging *staging, const Launch *launch) {
  if (LIKELY(!staging))
    return;
  if (staging->before)
    copy_changes_back(staging);
  else
    pool_release(staging->images, launch->site);
  free(staging->ranges);
  free(staging->pointers);
  free(staging->before);
  free(staging);
}
