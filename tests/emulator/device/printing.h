/* `vprintf` in device code. Each call's output is contiguous, and buffered until
 * `printing_flush`. */
#pragma once
#include <stdint.h>

/* `format` and `arguments` are generic addresses. Returns the number of arguments read. */
int32_t printing_vprintf(int line, uint64_t format, uint64_t arguments);

/* `__assertfail`: prints the message, and fails the kernel. */
void printing_fail_assertion(int line, uint64_t message, uint64_t file, uint32_t source_line);
void printing_flush(void);
