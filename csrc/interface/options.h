/* The CUFRT_* environment variables, for the core and for Python. */
#pragma once
#include <stdbool.h>

typedef enum {
#define OPTION(name, default_value, is_public, description) OPTION_##name,
#include "interface/options.def"
#undef OPTION
  OPTION_COUNT
} Option;

typedef struct {
  const char *variable, *default_value;
  bool is_public;
  const char *description;
} OptionDefinition;

#pragma GCC visibility push(default)
extern const OptionDefinition cufrt_options[OPTION_COUNT];

/* Returns the variable's current value, or else its default, which may be NULL. */
const char *cufrt_get_option(Option option);
#pragma GCC visibility pop
