"""Decides which descriptors a kernel takes by value, instead of by address.

The input is HLFIR with simplified kernel parameters, which is not changed. The output is a
`ParameterPlan` for each kernel.
"""

from dataclasses import dataclass

from cufrt.compiler.flang import fortran
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.parameters import MAX_PARAMETER_BYTES, get_dummies

_ADDRESS_BYTES = 8
_READS = ("fir.load", "fir.is_present")


@dataclass(frozen=True)
class ParameterPlan:
    descriptor_bytes: dict[int, int]
    """The size of each descriptor that fits, by parameter index."""
    is_defined_here: bool
    """False if the plan is a prediction: the kernel's own table then decides at the launch."""


def _is_unchanged(kernel: Operation, index: int) -> bool:
    """True if `kernel` only reads the descriptor of its allocatable or POINTER dummy `index`."""
    dummy: Value | None = kernel.entry.arguments[index] if kernel.has_body else None
    return dummy is not None and all(
        user.name in _READS for user, _ in fortran.find_final_uses(dummy)
    )


def _plan_kernel(kernel: Operation) -> ParameterPlan:
    dummies = get_dummies(kernel)
    # No parameter is larger than an address yet, padding included.
    remaining_bytes, fitting = MAX_PARAMETER_BYTES - _ADDRESS_BYTES * len(dummies), {}
    for index, dummy in enumerate(dummies):
        descriptor = dummy.type.target
        if not descriptor.is_box:
            continue
        growth = (descriptor.nbytes or 0) - _ADDRESS_BYTES
        if growth <= remaining_bytes and (dummy.type.is_box or _is_unchanged(kernel, index)):
            fitting[index], remaining_bytes = descriptor.nbytes or 0, remaining_bytes - growth
    return ParameterPlan(fitting, kernel.has_body)


def plan_parameters(module: Module) -> dict[str, ParameterPlan]:
    kernels = (op for op in module if op.name == "func.func" and fortran.is_kernel(op))
    return {kernel.symbol: _plan_kernel(kernel) for kernel in kernels}
