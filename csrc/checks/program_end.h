/* The checks that run at the program's end, while its memory still exists. */
#pragma once
#include "base/core.h"

/* Adds the writable data of the module that contains `address` to the roots of the leak search. */
void program_add_module(const void *address);
