/* See calls.h. */
#include "calls.h"

#include "before_main.h"
#include "modules.h"

#include <pthread.h>
#include <stdlib.h>

cudaError_t sticky_error;
static _Thread_local cudaError_t last_error;
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool is_started;

int call_lock(void) { return pthread_mutex_lock(&mutex); }

void call_unlock(int *unused) {
  (void)unused;
  pthread_mutex_unlock(&mutex);
}

static uint64_t read_integer_variable(const char *name) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : 0;
}

void call_start_runtime(const char *function) {
  if (is_registration_in_progress())
    exit_with_error(
        "%s starts the runtime between __cudaRegisterFatBinary and __cudaRegisterFatBinaryEnd",
        function);
  if (is_started)
    return;
  if (read_integer_variable("EMULATOR_FORBID_START_BEFORE_MAIN") && is_before_main())
    exit_with_error("%s starts the runtime before main", function);
  is_started = true;
  seed_random_generator(read_integer_variable("EMULATOR_SEED"));
}

void call_stop_runtime(void) {
  is_started = false;
  sticky_error = last_error = cudaSuccess;
}

cudaError_t set_last_error(cudaError_t error) { return last_error = error; }

cudaError_t cudaPeekAtLastError(void) {
  STARTS_RUNTIME;
  return sticky_error ? sticky_error : last_error;
}

cudaError_t cudaGetLastError(void) {
  STARTS_RUNTIME;
  cudaError_t error = sticky_error ? sticky_error : last_error;
  last_error = cudaSuccess;
  return error;
}
