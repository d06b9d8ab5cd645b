/* Installs a translated module on the device, as the driver does after JIT compilation. */
#pragma once
#include "../prelude/image.h"
#include "calls.h"

/* Rejects an `image` that exceeds the size limits of `ptxas`; otherwise allocates its variables. */
cudaError_t image_install(Image *image);
void image_initialize_variables(const Image *image);

/* Both return NULL if `image` does not define `name`. */
const Kernel *image_find_kernel(const Image *image, const char *name);
const Variable *image_find_variable(const Image *image, const char *name);

size_t count_constant_bytes(const Image *image);
size_t count_static_shared_bytes(const Kernel *kernel);
/* Returns the address of a global or constant `variable`, as used in the host's CUDA calls. */
uint64_t get_device_address(const Variable *variable);
