/* Logging, host allocation, the seeded random generator and poison values. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, position + 1)))

/* Prints the cause of a failing call to stderr, since a CUDA error code carries no detail. */
PRINTF_LIKE(1) void log_error(const char *format, ...);
/* Prints a message and exits with status 70, for failures that have no CUDA error code. */
PRINTF_LIKE(1) _Noreturn void exit_with_error(const char *format, ...);

/* Like `calloc` and `realloc`, but exit the process if the allocation fails. */
void *allocate_zeroed(size_t bytes);
void *checked_realloc(void *allocation, size_t bytes);

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

void seed_random_generator(uint64_t seed);
uint32_t draw_random_below(uint32_t limit);
/* Fills `data` with poison values. These are very large as integers, floats or pointers, so an
 * uninitialized read changes the result. */
void fill_with_poison(void *data, size_t bytes);
