/* The macros, process state and error handling that all of the core shares. */
#pragma once
#include "base/lock.h"
#include "include/cufrt.h"
#include "interface/ledger_format.h"
#include "interface/numbers.h"
#include "interface/options.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define PRINTF(index) __attribute__((format(printf, index, index + 1)))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, unit) (((value) + (unit) - 1) / (unit) * (unit))
#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%.*s", (int)sizeof(array) - 1, text)

/* Records live in a file that Python also maps, so they are plain fields with atomic access. */
#define LOAD(lvalue) __atomic_load_n(&(lvalue), __ATOMIC_RELAXED)
#define STORE(lvalue, value) __atomic_store_n(&(lvalue), value, __ATOMIC_RELAXED)
#define ACQUIRE(lvalue) __atomic_load_n(&(lvalue), __ATOMIC_ACQUIRE)
#define RELEASE(lvalue, value) __atomic_store_n(&(lvalue), value, __ATOMIC_RELEASE)

/* cufrt runs only on x86-64 Linux. */
enum { SYSTEM_PAGE_BYTES = 4096 };

typedef uint16_t Site;

extern bool auditing;    /* an error is recorded and does not stop the program */
extern unsigned checks;  /* the enabled CHECK_ bits of the simulated device */
extern bool is_stopping; /* the core itself is ending the program */
extern bool is_forked;   /* this is the child of a process that used the runtime */

extern const char *const space_names[4];
#define UNKNOWN_SPACE_FORMAT                                                                       \
  "unknown memory space %d: expected 0 (host), 1 (pinned), 2 (device) or 3 (managed)"

/* Sets the text of cufrt_error() and returns `code`. */
PRINTF(2) int fail(int code, const char *format, ...);

/* Allocate the core's own small objects. Exit the process if host memory is exhausted. */
void *allocate_zeroed(size_t bytes);
void *grow_array(void *array, size_t count, size_t item_bytes);
#define APPEND(array, count, ...)                                                                  \
  ((array) = grow_array(array, count, sizeof *(array)), (array)[(count)++] = (__VA_ARGS__))

/* Returns false under CUFRT_POOL=off: each allocation and free then calls CUDA directly. */
bool is_pooling_enabled(void);

uint64_t get_monotonic_ns(void);
