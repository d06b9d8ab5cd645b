/* CUDA's calls that return and describe errors. */
#include "device/sim/api/calls.h"

CuError sim_PeekAtLastError(void) {
  CuError error = sim_host_thread.last_error;
  return error ? error : LOAD(get_current_device()->sticky_error);
}

CuError sim_GetLastError(void) {
  CuError error = sim_PeekAtLastError();
  sim_host_thread.last_error = 0;
  return error;
}

static const struct ErrorText {
  CuError code;
  const char *name, *text;
} errors[] = {
    {0, "cudaSuccess", "no error"},
    {CU_INVALID_VALUE, "cudaErrorInvalidValue", "invalid argument"},
    {CU_OUT_OF_MEMORY, "cudaErrorMemoryAllocation", "out of memory"},
    {CU_NOT_INITIALIZED, "cudaErrorInitializationError", "initialization error"},
    {CU_INVALID_CONFIGURATION, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
    {CU_INVALID_PITCH, "cudaErrorInvalidPitchValue", "invalid pitch argument"},
    {CU_INVALID_SYMBOL, "cudaErrorInvalidSymbol", "invalid device symbol"},
    {CU_INVALID_DIRECTION, "cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy"},
    {CU_INVALID_FUNCTION, "cudaErrorInvalidDeviceFunction", "invalid device function"},
    {CU_INVALID_DEVICE, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {CU_INVALID_HANDLE, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {CU_NOT_READY, "cudaErrorNotReady", "device not ready"},
    {CU_ILLEGAL_ADDRESS, "cudaErrorIllegalAddress", "an illegal memory access was encountered"},
    {CU_ASSERT, "cudaErrorAssert", "device-side assert triggered"},
    {CU_LAUNCH_FAILURE, "cudaErrorLaunchFailure", "unspecified launch failure"},
    {CU_COOPERATIVE_TOO_LARGE, "cudaErrorCooperativeLaunchTooLarge",
     "too many blocks in cooperative launch"},
    {CU_ALREADY_REGISTERED, "cudaErrorHostMemoryAlreadyRegistered",
     "part or all of the requested memory range is already mapped"},
    {CU_NOT_REGISTERED, "cudaErrorHostMemoryNotRegistered",
     "pointer does not correspond to a registered memory region"},
    {CU_NOT_SUPPORTED, "cudaErrorNotSupported", "operation not supported"},
};

static struct ErrorText get_error_text(CuError code) {
  for (size_t i = 0; i < LENGTH(errors); i++)
    if (errors[i].code == code)
      return errors[i];
  return (struct ErrorText){code, "unrecognized error code", "unrecognized error code"};
}

const char *sim_GetErrorString(CuError error) { return get_error_text(error).text; }
const char *sim_GetErrorName(CuError error) { return get_error_text(error).name; }
