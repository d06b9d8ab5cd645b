"""Selects and starts the device of a run or a build."""

import ctypes
import os

from cufrt._core import ffi, lib
from cufrt.environment import get_option, get_variable_name
from cufrt.errors import CufrtError, DeviceError

DEVICES = ("auto", "cuda", "sim")
_CUDART_CANDIDATE_VARIABLE = get_variable_name(lib.OPTION_CUDART_CANDIDATE)
_VERSION_ATTRIBUTES = (
    lib.CUDA_VALUE_cudaDevAttrComputeCapabilityMajor,
    lib.CUDA_VALUE_cudaDevAttrComputeCapabilityMinor,
)


def get_requested_device(device: str | None) -> str:
    requested = str(device or get_option(lib.OPTION_DEVICE)).lower()
    if requested not in DEVICES:
        raise CufrtError(f"unknown device '{requested}': use auto, cuda or sim")
    return requested


def resolve_device(device: str | None) -> str:
    requested = get_requested_device(device)
    return requested if requested != "auto" else "cuda" if lib.cufrt_has_gpu() else "sim"


def find_cudart() -> str | None:
    if override := get_option(lib.OPTION_CUDART):
        return override
    from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

    try:
        path: str | None = load_nvidia_dynamic_lib("cudart").abs_path
    except (DynamicLibNotFoundError, OSError, RuntimeError):
        return None
    return path


def make_device_environment(device: str | None) -> dict[str, str]:
    """Returns the environment variables that give the core `device` and the path of libcudart."""
    cudart = find_cudart() if resolve_device(device) == "cuda" else None
    # Only a candidate: the core skips a runtime that is too new for the driver.
    return {
        get_variable_name(lib.OPTION_DEVICE): get_requested_device(device),
        _CUDART_CANDIDATE_VARIABLE: cudart or "",
    }


def export_cudart_path(device: str | None) -> None:
    """Passes the path of libcudart to the core in this process, through `os.environ`."""
    if cudart := make_device_environment(device)[_CUDART_CANDIDATE_VARIABLE]:
        os.environ[_CUDART_CANDIDATE_VARIABLE] = cudart


def start_device(device: str | None) -> None:
    export_cudart_path(device)
    if lib.cufrt_start(device.encode() if device else ffi.NULL):
        raise DeviceError(ffi.string(lib.cufrt_error()).decode(errors="replace"))


def describe_device(device: str | None) -> str:
    """Starts `device` and returns its name and model, such as `cuda (NVIDIA H100)`."""
    start_device(resolve_device(device))
    header = ffi.from_buffer(
        "LedgerHeader *", os.pread(lib.cufrt_get_ledger_file(), ffi.sizeof("LedgerHeader"), 0)
    )
    return f"{ffi.string(header.device).decode()} ({ffi.string(header.device_model).decode()})"


def get_build_target(device: str | None) -> str:
    """Returns `sim`, or the architecture of this machine's GPU if `device` resolves to `cuda`."""
    if resolve_device(device) == "sim":
        return "sim"
    start_device("cuda")
    cudart, digits = ctypes.CDLL(os.fsdecode(ffi.string(lib.cufrt_get_cudart_path()))), []
    for attribute in _VERSION_ATTRIBUTES:
        value = ctypes.c_int()
        if error := cudart.cudaDeviceGetAttribute(ctypes.byref(value), attribute, 0):
            raise DeviceError(
                f"cannot query the GPU's architecture (CUDA error {error}): pass --target"
            )
        digits.append(str(value.value))
    return "sm_" + "".join(digits)
