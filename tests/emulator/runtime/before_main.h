/* Detects whether the caller runs in a constructor, before the program's `main`. */
#pragma once
#include <stdbool.h>

bool is_before_main(void);
