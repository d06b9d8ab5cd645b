/* The functions through which the core tracks LLVM's offload runtime. libcufrt_openmp.so intercepts
 * the program's calls of that runtime, and reports them here. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

typedef enum { OMP_REGION, OMP_DATA_BEGIN, OMP_DATA_END, OMP_DATA_UPDATE } OmpAction;

/* One call of the offload runtime, and the ranges of its map clauses. */
typedef struct {
  OmpAction action;
  const void *location; /* LLVM's `ident_t` */
  void *caller;
  int device;
  int count;
  void **starts;
  int64_t *sizes, *types;
  char **names;                                          /* each ";file;name;line;column;;" */
  void *(*mapped_address)(const void *host, int device); /* omp_get_mapped_ptr() */
} OmpCall;

/* Called before each call of the offload runtime, when a region's data has been mapped, and after
 * the call. */
void cufrt_omp_begin_call(const OmpCall *call);
void cufrt_omp_start_region(void);
void cufrt_omp_end_call(void);

/* Called for each operation of the offload runtime on device memory. `host` is NULL for
 * omp_target_alloc(). */
void cufrt_omp_record_allocation(void *host, void *copy, size_t bytes);
void cufrt_omp_record_deletion(void *copy);
void cufrt_omp_record_transfer(size_t to_device, size_t to_host);

/* Generated code calls this and the functions below. Sets the source location of the next
 * directive, which LLVM's own locations do not give. A directive that becomes a task is identified
 * by its caller instead. */
void cufrt_omp_set_directive_site(const char *file, int line);

/* Declares a component of `object` that the next directive maps, or omits if `is_to_be_mapped` is
 * 0. The component's descriptor is reached by adding each of `offsets` in turn, and dereferencing
 * the pointer there between one offset and the next. */
void cufrt_omp_observe(const void *object, const char *offsets, int32_t is_to_be_mapped,
                       const char *file, int line);

/* Checks that the data of the component `name`, whose descriptor is `descriptor`, is mapped. Called
 * before a region uses that data. */
void cufrt_omp_check_component(const void *descriptor, const char *name, const char *file,
                               int line);

#pragma GCC visibility pop
