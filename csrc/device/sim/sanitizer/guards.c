#include "device/sim/sanitizer/guards.h"

#include "device/sim/sanitizer/reports.h"
#include "device/sim/sanitizer/sanitizer.h"
#include "device/sim/sanitizer/uninitialized.h"

static bool is_guard_intact(const char *guard) {
  return (unsigned char)guard[0] == GUARD_VALUE && !memcmp(guard, guard + 1, GUARD_BYTES - 1);
}

static void write_guards(Extent extent) {
  memset(extent.start - GUARD_BYTES, GUARD_VALUE, GUARD_BYTES);
  memset(extent.start + extent.bytes, GUARD_VALUE, GUARD_BYTES);
}

static void begin_access_with_guards(Sanitizer *sanitizer, Extent extent) {
  begin_device_access(sanitizer);
  unprotect_range(&sanitizer->memory->protection, extent.start - GUARD_BYTES,
                  extent.bytes + 2 * GUARD_BYTES);
}

void initialize_allocation(Sanitizer *sanitizer, Extent extent) {
  begin_access_with_guards(sanitizer, extent);
  write_guards(extent);
  if (checks & CHECK_UNSET)
    poison_range(sanitizer, extent.start, extent.bytes);
  end_device_access(sanitizer);
}

void check_guards(Sanitizer *sanitizer, const void *address, Site site, const char *kernel_name) {
  Extent extent = find_extent(sanitizer->memory, address);
  if (!extent.start)
    return;
  begin_access_with_guards(sanitizer, extent);
  bool has_underrun = !is_guard_intact(extent.start - GUARD_BYTES);
  bool has_overrun = !is_guard_intact(extent.start + extent.bytes);
  if (has_underrun || has_overrun)
    write_guards(extent);
  end_device_access(sanitizer);
  if ((!has_underrun && !has_overrun) || !kernel_name)
    return;
  ErrorReport report = {.cause = has_overrun ? CAUSE_WRITE_PAST_END : CAUSE_WRITE_BEFORE_START,
                        .site = site,
                        .bytes = extent.bytes};
  set_allocation_sites(&report, extent);
  COPY_TEXT(report.kernel, kernel_name);
  error_raise(&report);
}

/* Returns true if the bounds check has reported the running kernel's overrun at its access. */
static bool is_overrun_reported(const Checker *checker) {
  return checker->kernel.has_overrun && checks & CHECK_BOUNDS;
}

void write_shared_guard(const Checker *checker, char *shared_area) {
  memset(shared_area + checker->kernel.command->launch.dynamic_shared_bytes, GUARD_VALUE,
         GUARD_BYTES);
}

void check_shared_guard(const Checker *checker, const char *shared_area) {
  size_t bytes = checker->kernel.command->launch.dynamic_shared_bytes;
  if (is_guard_intact(shared_area + bytes) || is_overrun_reported(checker))
    return;
  ErrorReport report = make_kernel_error(checker, CAUSE_WRITE_PAST_END, NULL, 0);
  report.bytes = bytes;
  COPY_TEXT(report.subject, "dynamic shared memory");
  error_raise(&report);
}

void check_kernel_guards(const Checker *checker) {
  const Command *command = checker->kernel.command;
  const char *kernel_name = is_overrun_reported(checker) ? NULL : command->name;
  for (size_t i = 0; i < command->range_count; i++)
    if (command->ranges[i].is_written)
      check_guards(checker->sanitizer, command->ranges[i].start, command->site, kernel_name);
}
