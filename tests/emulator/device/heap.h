/* `malloc` and `free` in device code. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns 0 when the heap is full. */
uint64_t heap_malloc(uint64_t bytes);
void heap_free(int line, uint64_t address);

size_t heap_get_limit(void);
/* Returns false, without changing the limit, once a kernel has used the heap. */
bool heap_set_limit(size_t bytes);
/* Clears the usage count and restores the default limit. `global_reset` frees the memory. */
void heap_reset(void);
