/* Keeps host code out of device memory, so that an access raises SIGSEGV. A protection key does
 * that for each thread, and takes nanoseconds to switch. Without one, mprotect() switches the part
 * that is in use. */
#pragma once
#include "device/sim/constants.h"

/* An allocation that an MPI call is using. It stays unprotected whatever the device does. */
typedef struct {
  const void *buffer; /* the call's argument, which identifies the grant */
  char *start;
  size_t bytes;
} HostGrant;

typedef struct {
  char *arena;
  size_t committed_bytes;
  int key; /* the protection key, or -1 */
  int suspension_depth;
  size_t unprotected_start, unprotected_end; /* offsets opened by mprotect() in this suspension */
  bool has_trapped_pages;                    /* unprotected after a host access */
  HostGrant *grants;                         /* sorted by start */
  size_t grant_count;
} Protection;

void protection_start(Protection *protection, char *arena);

/* Extends the protected range to the arena's first `bytes`. Returns false on failure. */
bool protection_commit(Protection *protection, size_t bytes);

/* Between these two, the calling thread may access the device memory that it has passed to
 * unprotect_range() or unprotect_all(). They nest, and return true for the outermost call. */
bool protection_suspend(Protection *protection);
bool protection_resume(Protection *protection);

/* Call during a suspension, after siglongjmp() has left a signal handler. A handler starts with the
 * protection key disabled, and only its return would restore that. */
void protection_restore_suspension(const Protection *protection);

void unprotect_range(Protection *protection, const void *start, size_t bytes);
void unprotect_all(Protection *protection);

void protection_add_grant(Protection *protection, HostGrant grant);

/* Ends one grant for `buffer`. Returns false if there is none. */
bool protection_remove_grant(Protection *protection, const void *buffer);

/* Lets host code access a range until the current or next suspension ends. Async-signal-safe. */
void unprotect_after_trap(Protection *protection, const char *start, size_t bytes);

static inline bool is_protected_address(const Protection *protection, const void *address) {
  return (uintptr_t)address - (uintptr_t)protection->arena < protection->committed_bytes;
}
