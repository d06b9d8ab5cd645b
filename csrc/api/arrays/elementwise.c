#include "api/arrays/elementwise.h"

#include "api/arrays/element_types.h"

enum {
  GPU_RUN_LENGTH = 4,
  /* With fewer elements than this for each multiprocessor, threads are too few to take runs. */
  MIN_ELEMENTS_FOR_RUNS = 8192
};

static void append_dimensions(Nest *nest, const Descriptor *to, const Descriptor *from) {
  for (int i = 0; i < to->rank; i++)
    append_level(
        nest, (NestLevel){get_extent(to, i),
                          {to->dimensions[i].stride, from->rank ? from->dimensions[i].stride : 0}});
}

void build_byte_nest(Nest *nest, const Descriptor *to, const Descriptor *from) {
  nest->depth = 1;
  nest->levels[0] = (NestLevel){to->element_bytes, {1, 1}};
  append_dimensions(nest, to, from);
}

/* The widest unit that the addresses and the strides of a byte nest allow. */
static uint32_t choose_unit(const Nest *bytes, const char *to, const char *from) {
  uint64_t bits = (uintptr_t)to | (uintptr_t)from | bytes->levels[0].extent;
  for (int i = 1; i < bytes->depth; i++)
    bits |= (uint64_t)(bytes->levels[i].strides[0] | bytes->levels[i].strides[1]);
  return get_alignment(bits, MAX_INLINE_VALUE_BYTES);
}

static void convert_to_units(Nest *units, const Nest *bytes, uint32_t unit) {
  units->depth = 0;
  append_level(units, (NestLevel){bytes->levels[0].extent / unit, {unit, unit}});
  for (int i = 1; i < bytes->depth; i++)
    append_level(units, bytes->levels[i]);
}

/* Divides `nest` into runs, and launches. One thread takes whole rows. On a GPU, neighbouring
 * threads take neighbouring elements, and a run along the outermost loop shares the cost of
 * decoding an iteration. */
static int launch_runs(Operation *operation, int processor, ArrayKernel kernel,
                       AssignmentArguments *arguments, Nest *nest) {
  if (!nest->depth)
    nest->levels[nest->depth++] = (NestLevel){.extent = 1};
  uint64_t element_count = 1, items_per_thread = 1;
  for (int i = 0; i < nest->depth; i++)
    element_count *= nest->levels[i].extent;
  NestLevel run;
  if (is_serial_processor(processor)) {
    run = nest->levels[0];
    memmove(nest->levels, nest->levels + 1, (size_t)--nest->depth * sizeof run);
    arguments->run_length = run.extent;
  } else {
    run = nest->levels[--nest->depth];
    bool is_large =
        element_count >= (uint64_t)device_size.multiprocessor_count * MIN_ELEMENTS_FOR_RUNS;
    arguments->run_length = is_large && nest->depth ? GPU_RUN_LENGTH : 1;
    items_per_thread = is_large && !nest->depth ? GPU_RUN_LENGTH : 1;
  }
  int64_t length = (int64_t)arguments->run_length;
  uint64_t run_count = divide_up(run.extent, arguments->run_length);
  nest->levels[nest->depth++] =
      (NestLevel){run_count, {run.strides[0] * length, run.strides[1] * length}};
  arguments->item_count = element_count / run.extent * run_count;
  arguments->run_dimension_extent = run.extent;
  memcpy(arguments->run_strides, run.strides, sizeof run.strides);
  arguments->loop_count = encode_nest(nest, arguments->loops);
  uint64_t block_count = divide_up(arguments->item_count, ARRAY_KERNEL_THREADS * items_per_thread);
  return run_array_kernel(
      operation, processor,
      &(ArrayLaunch){
          kernel, arguments, block_count, "an assignment", {arguments->to, arguments->from}});
}

static int launch_copy(Operation *operation, int processor, AssignmentArguments *arguments,
                       const Nest *bytes) {
  uint32_t unit = choose_unit(bytes, arguments->to, arguments->from);
  Nest units;
  convert_to_units(&units, bytes, unit);
  arguments->types[0].bytes = arguments->types[1].bytes = unit;
  return launch_runs(operation, processor, KERNEL_copy_1 + __builtin_ctz(unit), arguments, &units);
}

int assign_elementwise(Operation *operation, int processor, const Descriptor *to,
                       const Descriptor *from) {
  AssignmentArguments arguments = {.to = to->base, .from = from->base};
  Nest nest;
  if (!needs_conversion(to, from)) {
    build_byte_nest(&nest, to, from);
    return launch_copy(operation, processor, &arguments, &nest);
  }
  nest.depth = 0;
  append_dimensions(&nest, to, from);
  arguments.types[0] = get_element_type(to);
  arguments.types[1] = get_element_type(from);
  return launch_runs(operation, processor, KERNEL_convert, &arguments, &nest);
}

static bool repeats_with_period(const char *value, size_t bytes, size_t period) {
  return bytes <= period ? period % bytes == 0
                         : bytes % period == 0 && !memcmp(value, value + period, bytes - period);
}

bool can_fill_with_value(const Descriptor *to, const char *value) {
  Nest bytes;
  build_byte_nest(&bytes, to, to);
  return repeats_with_period(value, to->element_bytes, 1) ||
         repeats_with_period(value, to->element_bytes, choose_unit(&bytes, to->base, NULL));
}

int fill_with_value(Operation *operation, Operand to, const char *value) {
  const Descriptor *array = to.descriptor;
  Nest bytes;
  build_byte_nest(&bytes, array, array);
  if (bytes.depth == 1 && to.space == CUFRT_DEVICE && to.processor == operation->device &&
      repeats_with_period(value, array->element_bytes, 1)) {
    operation->is_idle = false;
    return check_cuda_call(
        cuda.MemsetAsync(array->base, *value, bytes.levels[0].extent, CU_STREAM_LEGACY),
        "cudaMemset");
  }
  AssignmentArguments arguments = {.to = array->base};
  for (size_t i = 0; i < sizeof arguments.value; i++)
    ((char *)arguments.value)[i] = value[i % array->element_bytes];
  return launch_copy(operation, to.processor, &arguments, &bytes);
}
