"""Hints for a source that flang rejects, selected by the text of flang's error."""

import re

from cufrt.compiler.flang.diagnostics import ToolError

_NVIDIA_LIBRARY = re.compile(
    r"(?i)(cublas(_v2|xt|lt)?|cufft(xt|mp)?|curand(_device)?|cusolver(dn|mp)?|cusparse|"
    r"cutensor(ex|_v2)?|cudaforex|nccl|nvshmem|nvlamath|wmma)"
)
_CUDA_SYNTAX = re.compile(r"(?i)attributes *\(|<<<|, *(device|managed|pinned|constant|shared)\b")
_WORKAROUNDS = {
    r"Must have LOGICAL type, but is INTEGER": "flang takes no integer as a condition: "
    "write `if (status /= 0)`.",
    r"ATTRIBUTES\((MANAGED|UNIFIED)\) must also be allocatable": "flang has no managed POINTER: "
    "make it ALLOCATABLE, or give it the device attribute.",
    r"ATTRIBUTES\(TEXTURE\)|CUDA Fortran TEXTURE": "CUDA 12 has no texture references: "
    "pass the array as an INTENT(IN) argument.",
    r"device data not allowed in I/O": "Assign the device data to a host variable, and print that.",
    r"More than one reference to a CUDA object|'cuf.data_transfer' op expect src": (
        "Assign each device value to a host variable first."
    ),
    r"associated with host intrinsic|is not allowed in host code": "Assign the array to a host "
    "variable first, or use a kernel loop.",
    r"dummy argument 'fptr=' must also be POINTER": "Declare the result of C_F_POINTER as a "
    "POINTER: flang takes no ALLOCATABLE there.",
    r"Host array '\w+' cannot be present in device context": "Give the array the device or "
    "managed attribute, or assign it to such an array first.",
    r"Statement may not appear in": (
        "flang 22 takes no WHERE, FORALL or ASSOCIATE in device code: write DO loops and IFs."
    ),
    r"'func.return' op expects parent": "A kernel loop cannot RETURN: use EXIT or CYCLE.",
    r"'arith\.\w+' op requires .*the same type": "flang 22 cannot compute with the index of a "
    "kernel loop's DO CONCURRENT. If this line does, write DO loops.",
    r"chevrons may not be used unless": (
        "A kernel needs an explicit interface: USE its module, or write an INTERFACE block."
    ),
    r"may not be RECURSIVE": "Leave RECURSIVE, PURE and ELEMENTAL out of a kernel's prefix.",
    r"Device subprogram '\w+' cannot call itself": "Write the device procedure with a loop.",
    r"discontiguous on its first dimension": "Write the section itself as the argument.",
}


def find_hints(error: ToolError, is_cuda: bool) -> list[str]:
    missing = error.find_missing_module()
    if missing and _NVIDIA_LIBRARY.fullmatch(missing[1]):
        return [
            f"{missing[0]}: the {missing[1]} module is not supported: "
            "cufrt has none of NVIDIA's numerical libraries. Build without the code that uses it."
        ]
    if missing and missing[1] in ("mpi", "mpi_f08"):
        return [
            "cufrt has `use mpi` where `mpifort` is on the PATH. `mpi_f08` needs an MPI built for "
            "flang."
        ]
    if not is_cuda:
        looks_like_cuda = _CUDA_SYNTAX.search(error.diagnostics)
        return (
            ["This looks like CUDA Fortran: name the file .cuf, or add -cuda."]
            if looks_like_cuda
            else []
        )
    return [hint for pattern, hint in _WORKAROUNDS.items() if re.search(pattern, error.diagnostics)]
