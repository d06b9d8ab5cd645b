/* The profiler annotation calls. cufrt ignores all of them. */
#include "base/core.h"

#define IGNORED(name)                                                                              \
  EXPORT int64_t name(void) { return 0; }

/* For the shipped `nvtx` and `cudafor` modules. */
IGNORED(cufrt_ignore_range)
IGNORED(cufrt_ignore_range_end)
IGNORED(cufrt_ignore_named_range)
IGNORED(cufrt_ignore_named_range_end)
IGNORED(cufrt_ignore_push)
IGNORED(cufrt_ignore_pop)
IGNORED(cufrt_ignore_mark)
IGNORED(cufrt_for_profiler_start)
IGNORED(cufrt_for_profiler_stop)

/* For programs that have a module of their own, or are in C. */
IGNORED(cudaProfilerStart)
IGNORED(cudaProfilerStop)
IGNORED(nvtxRangePushA)
IGNORED(nvtxRangePushEx)
IGNORED(nvtxRangePop)
IGNORED(nvtxRangeStartA)
IGNORED(nvtxRangeStartEx)
IGNORED(nvtxRangeEnd)
IGNORED(nvtxMarkA)
IGNORED(nvtxMarkEx)
IGNORED(nvtxNameOsThreadA)
