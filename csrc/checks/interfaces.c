#include "checks/interfaces.h"

#include "ledger/errors.h"

/* An argument of this type matches an argument of any other type. */
static const char any_type[] = "any type";

static bool is_same_type(const char *passed, size_t passed_length, const char *expected,
                         size_t expected_length) {
  size_t prefix_length = passed_length - MIN(passed_length, strlen(any_type));
  if (!strncmp(passed + prefix_length, any_type, strlen(any_type)))
    return !strncmp(passed, expected, prefix_length);
  return passed_length == expected_length && !strncmp(passed, expected, passed_length);
}

/* Copies the first entry of `types`, a list whose entries end in semicolons, to `text`. */
static void copy_argument_type(char *text, size_t capacity, const char *types) {
  types = *types ? types : "nothing";
  snprintf(text, capacity, "%.*s", (int)strcspn(types, ";"), types);
}

bool check_interface(const Launch *launch, const Procedure *kernel, const char *passed) {
  const char *expected = kernel->names + kernel->root->offset;
  if (LIKELY(!strcmp(passed, expected)))
    return true;
  for (int number = 1; *passed || *expected; number++) {
    size_t passed_length = strcspn(passed, ";"), expected_length = strcspn(expected, ";");
    if (!*passed || !*expected || !is_same_type(passed, passed_length, expected, expected_length)) {
      ErrorReport report = {.cause = CAUSE_WRONG_INTERFACE,
                            .site = launch->site,
                            .argument_number = (uint16_t)number};
      COPY_TEXT(report.kernel, launch->kernel);
      copy_argument_type(report.text, sizeof report.text, passed);
      copy_argument_type(report.other_text, sizeof report.other_text, expected);
      error_raise(&report);
      return false;
    }
    passed += passed_length + 1;
    expected += expected_length + 1;
  }
  return true;
}
