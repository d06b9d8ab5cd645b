/* The kernel for SUM, MAXVAL, MINVAL, MAXLOC and MINLOC. The launch's geometry alone decides the
 * order in which it combines elements, so a real sum has the same bits in every run. */
#include "device/array_kernels/elements.h"
#include "interface/numbers.h"

enum { BATCH_LENGTH = 8 };

/* Reverses the order of values if `is_minimum`, so that the rest need only find a maximum. */
INLINE Scalar orient(Scalar value, bool is_real, bool is_minimum) {
  value.integer ^= !is_minimum ? 0 : is_real ? INT64_MIN : -1;
  return value;
}

INLINE Scalar load_scalar(const char *address, bool is_real, uint32_t bytes) {
  if (!is_real)
    return (Scalar){.integer = load_integer(address, bytes)};
  return (Scalar){.real = bytes == 4 ? *(const float *)address : *(const double *)address};
}

INLINE uint32_t compare(Scalar left, Scalar right, bool is_real) {
  if (!is_real)
    return left.integer < right.integer   ? ORDER_LESS
           : left.integer > right.integer ? ORDER_GREATER
                                          : ORDER_EQUAL;
  return left.real < right.real    ? ORDER_LESS
         : left.real > right.real  ? ORDER_GREATER
         : left.real == right.real ? ORDER_EQUAL
                                   : ORDER_UNORDERED;
}

INLINE Scalar add(Scalar left, Scalar right, bool is_real) {
  if (is_real)
    return (Scalar){.real = left.real + right.real};
  return (Scalar){.integer = (int64_t)((uint64_t)left.integer + (uint64_t)right.integer)};
}

/* True if `later` replaces the maximum `earlier`. As in flang's runtime, a NaN is the maximum only
 * if every element is a NaN. */
INLINE bool replaces(Scalar later, Scalar earlier, bool is_real, bool is_backward) {
  if (!is_real)
    return later.integer > earlier.integer || (is_backward && later.integer == earlier.integer);
  if (earlier.real != earlier.real)
    return is_backward || later.real == later.real;
  return later.real > earlier.real || (is_backward && later.real == earlier.real);
}

INLINE Accumulator combine(const ReductionArguments *arguments, Accumulator left,
                           Accumulator right) {
  bool is_real = is_floating(arguments->type);
  if (!left.position || !right.position)
    return left.position ? left : right;
  if (arguments->is_sum)
    return (Accumulator){add(left.value, right.value, is_real), 1};
  Accumulator earlier = left.position < right.position ? left : right;
  Accumulator later = left.position < right.position ? right : left;
  return replaces(later.value, earlier.value, is_real, arguments->is_backward) ? later : earlier;
}

/* The elements of one result that one thread reads: `first`, `first + step`, and so on. */
typedef struct {
  const char *array, *mask;
  uint64_t first, step;
} Share;

/* Handles any type, layout and mask, from the element numbered `share.first` on. */
INLINE Accumulator reduce_elements(const ReductionArguments *arguments, Share share,
                                   Accumulator total) {
  const Mask *mask = &arguments->mask;
  bool is_real = is_floating(arguments->type), is_mask_real = is_floating(mask->type);
#pragma GCC unroll 1
  for (uint64_t number = share.first; number < arguments->element_count; number += share.step) {
    Iteration iteration = decode_iteration(arguments->loops, arguments->element_loop_count, number);
    const char *element = share.array + iteration.offsets[0];
    Scalar value = load_scalar(element, is_real, arguments->type.part_bytes);
    if (mask->base) {
      const char *selector = share.mask + iteration.offsets[1];
      Scalar operand = load_scalar(selector, is_mask_real, mask->type.part_bytes);
      NOTE_ACCESS(selector, mask->type.part_bytes, 0, 1, false);
      if (!(compare(operand, mask->threshold, is_mask_real) & mask->accepted_orders))
        continue;
    }
    NOTE_ACCESS(element, arguments->type.part_bytes, 0, 1, false);
    value = orient(value, is_real, arguments->is_minimum);
    total = combine(arguments, total, (Accumulator){value, number + 1});
  }
  return total;
}

/* Handles the whole batches of an unmasked share with one stride, and advances `share->first` past
 * them. The last three parameters are constants at each call. */
INLINE Accumulator reduce_batches(const ReductionArguments *arguments, Share *share, bool is_sum,
                                  bool is_real, uint32_t bytes) {
  Accumulator total = {{0}, 0};
  int64_t stride = arguments->loops[0].increments[0];
  int64_t step_bytes = stride * (int64_t)share->step;
#pragma GCC unroll 1
  for (; share->first + (BATCH_LENGTH - 1) * share->step < arguments->element_count;
       share->first += BATCH_LENGTH * share->step) {
    const char *first = share->array + (int64_t)share->first * stride;
    Scalar batch[BATCH_LENGTH];
#pragma GCC unroll 8
    for (int i = 0; i < BATCH_LENGTH; i++)
      batch[i] = load_scalar(first + i * step_bytes, is_real, bytes);
    NOTE_ACCESS(first, bytes, step_bytes, BATCH_LENGTH, false);
    if (is_sum) {
#pragma GCC unroll 8
      for (int i = 0; i < BATCH_LENGTH; i++)
        total = (Accumulator){add(total.value, batch[i], is_real), 1};
      continue;
    }
    Scalar best = orient(batch[0], is_real, arguments->is_minimum);
    uint32_t best_index = 0;
#pragma GCC unroll 8
    for (uint32_t i = 1; i < BATCH_LENGTH; i++) {
      Scalar value = orient(batch[i], is_real, arguments->is_minimum);
      bool is_better = replaces(value, best, is_real, arguments->is_backward);
      best = is_better ? value : best;
      best_index = is_better ? i : best_index;
    }
    if (!total.position || replaces(best, total.value, is_real, arguments->is_backward))
      total = (Accumulator){best, share->first + best_index * share->step + 1};
  }
  return total;
}

INLINE Accumulator reduce_typed_batches(const ReductionArguments *arguments, Share *share,
                                        bool is_sum) {
  uint32_t bytes = arguments->type.part_bytes;
  if (is_floating(arguments->type))
    return bytes == 4 ? reduce_batches(arguments, share, is_sum, true, 4)
                      : reduce_batches(arguments, share, is_sum, true, 8);
  return bytes == 4 ? reduce_batches(arguments, share, is_sum, false, 4)
                    : reduce_batches(arguments, share, is_sum, false, 8);
}

INLINE Accumulator reduce_share(const ReductionArguments *arguments, uint64_t result_index,
                                uint64_t first, uint64_t step) {
  Accumulator total = {{0}, 0};
  if (!arguments->array) {
    const Accumulator *partials = arguments->partials + result_index * arguments->element_count;
#pragma GCC unroll 1
    for (uint64_t part = first; part < arguments->element_count; part += step)
      total = combine(arguments, total, partials[part]);
    return total;
  }
  Iteration start = decode_iteration(arguments->loops + arguments->element_loop_count,
                                     arguments->result_loop_count, result_index);
  Share share = {arguments->array + start.offsets[0],
                 arguments->mask.base ? arguments->mask.base + start.offsets[1] : NULL, first,
                 step};
  if (!arguments->mask.base && arguments->element_loop_count == 1 &&
      arguments->type.part_bytes >= 4)
    total = arguments->is_sum ? reduce_typed_batches(arguments, &share, true)
                              : reduce_typed_batches(arguments, &share, false);
  return reduce_elements(arguments, share, total);
}

INLINE void store_result(const ReductionArguments *arguments, uint64_t result_index,
                         Accumulator total) {
  uint32_t bytes = arguments->result_type.part_bytes;
  char *result = arguments->results + result_index * bytes;
  bool is_real = is_floating(arguments->type);
  Scalar value = total.position ? orient(total.value, is_real, arguments->is_minimum)
                                : arguments->empty_result;
  if (arguments->returns_position)
    store_integer(result, bytes, (int64_t)total.position);
  else if (is_real)
    STORE_REAL(result, bytes, value.real);
  else
    store_integer(result, bytes, value.integer);
  NOTE_ACCESS(result, bytes, 0, 1, true);
}

KERNEL(reduce, ReductionArguments) {
  SHARED int64_t shared_values[BLOCK_THREADS];
  SHARED uint64_t shared_positions[BLOCK_THREADS];
  const uint32_t thread = get_thread_index(), lane_count = ARGUMENTS->lane_count;
  const uint32_t block_results = BLOCK_THREADS / lane_count, part_count = ARGUMENTS->part_count;
  const uint32_t lane_stride = ARGUMENTS->has_adjacent_lanes ? 1 : block_results;
  const uint32_t lane = thread / lane_stride % lane_count;
  const uint32_t slot =
      ARGUMENTS->has_adjacent_lanes ? thread / lane_count : thread % block_results;
  const uint32_t part = get_block_index() % part_count;
#pragma GCC unroll 1
  for (uint64_t first_result = (uint64_t)(get_block_index() / part_count) * block_results;
       first_result < ARGUMENTS->result_count;
       first_result += (uint64_t)(get_block_count() / part_count) * block_results) {
    uint64_t result_index = first_result + slot;
    bool has_result = result_index < ARGUMENTS->result_count;
    Accumulator total = {{0}, 0};
    if (has_result)
      total = reduce_share(ARGUMENTS, result_index, (uint64_t)part * lane_count + lane,
                           (uint64_t)part_count * lane_count);
#pragma GCC unroll 1
    for (uint32_t distance = lane_count / 2; distance; distance /= 2) {
      if (lane >= distance && lane < 2 * distance) {
        shared_values[thread] = total.value.integer;
        shared_positions[thread] = total.position;
      }
      synchronize_block();
      if (lane < distance) {
        uint32_t partner = thread + distance * lane_stride;
        Accumulator other = {{.integer = shared_values[partner]}, shared_positions[partner]};
        total = combine(ARGUMENTS, total, other);
      }
    }
    synchronize_block(); /* the next round writes the shared arrays again */
    if (!has_result || lane)
      continue;
    if (ARGUMENTS->results)
      store_result(ARGUMENTS, result_index, total);
    else
      ARGUMENTS->partials[result_index * part_count + part] = total;
  }
}
