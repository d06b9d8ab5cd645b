#include "api/arrays/assignment.h"

#include "api/arrays/element_types.h"
#include "api/arrays/elementwise.h"

/* A copy engine moves narrower rows more slowly than a kernel can pack them. */
enum { MIN_PITCHED_ROW_BYTES = 256 };

int move_to_temporary(Operation *operation, Operand *operand, Temporary *temporary, int processor,
                      const Descriptor *element) {
  Operand original = *operand;
  int error = allocate_temporary(operation, temporary, processor, original.descriptor, element);
  if (error)
    return error;
  *operand = get_temporary_operand(temporary);
  return assign_array(operation, *operand, original);
}

/* Halves both sides along their last dimension that has several elements. Their shapes agree. */
static int assign_in_halves(Operation *operation, Operand to, Operand from) {
  int dimension = to.descriptor->rank - 1;
  while (get_extent(to.descriptor, dimension) == 1)
    dimension--;
  int64_t extent = to.descriptor->dimensions[dimension].extent;
  int64_t starts[] = {0, extent / 2, extent};
  int error = 0;
  for (int half = 0; half < 2 && !error; half++) {
    Operand sides[] = {to, from};
    DescriptorCopy copies[2];
    for (int side = 0; side < 2; side++) {
      Descriptor *part = memcpy(&copies[side], sides[side].descriptor,
                                descriptor_get_bytes(sides[side].descriptor));
      part->base += starts[half] * part->dimensions[dimension].stride;
      part->dimensions[dimension].extent = starts[half + 1] - starts[half];
      sides[side].descriptor = part;
    }
    error = assign_array(operation, sides[0], sides[1]);
  }
  return error;
}

/* Assigns by way of a contiguous temporary on `processor`, with the type of `element`. A device
 * that has no memory left for that gets smaller pieces, or the host's help. */
static int assign_through_temporary(Operation *operation, Operand to, Operand from, int processor,
                                    const Descriptor *element) {
  Temporary temporary;
  int error = allocate_temporary(operation, &temporary, processor, from.descriptor, element);
  if (error == CU_OUT_OF_MEMORY && processor != HOST_PROCESSOR) {
    if (to.processor == from.processor)
      return assign_through_temporary(operation, to, from, HOST_PROCESSOR, from.descriptor);
    if (descriptor_count_elements(from.descriptor) > 1 &&
        have_same_shape(to.descriptor, from.descriptor))
      return assign_in_halves(operation, to, from);
  }
  if (!error)
    error = assign_array(operation, get_temporary_operand(&temporary), from);
  if (!error)
    error = assign_array(operation, to, get_temporary_operand(&temporary));
  return free_temporary(operation, &temporary, error);
}

/* True if one cudaMemcpy, or one cudaMemcpy2D across the bus, suits the byte nest. */
static bool suits_copy_engine(const Nest *bytes, bool crosses_bus) {
  if (bytes->depth != 2 || !crosses_bus)
    return bytes->depth == 1;
  int64_t width = (int64_t)bytes->levels[0].extent;
  const int64_t *pitches = bytes->levels[1].strides;
  return width >= MIN_PITCHED_ROW_BYTES && MIN(pitches[0], pitches[1]) >= width &&
         MAX(pitches[0], pitches[1]) <= INT32_MAX;
}

static int copy_with_engine(Operation *operation, Operand to, Operand from, const Nest *bytes) {
  char *destination = to.descriptor->base, *source = from.descriptor->base;
  size_t width = bytes->levels[0].extent;
  /* A blocking download needs no further wait. Any other copy may return before it is complete. */
  bool is_blocking = operation->is_idle =
      from.space == CUFRT_DEVICE && to.processor == HOST_PROCESSOR;
  if (bytes->depth == 1)
    return check_cuda_call(is_blocking ? cuda.Memcpy(destination, source, width, CU_COPY_DEFAULT)
                                       : cuda.MemcpyAsync(destination, source, width,
                                                          CU_COPY_DEFAULT, CU_STREAM_LEGACY),
                           "cudaMemcpy");
  NestLevel rows = bytes->levels[1];
  size_t to_pitch = (size_t)rows.strides[0], from_pitch = (size_t)rows.strides[1];
  return check_cuda_call(is_blocking
                             ? cuda.Memcpy2D(destination, to_pitch, source, from_pitch, width,
                                             rows.extent, CU_COPY_DEFAULT)
                             : cuda.Memcpy2DAsync(destination, to_pitch, source, from_pitch, width,
                                                  rows.extent, CU_COPY_DEFAULT, CU_STREAM_LEGACY),
                         "cudaMemcpy2D");
}

/* Fills an array on a device from a scalar on the host. */
static int fill_from_host(Operation *operation, Operand to, Operand from) {
  const Descriptor *array = to.descriptor;
  int error = from.space == CUFRT_PINNED ? wait_for_commands(operation) : 0;
  if (error)
    return error;
  char *value = from.descriptor->base, *converted = NULL;
  DescriptorCopy scalar;
  if (needs_conversion(array, from.descriptor)) {
    value = converted = allocate_zeroed(array->element_bytes);
    describe_contiguous(&scalar, value, from.descriptor, array);
    assign_elementwise(&(Operation){.is_idle = true}, HOST_PROCESSOR, &scalar.descriptor,
                       from.descriptor);
    from = (Operand){&scalar.descriptor, CUFRT_HOST, HOST_PROCESSOR};
  }
  error = can_fill_with_value(array, value)
              ? fill_with_value(operation, to, value)
              : assign_through_temporary(operation, to, from, to.processor, array);
  free(converted);
  return error;
}

static int assign_across_processors(Operation *operation, Operand to, Operand from) {
  const Descriptor *destination = to.descriptor, *source = from.descriptor;
  bool converts_at_source = false;
  if (needs_conversion(destination, source)) {
    /* The device converts, unless it cannot or there is only one element. */
    bool host_converts = is_host_only_type(destination) || is_host_only_type(source) ||
                         descriptor_count_elements(source) == 1;
    converts_at_source = host_converts == (from.processor == HOST_PROCESSOR);
  }
  if (converts_at_source || !is_contiguous_descriptor(source))
    return assign_through_temporary(operation, to, from, from.processor,
                                    converts_at_source ? destination : source);
  return assign_through_temporary(operation, to, from, to.processor, source);
}

/* Assigns two arrays whose shapes differ, in array element order. */
static int assign_reshaped(Operation *operation, Operand to, Operand from) {
  bool reshapes_source = is_contiguous_descriptor(from.descriptor);
  if (!reshapes_source && !is_contiguous_descriptor(to.descriptor))
    return assign_through_temporary(operation, to, from, from.processor, from.descriptor);
  Operand *changed = reshapes_source ? &from : &to, *other = reshapes_source ? &to : &from;
  DescriptorCopy reshaped;
  describe_contiguous(&reshaped, changed->descriptor->base, other->descriptor, changed->descriptor);
  changed->descriptor = &reshaped.descriptor;
  return assign_array(operation, to, from);
}

int assign_array(Operation *operation, Operand to, Operand from) {
  const Descriptor *destination = to.descriptor, *source = from.descriptor;
  if (!descriptor_count_elements(destination) || !destination->element_bytes)
    return 0;
  operation->is_observable |= to.space != CUFRT_DEVICE;
  if (!source->rank && from.processor == HOST_PROCESSOR && to.processor != HOST_PROCESSOR &&
      (descriptor_count_elements(destination) > 1 || !source->element_bytes))
    return fill_from_host(operation, to, from);
  operation->is_observable |= from.space != CUFRT_DEVICE;
  if (source->rank && !have_same_shape(destination, source))
    return assign_reshaped(operation, to, from);
  if (may_overlap(destination, source))
    return assign_through_temporary(operation, to, from, from.processor, source);
  bool crosses_bus = to.processor != from.processor;
  if (!needs_conversion(destination, source)) {
    Nest bytes;
    build_byte_nest(&bytes, destination, source);
    if (suits_copy_engine(&bytes, crosses_bus))
      return copy_with_engine(operation, to, from, &bytes);
  } else if (to.processor != HOST_PROCESSOR && from.processor != HOST_PROCESSOR &&
             (is_host_only_type(destination) || is_host_only_type(source))) {
    return assign_through_temporary(operation, to, from, HOST_PROCESSOR, source);
  }
  return crosses_bus ? assign_across_processors(operation, to, from)
                     : assign_elementwise(operation, to.processor, destination, source);
}
