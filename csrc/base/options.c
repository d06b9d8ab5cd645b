#include "interface/options.h"

#include <stdlib.h>

const OptionDefinition cufrt_options[OPTION_COUNT] = {
#define OPTION(name, default_value, is_public, description)                                        \
  {"CUFRT_" #name, default_value, is_public, description},
#include "interface/options.def"
#undef OPTION
};

const char *cufrt_get_option(Option option) {
  const char *value = getenv(cufrt_options[option].variable);
  return value && *value ? value : cufrt_options[option].default_value;
}
