/* If only a section of an array is mapped, device code still indexes from the array's start, so it
 * gets a base address that may lie outside the device copy. The launch check must accept that
 * address. */
#pragma once
#include "mapping/mappings.h"

/* The address of data that has no device copy and must not be accessed. It is never valid
 * memory. */
#define NO_DEVICE_COPY ((char *)4096)

/* Translates the start of an array of which `mapping` holds a part, and records the result. */
char *section_translate_base(const Mapping *mapping, const char *array);

/* Returns true for NO_DEVICE_COPY, and for a result of section_translate_base() whose mapping still
 * exists. */
bool is_section_base(const void *address);
