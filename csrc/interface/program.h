/* The functions that generated code calls, besides flang's own entry points. */
#pragma once
#include "interface/numbers.h"

#include <stddef.h>

struct Descriptor;
struct Temporary;

/* The device code of a program for a GPU, as two wrappers of fat binaries. */
typedef struct {
  void *wrapper;              /* with a cubin beside the PTX, if the build had ptxas */
  void *portable_wrapper;     /* with the PTX alone */
  int32_t min_driver_version; /* required for the cubin, such as 13000; or 0 */
} GpuImage;

/* One subscript of a section. It is a scalar if it has no vector and its extent is negative. */
typedef struct {
  int64_t lower;               /* the array's lower bound */
  int64_t first, step, extent; /* for a vector: `lower`, 1, and unused */
  const struct Descriptor *vector;
} Subscript;

#pragma GCC visibility push(default)

/* Registers a compiled file. `target` is NULL for a unit with no device code or data. */
void cufrt_register_unit(const char *manifest, const char *target);
/* Called after every unit of the program or library has registered. */
void cufrt_finish_registration(void);

/* Returns the wrapper that the installed driver can load, or NULL if `image` is NULL. */
void *cufrt_select_gpu_image(const GpuImage *image);

/* `stub` is NULL for a device procedure that is not a kernel. `shared_bytes` and `local_bytes`
 * exclude its callees. */
void cufrt_register_procedure(const void *stub, const Field *fields, const char *names,
                              int32_t root, int32_t shared_bytes, int32_t local_bytes);

/* Registers the specialized version of the kernel `stub`; see api/launch/specialization.h. */
void cufrt_register_specialized_kernel(void **module, const void *stub, char *name);

/* Registers a managed module variable, whose address the program reads from `*address_slot`.
 * `initial` is NULL if the device's image has the whole initial value. */
void cufrt_register_managed(void **module, void **address_slot, char *name, int64_t bytes,
                            const void *initial);

/* Assigns the addresses of managed module variables. Host code calls it when it finds an empty
 * address slot. */
void cufrt_initialize_modules(void);

/* Under audit, records the memory space of `address` for the site, at its first execution. */
void cufrt_observe(const void *address, const char *file, int line);
/* Sets the next launch's site, and its stream unless `stream` is NULL. `signature` describes how
 * the caller's interface passes each argument; it is NULL for a kernel of the same file. */
void cufrt_set_launch_site(void *stream, const char *signature, const char *file, int line);

/* Makes the next launch pass a managed copy of the descriptor that `parameter` points to. The copy
 * is freed after the launch. With `only_host`, a descriptor that the device can read is not
 * copied. */
void cufrt_launch_copy(int32_t parameter, int32_t only_host, const char *file, int line);

/* Makes the next launch pass a copy of the host variable that `parameter` points to, and of the
 * scalars that its pointers refer to. `bytes` is 0 for a descriptor. Unless `use` is STAGED_INPUT,
 * the launch waits and copies the changes back. */
void cufrt_launch_stage(int32_t parameter, int64_t bytes, int32_t use, const char *file, int line);

/* `extents` holds a kernel loop's grid and then its block. Bit n of `stars` says that extent n is a
 * `*`, which this replaces; it must hold 1. `flags` is a set of LOOP_ bits. Returns 1 if each
 * thread has at most one iteration along each axis, and its position fits in 32 bits. */
int32_t cufrt_choose_loop_geometry(int32_t *extents, int32_t stars, int64_t x_trips,
                                   int64_t y_trips, int64_t z_trips, int32_t flags);

/* Returns device memory for `word_count` partial results of each block of the `grid`, for a launch
 * on `stream`. Returns NULL if the kernel needs none: for one block, and on the simulated
 * device. */
void *cufrt_get_reduction_scratch(const int32_t *grid, int32_t word_count, void *stream,
                                  const char *file, int line);

/* Prints `message` on standard error unless `*is_printed` is set, and sets it. */
void cufrt_warn_once(int32_t *is_printed, const char *message);

/* Makes the next launch return only when its kernel has finished. */
void cufrt_make_launch_blocking(void);

/* Create and free a managed copy of `descriptor` around a call to foreign code, which may launch
 * kernels of its own. */
void *cufrt_call_copy(const struct Descriptor *descriptor, const char *file, int line);
void cufrt_call_copy_free(void *copy, const char *file, int line);

/* Wait for queued work, respectively if `object` was ever passed to a kernel, and if `data` is
 * managed memory. */
void cufrt_wait_if_launched(const void *object);
void cufrt_wait_if_managed(const void *data, const char *file, int line);

/* Assignments between any two memory spaces. Only cufrt_transfer_to_variable() can allocate
 * `to`. */
void cufrt_transfer(struct Descriptor *to, struct Descriptor *from, const char *file, int line);
void cufrt_transfer_to_variable(struct Descriptor *to, struct Descriptor *from, const char *file,
                                int line);
void cufrt_transfer_bytes(void *to, void *from, size_t bytes, const char *file, int line);

/* cufrt_gather() copies a section of `array`, whose name is `name`, to a new temporary in the same
 * memory space. cufrt_scatter() assigns `from` to that section. `element` is the array's first
 * element, or the selected component of that element. */
void cufrt_gather(struct Temporary *result, const struct Descriptor *element,
                  const struct Descriptor *array, const Subscript *subscripts, const char *name,
                  const char *file, int line);
void cufrt_scatter(const struct Descriptor *from, const struct Descriptor *element,
                   const struct Descriptor *array, const Subscript *subscripts, const char *name,
                   const char *file, int line);

/* As reduce_array() in api/arrays/reduction.h. `dimension` is NULL where DIM= is absent. */
void cufrt_reduce(struct Temporary *temporary, const struct Descriptor *result, int32_t reduction,
                  const struct Descriptor *array, const int64_t *dimension,
                  const struct Descriptor *mask, const struct Descriptor *threshold,
                  int32_t accepted_orders, int32_t is_backward, const char *file, int line);

/* Frees the result of cufrt_gather() or cufrt_reduce(). */
void cufrt_free_temporary(struct Temporary *temporary, const char *file, int line);

/* MOVE_ALLOC, for the descriptors of two allocatables in any memory space. */
void cufrt_move_alloc(struct Descriptor *from, struct Descriptor *to, const char *file, int line);

/* Checks a section before a transfer. `axes` holds `corners` groups of `rank` subscripts, each of
 * which must be within its bounds. */
void cufrt_check_section(const void *base, const Axis *axes, int32_t rank, int32_t corners,
                         const char *name, const char *file, int line);

/* Assigns the default values of their type to `objects` in device memory. */
void cufrt_initialize(const struct Descriptor *objects, const char *file, int line);

/* Makes host output be flushed after each statement. Called by a program whose kernels print. */
void cufrt_keep_output_in_order(void);

/* Sets the allocator of `descriptor`, unless it has one. */
void cufrt_use_allocator(struct Descriptor *descriptor, int32_t allocator);

/* Allocate, observe and free managed components. cufrt_release() frees `data` with the allocator
 * that owns it. */
void *cufrt_component_allocate(size_t bytes, const char *file, int line);
void cufrt_component_observe(const struct Descriptor *component, const char *file, int line);
void cufrt_release(void *data, const char *file, int line);

/* Reports each remaining mapping of the local `variable`, which is going out of scope. */
void cufrt_end_variable_scope(const void *variable, size_t bytes, const char *file, int line);

/* Adds `variable` to the roots of the leak search. */
void cufrt_add_root(const void *variable, size_t bytes);
void cufrt_handle_main_return(void);
void cufrt_handle_stop(void);

#pragma GCC visibility pop
