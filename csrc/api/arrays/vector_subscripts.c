/* Gathers from, and scatters to, a section that has vector subscripts. */
#include "api/arrays/assignment.h"
#include "api/arrays/element_types.h"
#include "api/arrays/layout.h"
#include "checks/copy_check.h"
#include "device/thread_scratch.h"
#include "interface/program.h"
#include "ledger/errors.h"
#include "memory/probe.h"

typedef struct {
  const Descriptor *element, *array;
  const Subscript *subscripts;
  const char *name;
  Operation operation;
  int processor;
  DescriptorCopy shape;
  int array_dimensions[MAX_RANK]; /* the array's dimension for each of the section's */
  Temporary vectors[MAX_RANK];
  SubscriptArguments arguments;
} Section;

static bool is_scalar(Subscript subscript) { return !subscript.vector && subscript.extent < 0; }

static int begin_section(Section *section) {
  Descriptor *shape = &section->shape.descriptor;
  for (int i = 0; i < section->array->rank; i++) {
    Subscript subscript = section->subscripts[i];
    if (is_scalar(subscript))
      continue;
    int64_t extent = subscript.vector ? subscript.vector->dimensions[0].extent : subscript.extent;
    section->array_dimensions[shape->rank] = i;
    shape->dimensions[shape->rank++] = (Dimension){1, extent, 0};
  }
  shape->base = section->array->base;
  shape->element_bytes = section->element->element_bytes;
  check_host_use(section->array->base);
  int error = begin_operation(&section->operation);
  section->processor = make_operand(&section->operation, section->array).processor;
  return error;
}

/* Reports `subscript` in the array's `dimension`, beside valid subscripts for the others. */
static int report_subscript(const Section *section, int dimension, int64_t subscript) {
  Axis axes[MAX_RANK];
  for (int i = 0; i < section->array->rank; i++) {
    Subscript given = section->subscripts[i];
    axes[i] = (Axis){i == dimension ? subscript : given.first, given.lower,
                     section->array->dimensions[i].extent};
  }
  return raise_bad_section(section->array->base, axes, section->array->rank, section->name,
                           site_get_current());
}

/* Checks the scalar subscripts and the triplets. The kernel checks the vectors. */
static int check_triplets(const Section *section) {
  for (int i = 0; i < section->array->rank; i++) {
    Subscript subscript = section->subscripts[i];
    int64_t ends[] = {subscript.first,
                      subscript.first + (MAX(subscript.extent, 1) - 1) * subscript.step};
    for (size_t end = 0; end < LENGTH(ends) && !subscript.vector; end++)
      if ((uint64_t)(ends[end] - subscript.lower) >= (uint64_t)section->array->dimensions[i].extent)
        return report_subscript(section, i, ends[end]);
  }
  return 0;
}

/* Makes `*operand` contiguous data of the type of `element` on the section's processor, apart from
 * the array. */
static int stage_operand(Section *section, Operand *operand, Temporary *temporary,
                         const Descriptor *element) {
  const Descriptor *given = operand->descriptor;
  check_host_use(given->base);
  int error = check_section_fits(given);
  bool is_suitable = operand->processor == section->processor && is_contiguous_descriptor(given) &&
                     !needs_conversion(element, given) && !may_overlap(section->array, given);
  return error || is_suitable ? error
                              : move_to_temporary(&section->operation, operand, temporary,
                                                  section->processor, element);
}

static int describe_dimensions(Section *section) {
  SubscriptArguments *arguments = &section->arguments;
  const Descriptor *array = section->array, *shape = &section->shape.descriptor;
  uint64_t address_bits = (uintptr_t)section->element->base | section->element->element_bytes;
  arguments->section = section->element->base;
  for (int i = 0; i < array->rank; i++) {
    Subscript subscript = section->subscripts[i];
    arguments->section += (subscript.first - subscript.lower) * array->dimensions[i].stride;
    address_bits |= (uint64_t)array->dimensions[i].stride;
  }
  arguments->unit_bytes =
      get_alignment(address_bits | (uintptr_t)arguments->packed, sizeof(int64_t));
  arguments->rank = shape->rank;
  for (int i = 0; i < shape->rank; i++) {
    Subscript subscript = section->subscripts[section->array_dimensions[i]];
    Dimension bounds = array->dimensions[section->array_dimensions[i]];
    SubscriptedDimension *dimension = &arguments->dimensions[i];
    *dimension = (SubscriptedDimension){.divisor = make_divisor(get_extent(shape, i)),
                                        .extent = get_extent(shape, i),
                                        .stride = bounds.stride * subscript.step,
                                        .lower_bound = subscript.lower,
                                        .array_extent = (uint64_t)bounds.extent & INT64_MAX};
    if (!subscript.vector)
      continue;
    Operand vector = make_operand(&section->operation, subscript.vector);
    int error = stage_operand(section, &vector, &section->vectors[i], subscript.vector);
    if (error)
      return error;
    dimension->vector = vector.descriptor->base;
    dimension->subscript_bytes = (uint32_t)vector.descriptor->element_bytes;
  }
  return 0;
}

/* Moves the elements between the section and `packed`, and waits to learn of a bad subscript. */
static int copy_elements(Section *section, const Descriptor *packed, bool is_scatter) {
  SubscriptArguments *arguments = &section->arguments;
  *arguments =
      (SubscriptArguments){.packed = packed->base,
                           .element_count = descriptor_count_elements(&section->shape.descriptor),
                           .element_bytes = packed->element_bytes,
                           .packed_stride = packed->rank ? (int64_t)packed->element_bytes : 0,
                           .is_scatter = is_scatter};
  if (!arguments->element_count || !arguments->element_bytes)
    return 0;
  int error = get_thread_scratch((void **)&arguments->error, sizeof(SubscriptError), CUFRT_PINNED);
  if (!error && !(error = check_triplets(section)) && !(error = describe_dimensions(section))) {
    *arguments->error = (SubscriptError){0};
    error =
        run_array_kernel(&section->operation, section->processor,
                         &(ArrayLaunch){KERNEL_copy_subscripted,
                                        arguments,
                                        divide_up(arguments->element_count, ARRAY_KERNEL_THREADS),
                                        "an assignment",
                                        {section->array->base, packed->base}});
  }
  if (!error && !(error = wait_for_commands(&section->operation)) && arguments->error->dimension)
    error = report_subscript(section, section->array_dimensions[arguments->error->dimension - 1],
                             arguments->error->subscript);
  for (int i = 0; i < arguments->rank; i++)
    error = free_temporary(&section->operation, &section->vectors[i], error);
  return error;
}

void cufrt_gather(Temporary *result, const Descriptor *element, const Descriptor *array,
                  const Subscript *subscripts, const char *name, const char *file, int line) {
  ENTER_SITE(file, line);
  device_require();
  PRESERVE_LAST_ERROR;
  Section section = {.element = element, .array = array, .subscripts = subscripts, .name = name};
  int error = begin_section(&section);
  if (!error)
    error = allocate_temporary(&section.operation, result, section.processor,
                               &section.shape.descriptor, element);
  if (!error && !(error = check_shapes_match(&result->copy.descriptor, &section.shape.descriptor)))
    error = copy_elements(&section, &result->copy.descriptor, false);
  exit_unless_reported(error);
}

void cufrt_scatter(const Descriptor *from, const Descriptor *element, const Descriptor *array,
                   const Subscript *subscripts, const char *name, const char *file, int line) {
  ENTER_SITE(file, line);
  device_require();
  PRESERVE_LAST_ERROR;
  Section section = {.element = element, .array = array, .subscripts = subscripts, .name = name};
  int error = begin_section(&section);
  Operand source = make_operand(&section.operation, from);
  Temporary packed = {0};
  if (!error && !(error = check_shapes_match(&section.shape.descriptor, from)) &&
      !(error = check_conversion(element, from)) &&
      !(error = stage_operand(&section, &source, &packed, element)))
    error = copy_elements(&section, source.descriptor, true);
  exit_unless_reported(free_temporary(&section.operation, &packed, error));
}
