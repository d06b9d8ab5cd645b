/* The header that every translated module includes. */
#pragma once
#include "floats.h"
#include "image.h"
#include "integers.h"
#include "lanes.h"

extern Image image;
#define machine (image.machine)

/* Poisons every byte of an uninitialized register or parameter. */
#define FILL_WITH_POISON(array) __builtin_memset(array, 0x7B, sizeof array)
