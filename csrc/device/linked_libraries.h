/* Whether the process holds code that can call CUDA without passing through this library. */
#pragma once
#include <stdbool.h>

/* False only if, when this library was loaded, the process held no MPI and no shared library but
 * the language runtimes. Python, libcudart, NCCL and any unknown library make it true. */
bool may_have_foreign_cuda_calls(void);
