/* The CUDA calls that take a module's variable by its host symbol. */
#include "images.h"
#include "modules.h"

cudaError_t cudaGetSymbolAddress(void **address, const void *host) {
  NEEDS_DEVICE;
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_variable(host, &symbol));
  REQUIRE(address, cudaErrorInvalidValue);
  *address = (void *)get_device_address(symbol->variable);
  return cudaSuccess;
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *host) {
  NEEDS_DEVICE;
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_variable(host, &symbol));
  REQUIRE(bytes, cudaErrorInvalidValue);
  *bytes = symbol->variable->bytes;
  return cudaSuccess;
}

static cudaError_t find_symbol_range(const void *host, size_t offset, size_t bytes,
                                     void **address) {
  Symbol *symbol;
  RETURN_ON_ERROR(modules_find_variable(host, &symbol));
  size_t size = symbol->variable->bytes;
  REQUIRE(offset <= size && bytes <= size - offset, cudaErrorInvalidValue);
  *address = (void *)(get_device_address(symbol->variable) + offset);
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbol(const void *host, const void *from, size_t bytes, size_t offset,
                               enum cudaMemcpyKind direction) {
  NEEDS_DEVICE;
  void *to = NULL;
  RETURN_ON_ERROR(find_symbol_range(host, offset, bytes, &to));
  REQUIRE(direction != cudaMemcpyHostToHost && direction != cudaMemcpyDeviceToHost,
          cudaErrorInvalidMemcpyDirection);
  return cudaMemcpy(to, from, bytes, direction);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *host, size_t bytes, size_t offset,
                                 enum cudaMemcpyKind direction) {
  NEEDS_DEVICE;
  void *from = NULL;
  RETURN_ON_ERROR(find_symbol_range(host, offset, bytes, &from));
  REQUIRE(direction != cudaMemcpyHostToHost && direction != cudaMemcpyHostToDevice,
          cudaErrorInvalidMemcpyDirection);
  return cudaMemcpy(to, from, bytes, direction);
}
