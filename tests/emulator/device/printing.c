/* See printing.h. */
#include "printing.h"

#include "access.h"
#include "thread.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* CUDA prints conversions beyond this limit verbatim. */
enum { MAX_ARGUMENTS = 32 };

typedef struct {
  int line;
  uint64_t next_character, next_argument;
  int argument_count;
} Call;

/* `%[flags][width][.precision][size]type`. `precision` is -1 if omitted. */
typedef struct {
  char flags[8];
  int width, precision, short_modifier_count;
  bool is_long;
  char type;
} Conversion;

static FILE *buffer;
static char *buffered_text;
static size_t buffered_bytes;

static char read_character(const Call *call, uint64_t address) {
  return *(char *)access_check(call->line, READ, GENERIC, address, 1);
}

static char peek_character(const Call *call) { return read_character(call, call->next_character); }
static char consume_character(Call *call) { return read_character(call, call->next_character++); }
static bool accept_character(Call *call, char expected) {
  return peek_character(call) == expected && consume_character(call);
}

/* Each argument is aligned to its own size. */
static void *read_argument(Call *call, size_t bytes) {
  uint64_t address = round_up(call->next_argument, bytes);
  call->next_argument = address + bytes;
  call->argument_count++;
  return access_check(call->line, READ, GENERIC, address, bytes);
}

static int read_number(Call *call) {
  if (accept_character(call, '*'))
    return *(int *)read_argument(call, sizeof(int));
  int number = 0;
  while (isdigit(peek_character(call)))
    number = 10 * number + (consume_character(call) - '0');
  return number;
}

static Conversion read_conversion(Call *call) {
  Conversion conversion = {.precision = -1};
  for (size_t i = 0; i + 1 < sizeof conversion.flags && memchr("#0 +-", peek_character(call), 5);
       i++)
    conversion.flags[i] = consume_character(call);
  conversion.width = read_number(call);
  if (accept_character(call, '.'))
    conversion.precision = read_number(call);
  while (accept_character(call, 'h'))
    conversion.short_modifier_count++;
  while (accept_character(call, 'l'))
    conversion.is_long = true;
  conversion.type = consume_character(call);
  return conversion;
}

/* Copies at most `precision` characters from `address`, which then needs no null terminator. */
static char *copy_string(const Call *call, uint64_t address, int precision) {
  if (!address)
    return strdup("(null)");
  int length = 0;
  while (length != precision && read_character(call, address + length))
    length++;
  char *text = allocate_zeroed(length + 1);
  for (int i = 0; i < length; i++)
    text[i] = read_character(call, address + i);
  return text;
}

static void print_conversion(Call *call) {
  Conversion conversion = read_conversion(call);
  char type = conversion.type, format[32];
  if (!type || !strchr("cdiouxXpeEfgGaAs", type) || conversion.short_modifier_count > 1)
    exit_with_error("vprintf in %s: unsupported conversion %%%c", current_launch->kernel->name,
                    type);
  bool is_integer = strchr("diouxX", type);
  const char *size = !is_integer                       ? ""
                     : conversion.is_long              ? "ll"
                     : conversion.short_modifier_count ? "h"
                                                       : "";
  snprintf(format, sizeof format, "%%%s*.*%s%c", conversion.flags, size, type);

  int width = conversion.width, precision = conversion.precision;
  if (type == 's') {
    char *text = copy_string(call, *(uint64_t *)read_argument(call, 8), precision);
    fprintf(buffer, format, width, precision, text);
    free(text);
  } else if (type == 'p' || (is_integer && conversion.is_long)) {
    fprintf(buffer, format, width, precision, *(uint64_t *)read_argument(call, 8));
  } else if (type == 'c' || is_integer) {
    fprintf(buffer, format, width, precision, *(int *)read_argument(call, 4));
  } else {
    fprintf(buffer, format, width, precision, *(double *)read_argument(call, 8));
  }
}

int32_t printing_vprintf(int line, uint64_t format, uint64_t arguments) {
  thread_yield();
  if (!format)
    return -1;
  if (!buffer && !(buffer = open_memstream(&buffered_text, &buffered_bytes)))
    exit_with_error("the host is out of memory");
  Call call = {.line = line, .next_character = format, .next_argument = arguments};
  for (char character; (character = consume_character(&call));) {
    if (character != '%' || accept_character(&call, '%') || call.argument_count >= MAX_ARGUMENTS)
      fputc(character, buffer);
    else
      print_conversion(&call);
  }
  return call.argument_count;
}

void printing_fail_assertion(int line, uint64_t message, uint64_t file, uint32_t source_line) {
  Call call = {.line = line};
  char *text = copy_string(&call, message, -1), *file_name = copy_string(&call, file, -1);
  fprintf(stderr, "%s:%u: Assertion `%s` failed.\n", file_name, source_line, text);
  free(text);
  free(file_name);
  thread_fail(cudaErrorAssert, line, "assertion failed");
}

void printing_flush(void) {
  if (!buffer)
    return;
  fclose(buffer);
  buffer = NULL;
  fwrite(buffered_text, 1, buffered_bytes, stdout);
  fflush(stdout);
  free(buffered_text);
}
