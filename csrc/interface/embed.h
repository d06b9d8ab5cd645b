/* The functions that the Python package calls besides those of cufrt.h. With Python loaded, a NULL
 * `file` argument of cufrt.h means the Python caller's site. */
#pragma once
#include "include/cufrt.h"
#include "interface/ledger_format.h"
#include "interface/numbers.h"
#pragma GCC visibility push(default)

/* Enables audit mode: each later error is recorded and returned, and never stops the process. */
void cufrt_embed(int (*caller_site)(void), void (*notify_of_trap)(void));

/* Records the errors that signal handlers have caught, at the Python caller's line. */
void cufrt_collect_traps(void);

/* Adds `change` to the count of active `with cufrt.audit()` statements. While the count is 0, a
 * library's errors are printed. */
void cufrt_count_audit(int change);

/* Starts `device`: "auto", "cuda" or "sim", or NULL for the value of CUFRT_DEVICE. */
int cufrt_start(const char *device);
int cufrt_has_gpu(void);
const char *cufrt_get_cudart_path(void);
/* Returns the CUDA driver's version, such as 13000, or 0 if there is no driver. */
int cufrt_get_driver_version(void);
int cufrt_get_ledger_file(void);

/* Returns the site for `key` and `number`, and creates it from `file` and `line` if it is new.
 * Returns 0 if it is new and `file` is NULL. */
int cufrt_intern_site(const void *key, int number, const char *file, int line);
const SiteRecord *cufrt_get_site_record(int site);

void *cufrt_alloc_at(size_t bytes, cufrt_space space, int site);
int cufrt_free_at(void *descriptor, int site);

/* Like the functions of cufrt.h without `_here`, with the Python caller's line as the site. */
int cufrt_free_descriptor_here(void *descriptor);
int cufrt_free_data_here(void *data);
int cufrt_assert_space_here(const void *address, cufrt_space space);
/* Each returns the number of descriptors that it allocated or freed. */
size_t cufrt_alloc_many(uint64_t *addresses, size_t count, size_t bytes, cufrt_space space);
size_t cufrt_free_many(const uint64_t *addresses, size_t count);

/* Copies between any two memory spaces, after the work of all streams. An unmapped host address is
 * an error. */
int cufrt_copy(void *to, const void *from, size_t bytes);
int cufrt_synchronize(void);

/* Adds `change` to the hold count of the allocation at `address`. While the count is positive, the
 * memory stays mapped after a free, since a NumPy view may still point into it. */
int cufrt_change_hold_count(const void *address, int change);
int cufrt_is_mapped(uint64_t start, uint64_t bytes);

int cufrt_check_argument(const void *address, int is_descriptor, const char *kernel,
                         const char *name, void *stream);
/* Defers the reuse of each descriptor that is freed later until the work now queued on `stream` is
 * complete. */
void cufrt_fence_stream(void *stream);

int cufrt_record_error(int cause, int alloc_site, int free_site, uint64_t bytes);
const ErrorReport *cufrt_get_last_error_report(void);

/* Sets SLOT_SEEN on every live slot. */
void cufrt_mark_seen(void);
/* Sets SLOT_STALE on the live descriptors whose data has been freed. */
void cufrt_mark_stale(void);
/* Sets ALLOCATION_REACHABLE on exactly the data that is reachable from module variables and live
 * descriptors. */
void cufrt_mark_reachable(void);
/* Returns a description of the first violated invariant of the pool, or NULL. No other thread may
 * be using the pool. */
const char *cufrt_check_pool(void);

#pragma GCC visibility pop
