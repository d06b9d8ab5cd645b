#include "api/arrays/reduction.h"

#include "api/arrays/assignment.h"
#include "api/arrays/element_types.h"
#include "api/arrays/layout.h"
#include "checks/copy_check.h"
#include "device/array_kernels/elements.h"
#include "device/thread_scratch.h"
#include "interface/program.h"
#include "ledger/errors.h"
#include "memory/probe.h"

#include <float.h>

enum { ELEMENTS_PER_THREAD = 8, BLOCKS_PER_MULTIPROCESSOR = 4 };

static bool returns_position(Reduction reduction) {
  return reduction == REDUCE_MAXLOC || reduction == REDUCE_MINLOC;
}

static Scalar get_empty_result(const ReductionArguments *arguments) {
  uint32_t bytes = arguments->type.part_bytes;
  if (arguments->is_sum)
    return (Scalar){0};
  if (is_floating(arguments->type))
    return (Scalar){.real = (arguments->is_minimum ? 1 : -1) * (bytes == 4 ? FLT_MAX : DBL_MAX)};
  int64_t highest = INT64_MAX >> (64 - 8 * bytes);
  return (Scalar){.integer = arguments->is_minimum ? highest : -highest - 1};
}

static void describe_mask(Mask *result, const ReductionRequest *request, const Descriptor *mask) {
  ElementType type = get_element_type(mask);
  *result = (Mask){.base = mask->base, .type = type, .accepted_orders = request->accepted_orders};
  if (request->threshold && is_floating(type))
    result->threshold.real = (double)load_real(request->threshold->base, type.part_bytes);
  else if (request->threshold)
    result->threshold.integer = load_integer(request->threshold->base, type.part_bytes);
}

/* Fills in the loops and the counts. Each half of a complex number is a result of its own. */
static void describe_loops(ReductionArguments *arguments, int dimension, const Descriptor *array,
                           const Descriptor *mask) {
  Nest elements = {0}, results = {0};
  arguments->element_count = 1;
  arguments->result_count = arguments->type.bytes / arguments->type.part_bytes;
  append_level(&results, (NestLevel){arguments->result_count, {arguments->type.part_bytes, 0}});
  for (int i = 0; i < array->rank; i++) {
    bool is_reduced = !dimension || i == dimension - 1;
    NestLevel level = {
        get_extent(array, i),
        {array->dimensions[i].stride, mask && mask->rank ? mask->dimensions[i].stride : 0}};
    append_level(is_reduced ? &elements : &results, level);
    *(is_reduced ? &arguments->element_count : &arguments->result_count) *= level.extent;
  }
  arguments->element_loop_count = encode_nest(&elements, arguments->loops);
  arguments->result_loop_count =
      encode_nest(&results, arguments->loops + arguments->element_loop_count);
  arguments->has_adjacent_lanes =
      !results.depth || labs(elements.levels[0].strides[0]) <= labs(results.levels[0].strides[0]);
}

/* The smallest power of two that is at least `count`, up to the size of a block. */
static uint32_t round_up_to_lanes(uint64_t count) {
  uint32_t lane_count = 1;
  while (lane_count < count && lane_count < ARRAY_KERNEL_THREADS)
    lane_count *= 2;
  return lane_count;
}

static uint64_t count_result_blocks(const ReductionArguments *arguments) {
  return divide_up(arguments->result_count, ARRAY_KERNEL_THREADS / arguments->lane_count);
}

/* Gives neighbouring threads neighbouring elements, and splits each result into as many parts as
 * fill the device once. */
static void choose_geometry(ReductionArguments *arguments) {
  arguments->lane_count =
      arguments->has_adjacent_lanes
          ? round_up_to_lanes(divide_up(arguments->element_count, ELEMENTS_PER_THREAD))
          : ARRAY_KERNEL_THREADS / round_up_to_lanes(arguments->result_count);
  uint64_t resident_blocks = (uint64_t)device_size.multiprocessor_count * BLOCKS_PER_MULTIPROCESSOR;
  uint64_t max_parts = MAX(resident_blocks / count_result_blocks(arguments), 1);
  uint64_t batch_count = arguments->element_count / (arguments->lane_count * ELEMENTS_PER_THREAD);
  /* With equally many whole batches in each part, few elements remain for the slower loop. */
  arguments->part_count =
      batch_count ? (uint32_t)(batch_count / divide_up(batch_count, max_parts)) : 1;
}

static int launch_reduction(Operation *operation, int processor,
                            const ReductionArguments *arguments) {
  uint64_t block_count = count_result_blocks(arguments) * arguments->part_count;
  return run_array_kernel(operation, processor,
                          &(ArrayLaunch){KERNEL_reduce,
                                         arguments,
                                         block_count,
                                         "a reduction",
                                         {arguments->array, arguments->mask.base}});
}

static int compute_results(Operation *operation, int processor, ReductionArguments *arguments,
                           char *results) {
  if (!arguments->result_count)
    return 0;
  arguments->lane_count = arguments->part_count = 1;
  if (!is_serial_processor(processor))
    choose_geometry(arguments);
  if (arguments->part_count == 1) {
    arguments->results = results;
    return launch_reduction(operation, processor, arguments);
  }
  Descriptor accumulator = {.element_bytes = sizeof(Accumulator)};
  DescriptorCopy shape =
      descriptor_make_vector(NULL, arguments->result_count * arguments->part_count, &accumulator);
  Temporary partials;
  int error = allocate_temporary(operation, &partials, processor, &shape.descriptor, &accumulator);
  arguments->partials = partials.allocation.address;
  if (!error && !(error = launch_reduction(operation, processor, arguments))) {
    arguments->array = arguments->mask.base = NULL;
    arguments->results = results;
    arguments->element_count = arguments->part_count;
    arguments->lane_count = round_up_to_lanes(arguments->part_count);
    arguments->part_count = 1;
    arguments->has_adjacent_lanes = true;
    error = launch_reduction(operation, processor, arguments);
  }
  return free_temporary(operation, &partials, error);
}

/* Stores the subscripts of the element at `position`, or zeros if that is 0. */
static void store_subscripts(const Descriptor *result, const Descriptor *array, uint64_t position) {
  uint64_t remaining = position - 1;
  for (int i = 0; i < array->rank; i++) {
    uint64_t extent = MAX(get_extent(array, i), 1);
    store_integer(descriptor_get_element(result, 0, (size_t)i), (uint32_t)result->element_bytes,
                  position ? (int64_t)(remaining % extent + 1) : 0);
    remaining /= extent;
  }
}

/* The kernel writes into pinned memory, so the result needs no copy of its own. */
static int reduce_to_host(Operation *operation, Operand array, ReductionArguments *arguments,
                          const Descriptor *result) {
  void *scratch;
  int error = get_thread_scratch(&scratch, MAX_INLINE_VALUE_BYTES, CUFRT_PINNED);
  if (arguments->returns_position)
    arguments->result_type.part_bytes = sizeof(uint64_t);
  operation->is_observable = true;
  if (error || (error = compute_results(operation, array.processor, arguments, scratch)) ||
      (error = finish_commands(operation)))
    return error;
  if (arguments->returns_position)
    store_subscripts(result, array.descriptor, *(uint64_t *)scratch);
  else
    memcpy(result->base, scratch, result->element_bytes);
  return 0;
}

static int allocate_results(Operation *operation, Temporary *temporary, Operand array,
                            int dimension, const Descriptor *element) {
  DescriptorCopy shape = {0};
  for (int i = 0; i < array.descriptor->rank; i++)
    if (i != dimension - 1)
      shape.descriptor.dimensions[shape.descriptor.rank++] =
          (Dimension){1, array.descriptor->dimensions[i].extent, 0};
  return allocate_temporary(operation, temporary, array.processor, &shape.descriptor, element);
}

/* Freed data is still in quarantine, so an audit can go on with it. */
static int check_operands(const Descriptor *array, const Descriptor *mask) {
  check_host_use(array->base);
  int error = check_reduction_operands(array, mask);
  if (error || (error = check_section_fits(array)) || !mask)
    return error;
  check_host_use(mask->base);
  return check_section_fits(mask);
}

int reduce_array(const ReductionRequest *request, const Descriptor *result, Temporary *temporary) {
  int error = device_start();
  if (error)
    return error;
  PRESERVE_LAST_ERROR;
  Operation operation;
  if ((error = begin_operation(&operation)))
    return error;
  Operand array = make_operand(&operation, request->array), mask = {0};
  if (temporary &&
      (error = allocate_results(&operation, temporary, array, request->dimension, result)))
    return error;
  if ((error = check_operands(request->array, request->mask)))
    return error;
  Reduction reduction = request->reduction;
  ReductionArguments arguments = {.array = request->array->base,
                                  .is_sum = reduction == REDUCE_SUM,
                                  .is_minimum =
                                      reduction == REDUCE_MINVAL || reduction == REDUCE_MINLOC,
                                  .is_backward = request->is_backward,
                                  .returns_position = returns_position(reduction),
                                  .type = get_element_type(request->array),
                                  .result_type = get_element_type(result)};
  arguments.empty_result = get_empty_result(&arguments);
  Temporary mask_copy = {0};
  if (request->mask) {
    mask = make_operand(&operation, request->mask);
    if (mask.processor != array.processor)
      error = move_to_temporary(&operation, &mask, &mask_copy, array.processor, request->mask);
    describe_mask(&arguments.mask, request, mask.descriptor);
    operation.is_observable |= mask.space != CUFRT_DEVICE;
  }
  operation.is_observable |= array.space != CUFRT_DEVICE;
  describe_loops(&arguments, request->dimension, request->array, mask.descriptor);
  if (!error)
    error = temporary ? compute_results(&operation, array.processor, &arguments,
                                        temporary->allocation.address)
                      : reduce_to_host(&operation, array, &arguments, result);
  return free_temporary(&operation, &mask_copy, error);
}

void cufrt_reduce(Temporary *temporary, const Descriptor *result, int32_t reduction,
                  const Descriptor *array, const int64_t *dimension, const Descriptor *mask,
                  const Descriptor *threshold, int32_t accepted_orders, int32_t is_backward,
                  const char *file, int line) {
  ENTER_SITE(file, line);
  if (dimension && (*dimension < 1 || *dimension > array->rank)) {
    fail(ERROR_SETUP, "DIM=%ld is not a dimension of this array: it must be 1 to %d", *dimension,
         array->rank);
    exit_with_fatal_error(site_get_current());
  }
  ReductionRequest request = {
      (Reduction)reduction,      array,      dimension ? (int)*dimension : 0, mask, threshold,
      (uint32_t)accepted_orders, is_backward};
  int error = reduce_array(&request, result, temporary);
  exit_unless_reported(error);
}
