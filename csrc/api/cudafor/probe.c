/* The `cufrt` module's probe. */
#include "api/cudafor/arguments.h"
#include "ledger/errors.h"

typedef struct {
  int64_t device_pointer, host_pointer, bytes;
  int32_t space, device, state, line, free_line;
  char file[256], free_file[256];
  int64_t mapped_to;
} FortranProbe;

static cufrt_probe_result probe_or_die(AnyArgument variable) {
  cufrt_probe_result found;
  if (cufrt_probe(get_address(variable), &found))
    exit_with_fatal_error(site_get_current());
  return found;
}

EXPORT int FOR(space)(AnyArgument variable) { return probe_or_die(variable).space; }

EXPORT void FOR(probe)(AnyArgument variable, FortranProbe *result) {
  cufrt_probe_result found = probe_or_die(variable);
  FortranProbe filled = {(intptr_t)found.device_pointer,
                         (intptr_t)found.host_pointer,
                         (int64_t)found.bytes,
                         found.space,
                         found.device,
                         found.state,
                         found.line,
                         found.free_line,
                         "",
                         "",
                         (intptr_t)cufrt_mapped_address(get_address(variable))};
  set_text(filled.file, sizeof filled.file, found.file ? found.file : "");
  set_text(filled.free_file, sizeof filled.free_file, found.free_file ? found.free_file : "");
  *result = filled;
}

EXPORT void FOR(assert_space)(AnyArgument variable, cufrt_space space) {
  int error = cufrt_assert_space(get_address(variable), space, NULL, 0);
  exit_unless_reported(error);
}
