"""Checked launches from Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cufrt._core import lib
from cufrt.runtime import binding, exchange
from cufrt.runtime.arrays import Array, DataAllocation
from cufrt.runtime.descriptors import Descriptor
from cufrt.runtime.views import DescriptorReader


def _check_argument(argument: Any, kernel: str, name: str, stream: int) -> None:
    if isinstance(argument, Descriptor):
        argument._require_live()
    is_descriptor = isinstance(argument, DescriptorReader)
    owner = argument._get_data_owner() if is_descriptor else argument
    if isinstance(owner, DataAllocation):
        owner.require_live()
    if is_descriptor or isinstance(argument, Array):
        address = argument.address
    # CuPy passes a NumPy array of one element by value.
    elif hasattr(argument, "__cuda_array_interface__") or (
        isinstance(argument, np.ndarray) and argument.size != 1
    ):
        address = exchange.get_strided_array(argument).address if argument.size else 0
    else:
        return
    if address:
        binding.check_status(
            lib.cufrt_check_argument(
                binding.make_pointer(address),
                is_descriptor,
                kernel.encode(),
                name.encode(),
                binding.make_pointer(stream),
            )
        )


def check_launch(*arguments: Any, kernel: str = "kernel", stream: int = 0) -> None:
    """Runs the launch checks on the descriptors and arrays in `arguments`, without launching.

    It works on either device.
    """
    for number, argument in enumerate(arguments, 1):
        _check_argument(argument, kernel, f"argument {number}", stream)


def launch(
    kernel: Any, grid: Sequence[int], block: Sequence[int], arguments: Sequence[Any], **options: Any
) -> None:
    """Checks `arguments`, which may include descriptors and cufrt arrays, and launches `kernel`.

    `kernel` is a `cupy.RawKernel`. No descriptor's storage is reused before it completes.
    """
    stream = options.get("stream") or exchange.import_cupy().cuda.get_current_stream()
    check_launch(*arguments, kernel=kernel.name, stream=stream.ptr)
    kernel_arguments = (
        np.uintp(a.address) if isinstance(a, DescriptorReader | Array) else a for a in arguments
    )
    kernel(tuple(grid), tuple(block), tuple(kernel_arguments), **options)
    lib.cufrt_fence_stream(binding.make_pointer(stream.ptr))
