/* See access.h. */
#include "access.h"

#include "global_memory.h"
#include "thread.h"

#include <inttypes.h>

typedef struct {
  int line;
  Access access;
  Space space;
  uint64_t address;
  size_t bytes;
} MemoryAccess;

static _Noreturn void report_invalid_access(const MemoryAccess *request, cudaError_t error,
                                            const char *reason) {
  static const char *const accesses[] = {[READ] = "read", [WRITE] = "write", [UPDATE] = "atomic"};
  static const char *const spaces[] = {[GENERIC] = "generic",   [GLOBAL] = "global",
                                       [SHARED] = "shared",     [LOCAL] = "local",
                                       [CONSTANT] = "constant", [PARAMETER] = "parameter"};
  thread_fail(error, request->line, "%s %s of %zu bytes at %#" PRIx64 ": %s",
              spaces[request->space], accesses[request->access], request->bytes, request->address,
              reason);
}

static const Range *find_range(Space space, uint64_t address, size_t bytes) {
  switch (space) {
  case SHARED:
    return ranges_find(&current_thread->block->shared, address, bytes);
  case LOCAL:
    return ranges_find(&current_thread->locals, address, bytes);
  case PARAMETER:
    return ranges_find(&current_parameters, address, bytes);
  default:
    return global_find(address, bytes);
  }
}

void *access_check(int line, Access access, Space space, uint64_t address, size_t bytes) {
  const MemoryAccess request = {line, access, space, address, bytes};
  if (space == GENERIC) {
    space = get_address_space(address);
    address -= WINDOW(space);
  } else if (space == CONSTANT) {
    address += WINDOW(CONSTANT);
  } else if (get_address_space(address) != GLOBAL) {
    report_invalid_access(&request, cudaErrorInvalidAddressSpace, "the address is generic");
  }

  const Range *range = find_range(space, address, bytes);
  if (!range && space == GLOBAL && !is_reserved_global_address(address))
    report_invalid_access(&request, cudaErrorIllegalAddress,
                          "the address is host memory or unmapped");
  if (!range || (space == CONSTANT && !(range->kind & CONSTANT_VARIABLE)))
    report_invalid_access(&request, cudaErrorIllegalAddress,
                          "not within a live allocation or variable");
  size_t alignment = bytes % 3 ? bytes : bytes / 3 * 4; /* three of a vector's four elements */
  if (address & (alignment - 1))
    report_invalid_access(&request, cudaErrorMisalignedAddress, "misaligned");
  if (access != READ && (space == PARAMETER || range->kind & CONSTANT_VARIABLE))
    report_invalid_access(&request, cudaErrorInvalidAddressSpace,
                          "the memory is read-only in kernels");
  if (access == UPDATE && space == LOCAL)
    report_invalid_access(&request, cudaErrorInvalidAddressSpace,
                          "atomics are not supported on local memory");
  return range_get_data(range, address);
}

void *access_yield_and_check(int line, Access access, Space space, uint64_t address, size_t bytes) {
  Space resolved_space = space == GENERIC ? get_address_space(address) : space;
  if (resolved_space == GLOBAL || resolved_space == SHARED)
    thread_yield();
  return access_check(line, access, space, address, bytes);
}
