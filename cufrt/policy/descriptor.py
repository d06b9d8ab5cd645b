"""Places a descriptor in managed memory, on the stack, or in a kernel's parameters."""

from dataclasses import dataclass
from typing import Literal

from cufrt.policy.decision import Decision, Facts

PLACEMENTS = ("managed", "stack", "parameter")
Operation = Literal["embox", "rebox", "load", "variable", "forward", ""]


@dataclass(frozen=True, kw_only=True)
class DescriptorFacts(Facts):
    operation: Operation = "embox"
    """`variable` is the descriptor of a local CUDA allocatable or pointer. `forward` is one that
    is made elsewhere and handed to a launch here. It is empty if LLVM IR does not record it."""
    device_origin: bool = False
    """flang knows that the described data is on the device.

    For a load: the source descriptor was returned by the CUDA or OpenACC runtime.
    """
    launched: bool = False
    """A CUDA Fortran launch, one with `cuf.proc_attr`, receives the descriptor.

    The use may be direct, or through converts, selects and block arguments.
    """
    fits_parameter: bool = False
    """No kernel that receives the descriptor modifies it, and each has parameter space for it."""
    acc_clause: bool = False
    foreign_call: bool = False
    """The descriptor describes CUDA data, and is passed to a BIND(C) procedure."""
    escapes: bool = False
    """For a variable: other code gets its address, and so could launch with it."""
    in_device_code: bool = False


IN_DEVICE_CODE = Decision("stack", "device code builds it for itself")


def decide_conservative(facts: DescriptorFacts) -> Decision | None:
    """Implements the first revision of LLVM pull request 201957."""
    if facts.in_device_code:
        return IN_DEVICE_CODE
    if facts.operation == "forward":
        return None
    if facts.operation == "variable":
        return Decision("managed", "the variable has a CUDA attribute")
    if facts.launched:
        return Decision("managed", "a CUDA Fortran launch uses it")
    if facts.foreign_call:
        return Decision("managed", "a BIND(C) procedure takes it as CUDA data")
    if facts.operation == "embox" and facts.rank == 0:
        return Decision("stack", "it describes a scalar, and no launch uses it")
    if not facts.device_origin:
        return Decision("stack", "no launch uses it, and it has no device origin")
    if facts.acc_clause and facts.operation != "load":
        return Decision("stack", "an OpenACC data clause uses it, and no launch does")
    return Decision("managed", "its data is on the device")


def decide_scoped(facts: DescriptorFacts) -> Decision:
    if facts.in_device_code:
        return IN_DEVICE_CODE
    if facts.operation == "variable" and facts.escapes:
        return Decision("managed", "a kernel may be given the variable itself")
    if facts.launched:
        return Decision("managed", "a kernel reads it; freed behind each launch", release=True)
    if facts.foreign_call:
        return Decision("managed", "C code may launch with it; freed after the call", release=True)
    return Decision("stack", "no device code reads it")


def decide_by_value(facts: DescriptorFacts) -> Decision:
    is_only_launched = facts.launched and not (facts.foreign_call or facts.in_device_code)
    if is_only_launched and facts.fits_parameter:
        return Decision("parameter", "the kernel cannot change it, so the launch passes its value")
    return decide_scoped(facts)
