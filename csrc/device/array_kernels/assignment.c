/* The kernels for fills, strided copies and type conversions. */
#include "device/array_kernels/elements.h"

enum { COPY_BATCH = 4 };

typedef struct {
  char *to;
  const char *from;
  uint64_t length;
} Run;

INLINE Run get_run(const AssignmentArguments *arguments, uint64_t item) {
  Iteration iteration = decode_iteration(arguments->loops, arguments->loop_count, item);
  uint64_t remaining =
      arguments->run_dimension_extent - iteration.outermost_index * arguments->run_length;
  return (Run){arguments->to + iteration.offsets[0],
               arguments->from ? arguments->from + iteration.offsets[1] : NULL,
               remaining < arguments->run_length ? remaining : arguments->run_length};
}

INLINE void note_run(const AssignmentArguments *arguments, Run run) {
  if (run.from) {
    NOTE_ACCESS(run.from, arguments->types[1].bytes, arguments->run_strides[1], run.length, false);
  }
  NOTE_ACCESS(run.to, arguments->types[0].bytes, arguments->run_strides[0], run.length, true);
}

/* Loading a batch before storing any of it keeps several loads of a thread in flight. */
#define COPY_KERNEL(name, Unit)                                                                    \
  KERNEL(name, AssignmentArguments) {                                                              \
    const int64_t to_stride = ARGUMENTS->run_strides[0], from_stride = ARGUMENTS->run_strides[1];  \
    const Unit value = get_inline_##Unit(ARGUMENTS->value);                                        \
    FOR_EACH_ITEM(item, ARGUMENTS->item_count) {                                                   \
      Run run = get_run(ARGUMENTS, item);                                                          \
      _Pragma("GCC unroll 1") for (uint64_t done = 0; done < run.length; done += COPY_BATCH) {     \
        Unit batch[COPY_BATCH] = {value, value, value, value};                                     \
        _Pragma("GCC unroll 4") for (uint64_t i = 0; i < COPY_BATCH; i++) {                        \
          if (run.from && done + i < run.length)                                                   \
            batch[i] = *(const Unit *)(run.from + (int64_t)(done + i) * from_stride);              \
        }                                                                                          \
        _Pragma("GCC unroll 4") for (uint64_t i = 0; i < COPY_BATCH; i++) {                        \
          if (done + i < run.length)                                                               \
            *(Unit *)(run.to + (int64_t)(done + i) * to_stride) = batch[i];                        \
        }                                                                                          \
      }                                                                                            \
      note_run(ARGUMENTS, run);                                                                    \
    }                                                                                              \
  }

typedef uint64_t Pair __attribute__((vector_size(16)));

#define get_inline_uint8_t(value) ((uint8_t)(value)[0])
#define get_inline_uint16_t(value) ((uint16_t)(value)[0])
#define get_inline_uint32_t(value) ((uint32_t)(value)[0])
#define get_inline_uint64_t(value) ((value)[0])
#define get_inline_Pair(value) ((Pair){(value)[0], (value)[1]})

COPY_KERNEL(copy_1, uint8_t)
COPY_KERNEL(copy_2, uint16_t)
COPY_KERNEL(copy_4, uint32_t)
COPY_KERNEL(copy_8, uint64_t)
COPY_KERNEL(copy_16, Pair)

/* Truncates, or pads with blanks. */
INLINE void convert_string(char *to, ElementType to_type, const char *from, uint64_t from_bytes) {
#pragma GCC unroll 1
  for (uint64_t i = 0; i < to_type.bytes; i++)
    to[i] = i < from_bytes ? from[i] : i & (to_type.part_bytes - 1) ? 0 : ' ';
}

INLINE void convert_number(char *to, ElementType to_type, const char *from, ElementType from_type) {
  if (is_floating(from_type)) {
    WidestReal value = load_real(from, from_type.part_bytes);
    if (is_floating(to_type))
      STORE_REAL(to, to_type.part_bytes, value);
    else
      store_integer(to, to_type.part_bytes, (int64_t)value);
  } else {
    int64_t value = load_integer(from, from_type.part_bytes);
    value = from_type.category == ELEMENT_LOGICAL ? value != 0 : value;
    if (is_floating(to_type))
      STORE_REAL(to, to_type.part_bytes, value);
    else
      store_integer(to, to_type.part_bytes, value);
  }
  if (to_type.category == ELEMENT_COMPLEX) {
    WidestReal imaginary = from_type.category == ELEMENT_COMPLEX
                               ? load_real(from + from_type.part_bytes, from_type.part_bytes)
                               : 0;
    STORE_REAL(to + to_type.part_bytes, to_type.part_bytes, imaginary);
  }
}

KERNEL(convert, AssignmentArguments) {
  const ElementType to_type = ARGUMENTS->types[0], from_type = ARGUMENTS->types[1];
  FOR_EACH_ITEM(item, ARGUMENTS->item_count) {
    Run run = get_run(ARGUMENTS, item);
#pragma GCC unroll 1
    for (int64_t i = 0; i < (int64_t)run.length; i++) {
      char *to = run.to + i * ARGUMENTS->run_strides[0];
      const char *from = run.from + i * ARGUMENTS->run_strides[1];
      if (to_type.category == ELEMENT_CHARACTER)
        convert_string(to, to_type, from, from_type.bytes);
      else
        convert_number(to, to_type, from, from_type);
    }
    note_run(ARGUMENTS, run);
  }
}
