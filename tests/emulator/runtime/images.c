/* See images.h. */
#include "images.h"

#include "../device/global_memory.h"
#include "../device/grid.h"
#include "hardware.h"

#include <string.h>

size_t count_constant_bytes(const Image *image) {
  size_t total = 0;
  for (size_t i = 0; i < image->variable_count; i++)
    if (image->variables[i].space == CONSTANT)
      total = round_up(total, image->variables[i].alignment) + image->variables[i].bytes;
  return total;
}

size_t count_static_shared_bytes(const Kernel *kernel) {
  size_t total = 0;
  for (size_t i = 0; i < kernel->shared_count; i++)
    if (!kernel->shared[i]->is_dynamic)
      total = round_up(total, kernel->shared[i]->alignment) + kernel->shared[i]->bytes;
  return total;
}

static size_t count_parameter_bytes(const Kernel *kernel) {
  size_t total = 0;
  for (size_t i = 0; i < kernel->parameter_count; i++)
    total = round_up(total, kernel->parameters[i].alignment) + kernel->parameters[i].bytes;
  return total;
}

static cudaError_t check_size(const char *owner, const char *description, size_t bytes,
                              size_t max_bytes) {
  if (bytes <= max_bytes)
    return cudaSuccess;
  log_error("%s has %zu bytes of %s; the limit is %zu", owner, bytes, description, max_bytes);
  return cudaErrorInvalidPtx;
}

static cudaError_t check_sizes(const Image *image) {
  for (size_t i = 0; i < image->kernel_count; i++) {
    const Kernel *kernel = &image->kernels[i];
    RETURN_ON_ERROR(check_size(kernel->name, "static shared memory",
                               count_static_shared_bytes(kernel), MAX_SHARED_BYTES));
    RETURN_ON_ERROR(
        check_size(kernel->name, "parameters", count_parameter_bytes(kernel), MAX_PARAMETER_BYTES));
  }
  return check_size("the module", "constant memory", count_constant_bytes(image),
                    MAX_CONSTANT_BYTES);
}

static cudaError_t allocate_global_variable(Variable *variable) {
  MemoryKind kind = MODULE_VARIABLE | (variable->is_managed ? MANAGED_MEMORY : DEVICE_MEMORY);
  if (variable->space == CONSTANT)
    kind |= CONSTANT_VARIABLE;
  uint64_t address = global_allocate(variable->bytes, kind);
  REQUIRE(address, cudaErrorMemoryAllocation);
  variable->address = address - WINDOW(variable->space);
  return cudaSuccess;
}

uint64_t get_device_address(const Variable *variable) {
  return variable->address + WINDOW(variable->space);
}

cudaError_t image_install(Image *image) {
  REQUIRE(image->architecture <= ARCHITECTURE, cudaErrorInvalidPtx);
  RETURN_ON_ERROR(check_sizes(image));
  image->machine = &emulated_machine;
  uint64_t next_shared = STATIC_SHARED_START;
  for (size_t i = 0; i < image->variable_count; i++) {
    Variable *variable = &image->variables[i];
    if (variable->space != SHARED) {
      RETURN_ON_ERROR(allocate_global_variable(variable));
    } else if (variable->is_dynamic) {
      variable->address = DYNAMIC_SHARED_START;
    } else {
      variable->address = align_exactly(next_shared, variable->alignment);
      next_shared = variable->address + variable->bytes + RANGE_GAP;
    }
  }
  return cudaSuccess;
}

void image_initialize_variables(const Image *image) {
  for (size_t i = 0; i < image->variable_count; i++) {
    const Variable *variable = &image->variables[i];
    if (variable->space == SHARED)
      continue;
    unsigned char *data = global_find_by_start(get_device_address(variable))->data;
    memset(data, 0, variable->bytes);
    if (variable->initialize)
      variable->initialize(data);
  }
}

const Kernel *image_find_kernel(const Image *image, const char *name) {
  for (size_t i = 0; i < image->kernel_count; i++)
    if (!strcmp(image->kernels[i].name, name))
      return &image->kernels[i];
  return NULL;
}

const Variable *image_find_variable(const Image *image, const char *name) {
  for (size_t i = 0; i < image->variable_count; i++)
    if (image->variables[i].space != SHARED && !strcmp(image->variables[i].name, name))
      return &image->variables[i];
  return NULL;
}
