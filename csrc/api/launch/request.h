/* All that a launch is given.
 *
 * flang's launch entry points have fixed parameters, so compiled code first adds its own part to
 * the calling thread's pending request, through the `cufrt_` functions of interface/program.h. The
 * entry point takes that request, completes it, and passes it on. */
#pragma once
#include "device/device.h"

/* Requests a managed copy of the descriptor that kernel parameter `parameter` points to. */
typedef struct {
  int32_t parameter;
  bool only_host;
  const char *file;
  int line;
} DescriptorCopyRequest;

/* Requests an image of the host variable that kernel parameter `parameter` points to. */
typedef struct {
  int32_t parameter, use;
  size_t bytes;
  void *image; /* set during the launch */
} StagingRequest;

typedef struct {
  const void *stub;
  CuDim3 grid, block;
  const CuDim3 *cluster;
  bool cooperative;
  size_t shared;
  CuStream stream;
  void **params;

  /* From code that cufrt compiled, and otherwise 0. */
  Site site;
  const char *signature;
  bool is_blocking;
  const DescriptorCopyRequest *descriptor_copies;
  StagingRequest *staged_variables;
  size_t descriptor_copy_count, staged_variable_count;
} LaunchRequest;

/* Returns the calling thread's pending request, and leaves an empty one. The arrays of the result
 * are valid until the thread adds to its next request. */
LaunchRequest take_pending_request(void);
