/* The `cudafor` module's SUM, MAXVAL and MINVAL of a whole array, which may name a stream. */
#include "api/arrays/reduction.h"
#include "api/cudafor/arguments.h"
#include "ledger/errors.h"

static void reduce_whole_array(Reduction reduction, AnyArgument array, const CuStream *stream,
                               void *result) {
  Descriptor scalar = {.base = result, .element_bytes = array->element_bytes, .type = array->type};
  int error = stream ? check_cuda_call(cudaStreamSynchronize(*stream), "a reduction") : 0;
  if (!error)
    error =
        reduce_array(&(ReductionRequest){.reduction = reduction, .array = array}, &scalar, NULL);
  exit_unless_reported(error);
}

#define REDUCTION(name, reduction, type)                                                           \
  EXPORT type FOR(name)(AnyArgument array, const CuStream *stream) {                               \
    type result = 0;                                                                               \
    reduce_whole_array(reduction, array, stream, &result);                                         \
    return result;                                                                                 \
  }

#define TYPED_FUNCTIONS(code, type)                                                                \
  REDUCTION(sum_##code, REDUCE_SUM, type)                                                          \
  REDUCTION(maxval_##code, REDUCE_MAXVAL, type)                                                    \
  REDUCTION(minval_##code, REDUCE_MINVAL, type)

TYPED_FUNCTIONS(i4, int32_t)
TYPED_FUNCTIONS(i8, int64_t)
TYPED_FUNCTIONS(r4, float)
TYPED_FUNCTIONS(r8, double)
