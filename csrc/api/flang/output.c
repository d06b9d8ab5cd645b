/* Keeps the output of host code and kernels in order, and flushed in case the program is killed. */
#include "api/flang/flang_runtime.h"
#include "device/wait_elision.h"
#include "interface/program.h"
#include "ledger/sites.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEFAULT_OUTPUT_UNIT = 6 };

static bool has_printing_kernels, is_terminal_simulated;

void cufrt_keep_output_in_order(void) {
  has_printing_kernels = true;
  disable_wait_elision(); /* a kernel's output appears at the next wait */
}

/* Programs are linked with --wrap for this and the next function. */
EXPORT int __wrap_isatty(int file) {
  return (is_terminal_simulated && file == STDOUT_FILENO) || isatty(file);
}

static void flush_unit(int unit) {
  get_flang_runtime()->end_statement(get_flang_runtime()->begin_flush(unit, NULL, 0));
}

/* flang flushes each statement only to a terminal, and calls isatty() at a unit's first use. */
EXPORT void __wrap__FortranAProgramStart(int argc, const char **argv, const char **environment,
                                         const void *defaults) {
  get_flang_runtime()->program_start(argc, argv, environment, defaults);
  if (!auditing && !has_printing_kernels)
    return;
  setvbuf(stdout, NULL, _IOLBF, 0);
  is_terminal_simulated = true;
  flush_unit(DEFAULT_OUTPUT_UNIT);
  is_terminal_simulated = false;
}

/* Kernels of the simulated device print to a unit of their own, whose file is in memory. Only one
 * kernel runs at a time. */
static struct {
  bool is_open;
  int unit, file;
  off_t forwarded_bytes;
} device_output;

static void open_device_output(void) {
  const FlangRuntime *flang = get_flang_runtime();
  char path[32];
  device_output.file = memfd_create("cufrt-device-output", MFD_CLOEXEC);
  int length = snprintf(path, sizeof path, "/proc/self/fd/%d", device_output.file);
  IoStatement statement = flang->begin_open(NULL, 0);
  flang->set_file(statement, path, (size_t)length);
  flang->get_new_unit(statement, &device_output.unit, sizeof(int));
  flang->end_statement(statement);
  device_output.is_open = true;
}

EXPORT int cufrt_get_device_unit(int unit) {
  if (unit != DEFAULT_OUTPUT_UNIT)
    return unit;
  if (!device_output.is_open)
    open_device_output();
  return device_output.unit;
}

EXPORT void cufrt_flush_device_output(void) {
  char text[4096];
  if (!device_output.is_open)
    return;
  flush_unit(device_output.unit);
  for (ssize_t bytes;
       (bytes = pread(device_output.file, text, sizeof text, device_output.forwarded_bytes)) > 0;) {
    fwrite(text, 1, (size_t)bytes, stdout);
    device_output.forwarded_bytes += bytes;
  }
  fflush(stdout);
  fallocate(device_output.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
            device_output.forwarded_bytes);
}
