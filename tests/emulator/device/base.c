/* See base.h. */
#include "base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

static uint64_t random_state;

static void print_message(const char *format, va_list arguments) {
  fputs("emulator: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
}

void log_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_message(format, arguments);
  va_end(arguments);
}

void exit_with_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_message(format, arguments);
  va_end(arguments);
  /* Exit handlers would call back into the library. */
  _exit(EX_SOFTWARE);
}

void *checked_realloc(void *allocation, size_t bytes) {
  allocation = realloc(allocation, bytes ? bytes : 1);
  if (!allocation)
    exit_with_error("the host is out of memory");
  return allocation;
}

void *allocate_zeroed(size_t bytes) { return memset(checked_realloc(NULL, bytes), 0, bytes); }

/* A linear congruential generator. Returns the upper 32 bits, since the lower ones are weak. */
static uint32_t draw_random_word(void) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return random_state >> 32;
}

void seed_random_generator(uint64_t seed) { random_state = seed; }
uint32_t draw_random_below(uint32_t limit) { return (uint64_t)draw_random_word() * limit >> 32; }

void fill_with_poison(void *data, size_t bytes) {
  /* No byte is zero, and an exponent is large without being that of a NaN. */
  const uint32_t always_set = 0x70010101, never_set = 0x00800000;
  unsigned char *to = data;
  size_t word_bytes = bytes - bytes % sizeof(uint32_t);
  for (size_t offset = 0; offset < word_bytes; offset += sizeof(uint32_t)) {
    uint32_t word = (draw_random_word() | always_set) & ~never_set;
    memcpy(to + offset, &word, sizeof word);
  }
  memset(to + word_bytes, 0x7B, bytes - word_bytes);
}
