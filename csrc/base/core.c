#include "base/core.h"

#include <stdarg.h>
#include <time.h>

bool auditing, is_stopping, is_forked;
unsigned checks;
_Thread_local unsigned held_ranks;
const char *const space_names[4] = {"host", "pinned", "device", "managed"};

/* The message of cufrt_error() is on the heap, since static thread-local storage is scarce in a
 * library that Python loads late. */
enum { MAX_FAILURE_MESSAGE_BYTES = 512 };
static pthread_key_t message_key;

__attribute__((constructor)) static void create_message_key(void) {
  pthread_key_create(&message_key, free);
}

int fail(int code, const char *format, ...) {
  char *message = allocate_zeroed(MAX_FAILURE_MESSAGE_BYTES);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, MAX_FAILURE_MESSAGE_BYTES, format, arguments);
  va_end(arguments);
  free(pthread_getspecific(message_key));
  pthread_setspecific(message_key, message);
  return code;
}

const char *cufrt_error(void) {
  const char *message = pthread_getspecific(message_key);
  return message ? message : "";
}

static void *require_memory(void *memory) {
  if (!memory) {
    fputs("cufrt: out of host memory\n", stderr);
    _Exit(2);
  }
  return memory;
}

void *allocate_zeroed(size_t bytes) { return require_memory(calloc(1, bytes ? bytes : 1)); }

void *grow_array(void *array, size_t count, size_t item_bytes) {
  bool is_full = (count & (count - 1)) == 0;
  return is_full ? require_memory(realloc(array, MAX(2 * count, 1) * item_bytes)) : array;
}

bool is_pooling_enabled(void) {
  const char *setting = cufrt_get_option(OPTION_POOL);
  return strcmp(setting, "0") && strcasecmp(setting, "off");
}

uint64_t get_monotonic_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}
