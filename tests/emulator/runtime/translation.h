/* Compiles PTX with the Python translator, and loads the result. */
#pragma once
#include "../prelude/image.h"

/* Returns a new instance of the image for `ptx`. Exits the process if `ptx` is unsupported. */
Image *translate_ptx(const char *ptx);
