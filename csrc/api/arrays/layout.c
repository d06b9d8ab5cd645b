#include "api/arrays/layout.h"

#include "device/array_kernels/launch.h"

void append_level(Nest *nest, NestLevel level) {
  if (level.extent == 1)
    return;
  NestLevel *inner = nest->depth ? &nest->levels[nest->depth - 1] : NULL;
  if (inner && level.strides[0] == inner->strides[0] * (int64_t)inner->extent &&
      level.strides[1] == inner->strides[1] * (int64_t)inner->extent)
    inner->extent *= level.extent;
  else
    nest->levels[nest->depth++] = level;
}

int32_t encode_nest(const Nest *nest, Loop *loops) {
  NestLevel inner = {0};
  loops[0] = (Loop){0};
  for (int i = 0; i < nest->depth; i++) {
    NestLevel level = nest->levels[i];
    loops[i] = (Loop){make_divisor(i + 1 < nest->depth ? level.extent : 1),
                      {level.strides[0] - (int64_t)inner.extent * inner.strides[0],
                       level.strides[1] - (int64_t)inner.extent * inner.strides[1]}};
    inner = level;
  }
  return MAX(nest->depth, 1);
}

bool have_same_shape(const Descriptor *left, const Descriptor *right) {
  if (left->rank != right->rank)
    return false;
  for (int i = 0; i < left->rank; i++)
    if (left->dimensions[i].extent != right->dimensions[i].extent)
      return false;
  return true;
}

void describe_contiguous(DescriptorCopy *result, char *base, const Descriptor *shape,
                         const Descriptor *element) {
  Descriptor *array = &result->descriptor;
  *array = (Descriptor){.base = base,
                        .element_bytes = element->element_bytes,
                        .version = DESCRIPTOR_VERSION,
                        .rank = shape->rank,
                        .type = element->type};
  int64_t stride = (int64_t)element->element_bytes;
  for (int i = 0; i < shape->rank; i++) {
    array->dimensions[i] =
        (Dimension){shape->dimensions[i].lower, (int64_t)get_extent(shape, i), stride};
    stride *= array->dimensions[i].extent;
  }
}

/* A term `stride * k` of the distance between two elements, for k from `min` to `max`. */
typedef struct {
  int64_t stride, min, max;
} Term;

enum { MAX_CANDIDATES = 3 };

/* Adds the dimensions of `array` to `terms`, which stay sorted by falling stride. */
static void add_terms(Term *terms, int *term_count, const Descriptor *array, bool is_negated) {
  for (int i = 0; i < array->rank; i++) {
    int64_t stride = labs(array->dimensions[i].stride), last = (int64_t)get_extent(array, i) - 1;
    if (!stride || !last)
      continue;
    int index = 0;
    while (index < *term_count && terms[index].stride > stride)
      index++;
    if (index == *term_count || terms[index].stride != stride) {
      memmove(terms + index + 1, terms + index, (size_t)((*term_count)++ - index) * sizeof *terms);
      terms[index] = (Term){stride, 0, 0};
    }
    if (is_negated)
      terms[index].min -= last;
    else
      terms[index].max += last;
  }
}

static int64_t divide_down(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0);
}

/* True if the sum of the terms may lie in `low..high`. It gives up where a term has many values to
 * try, which does not happen while each stride spans all the smaller terms. */
static bool may_sum_into(const Term *terms, int term_count, int64_t low, int64_t high) {
  if (!term_count)
    return low <= 0 && 0 <= high;
  int64_t rest_min = 0, rest_max = 0;
  for (int i = 1; i < term_count; i++) {
    rest_min += terms[i].stride * terms[i].min;
    rest_max += terms[i].stride * terms[i].max;
  }
  int64_t first = MAX(-divide_down(rest_max - low, terms->stride), terms->min);
  int64_t last = MIN(divide_down(high - rest_min, terms->stride), terms->max);
  if (last - first >= MAX_CANDIDATES)
    return true;
  for (int64_t k = first; k <= last; k++)
    if (may_sum_into(terms + 1, term_count - 1, low - k * terms->stride, high - k * terms->stride))
      return true;
  return false;
}

bool may_overlap(const Descriptor *left, const Descriptor *right) {
  ByteRange left_span = descriptor_get_span(left), right_span = descriptor_get_span(right);
  if ((uintptr_t)left_span.high <= (uintptr_t)right_span.low ||
      (uintptr_t)right_span.high <= (uintptr_t)left_span.low)
    return false;
  Term terms[2 * MAX_RANK];
  int term_count = 0;
  add_terms(terms, &term_count, left, false);
  add_terms(terms, &term_count, right, true);
  int64_t distance = right_span.low - left_span.low;
  return may_sum_into(terms, term_count, distance - (int64_t)left->element_bytes + 1,
                      distance + (int64_t)right->element_bytes - 1);
}
