#include "checks/copy_check.h"
#include "interface/program.h"
#include "ledger/errors.h"
#include "memory/allocations.h"
#include "memory/probe.h"

/* An array's extents as text, such as "100 x 5". */
typedef struct {
  char text[40];
} Extents;

static Extents format_extents(const Descriptor *d) {
  Extents extents = {"1"};
  size_t length = 0;
  for (int i = 0; i < d->rank && length < sizeof extents.text; i++)
    length += (size_t)snprintf(extents.text + length, sizeof extents.text - length, "%s%ld",
                               i ? " x " : "", d->dimensions[i].extent);
  return extents;
}

/* Returns true if the range from `low` to `high` exceeds the allocation that contains `inside`,
 * whose record it stores in `*allocation`. */
static bool is_outside_allocation(const char *inside, const char *low, const char *high,
                                  AllocationRecord *allocation) {
  return allocation_find(inside, allocation) && allocation->state != ALLOCATION_DROPPED &&
         ((uintptr_t)low < allocation->address ||
          (uintptr_t)high > allocation->address + allocation->bytes);
}

/* `section` is NULL for a copy of contiguous bytes. */
static int raise_overrun(const AllocationRecord *allocation, const char *low, const char *high,
                         const Descriptor *section) {
  const char *start = (const char *)allocation->address;
  ErrorReport report = {.cause = section ? CAUSE_SECTION_OVERRUN : CAUSE_COPY_OVERRUN,
                        .site = site_get_current(),
                        .alloc_site = allocation->site,
                        .range = {low - start, high - start},
                        .bytes = allocation->bytes};
  if (section)
    COPY_TEXT(report.text, format_extents(section).text);
  return error_raise(&report);
}

int check_bytes_fit(const void *start, size_t bytes) {
  AllocationRecord allocation;
  const char *end = (const char *)start + bytes;
  return is_outside_allocation(start, start, end, &allocation)
             ? raise_overrun(&allocation, start, end, NULL)
             : 0;
}

int check_section_fits(const Descriptor *section) {
  AllocationRecord allocation;
  ByteRange span = descriptor_get_span(section);
  if (span.low == span.high ||
      !is_outside_allocation(section->base, span.low, span.high, &allocation))
    return 0;
  return raise_overrun(&allocation, span.low, span.high, section);
}

static void set_extents(ErrorReport *report, const Descriptor *first, const Descriptor *second) {
  COPY_TEXT(report->text, format_extents(first).text);
  COPY_TEXT(report->other_text, format_extents(second).text);
}

int check_shapes_match(const Descriptor *to, const Descriptor *from) {
  bool is_empty = !descriptor_count_elements(to) || !to->element_bytes;
  bool lacks_data = !to->base || !from->base;
  if (lacks_data ? is_empty
                 : !from->rank || descriptor_count_elements(from) == descriptor_count_elements(to))
    return 0;
  Site allocated = (Site)ledger_look_up(to->base).site;
  ErrorReport report = {.cause = CAUSE_SHAPE_MISMATCH,
                        .site = site_get_current(),
                        .alloc_site =
                            allocated ? allocated : (Site)ledger_look_up(from->base).site};
  if (lacks_data)
    report.cause = to->base ? CAUSE_SOURCE_NOT_ALLOCATED : CAUSE_DESTINATION_NOT_ALLOCATED;
  else
    set_extents(&report, to, from);
  return error_raise(&report);
}

int check_reduction_operands(const Descriptor *array, const Descriptor *mask) {
  bool is_allocated = array->base && (!mask || mask->base), has_other_shape = false;
  for (int i = 0; mask && i < mask->rank; i++)
    has_other_shape |= mask->dimensions[i].extent != array->dimensions[i].extent;
  if (is_allocated && !has_other_shape)
    return 0;
  ErrorReport report = {.cause = CAUSE_MASK_SHAPE_MISMATCH,
                        .site = site_get_current(),
                        .alloc_site = (Site)ledger_look_up(array->base).site};
  if (!is_allocated)
    report.cause = array->base ? CAUSE_MASK_NOT_ALLOCATED : CAUSE_REDUCED_ARRAY_NOT_ALLOCATED;
  else
    set_extents(&report, array, mask);
  return error_raise(&report);
}

static bool is_within_bounds(const Axis *axes, int rank) {
  for (int i = 0; i < rank; i++)
    if ((uint64_t)(axes[i].subscript - axes[i].lower) >= (uint64_t)axes[i].extent)
      return false;
  return true;
}

int raise_bad_section(const void *base, const Axis *axes, int rank, const char *name, Site site) {
  ErrorReport report = {.cause = CAUSE_BAD_SECTION,
                        .site = site_attach_callers(site),
                        .alloc_site = (Site)ledger_look_up(base).site};
  COPY_TEXT(report.subject, name);
  error_set_subscripts(&report, axes, rank);
  return error_raise(&report);
}

void cufrt_check_section(const void *base, const Axis *axes, int32_t rank, int32_t corners,
                         const char *name, const char *file, int line) {
  for (; corners && is_within_bounds(axes, rank); corners--)
    axes += rank;
  if (corners && base && checks & CHECK_BOUNDS)
    raise_bad_section(base, axes, rank, name, site_intern(file, line));
}
