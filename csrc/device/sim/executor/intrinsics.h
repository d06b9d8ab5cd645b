/* The part of the device interface that never suspends a thread. */
#pragma once
#include "device/sim/executor/worker.h"

/* Reports a STOP with the `length` characters of `text`, and ends the kernel with a sticky error.
 */
EXPORT _Noreturn void cufrt_device_stop(Worker *worker, const char *text, int64_t length,
                                        const char *file, int line);
