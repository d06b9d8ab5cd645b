"""The names that flang gives things: mangled symbols, its runtime's functions, and attributes."""

import re

MAIN_PROGRAM = "_QQmain"
DEVICE_MODULE = "cuda_device_mod"
CONSTRUCTOR_TEMPORARY = "ctor.temp"
DIM3 = "!fir.type<_QM__fortran_builtinsT__builtin_dim3{x:i32,y:i32,z:i32}>"
INDEX_VARIABLES = tuple(
    f"_QM__fortran_builtinsE__builtin_{name}"
    for name in ("threadidx", "blockidx", "blockdim", "griddim")
)

ALLOCATE_DESCRIPTOR = "_FortranACUFAllocDescriptor"
FREE_DESCRIPTOR = "_FortranACUFFreeDescriptor"
DESCRIPTOR_ALLOCATORS = (ALLOCATE_DESCRIPTOR, "_FortranACUFAllocDesciptor")
DESCRIPTOR_FREES = (FREE_DESCRIPTOR, "_FortranACUFFreeDesciptor")
"""The second name in each tuple is flang's earlier, misspelled one."""
DESCRIPTOR_VERSIONS = (20180515, 20240719)
"""What flang has stored in a descriptor's `version` field."""
ALLOCATE_MEMORY = "_FortranACUFMemAlloc"
DEVICE_ADDRESS = "_FortranACUFGetDeviceAddress"
ACC_DEVICE_POINTER = "__tgt_acc_get_deviceptr"
CUDA_RUNTIME = "_FortranACUF"
CUDA_ALLOCATES = ("_FortranACUFAllocatableAllocate", "_FortranACUFPointerAllocate")
LAUNCHES = (
    "_FortranACUFLaunchKernel",
    "_FortranACUFLaunchClusterKernel",
    "_FortranACUFLaunchCooperativeKernel",
)
REGISTER_ALLOCATOR = "_FortranACUFRegisterAllocator"
REGISTER_MODULE = "_FortranACUFRegisterModule"
REGISTER_FUNCTION = "_FortranACUFRegisterFunction"
REGISTER_VARIABLE = "_FortranACUFRegisterVariable"
CUDA_ALLOCATABLE_DEALLOCATE = "_FortranACUFAllocatableDeallocate"
CUDA_POINTER_DEALLOCATE = "_FortranACUFPointerDeallocate"

PROGRAM_START = "_FortranAProgramStart"
ALLOCATABLE_ALLOCATE = "_FortranAAllocatableAllocate"
ALLOCATABLE_ALLOCATE_SOURCE = "_FortranAAllocatableAllocateSource"
ALLOCATABLE_DEALLOCATE = "_FortranAAllocatableDeallocate"
POINTER_ALLOCATE = "_FortranAPointerAllocate"
POINTER_ALLOCATE_SOURCE = "_FortranAPointerAllocateSource"
ASSIGN = "_FortranAAssign"
ASSIGN_TEMPORARY = "_FortranAAssignTemporary"
ASSIGN_POLYMORPHIC = "_FortranAAssignPolymorphic"
ASSIGN_FIXED_LENGTH = "_FortranAAssignExplicitLengthCharacter"
COPY_IN = "_FortranACopyInAssign"
COPY_OUT = "_FortranACopyOutAssign"
IS_CONTIGUOUS = "_FortranAIsContiguous"
INITIALIZE = "_FortranAInitialize"
TRANSFER = "_FortranATransfer"
ASSOCIATE_SCALAR = "_FortranAPointerAssociateScalar"
STOP = "_FortranAStopStatement"
STOP_WITH_TEXT = "_FortranAStopStatementText"
EXIT = "_FortranAExit"
INQUIRIES = ("_FortranAPointerIsAssociated", "_FortranASize", "_FortranALbound", "_FortranAUbound",
             IS_CONTIGUOUS)  # fmt: skip
REAL_MOD = {"_FortranAModReal4": "f32", "_FortranAModReal8": "f64"}
REAL_MODULO = {"_FortranAModuloReal4": "f32", "_FortranAModuloReal8": "f64"}

INPUT_OUTPUT = "_FortranAio"
BEGIN_LIST_OUTPUT = "_FortranAioBeginExternalListOutput"
BEGIN_FORMATTED_OUTPUT = "_FortranAioBeginExternalFormattedOutput"
OUTPUT_ITEM = "_FortranAioOutput"
END_STATEMENT = "_FortranAioEndIoStatement"
UNIT_ARGUMENT = {BEGIN_LIST_OUTPUT: 0, BEGIN_FORMATTED_OUTPUT: 3}

WRAPPED_BY_THE_CORE = (
    ALLOCATABLE_DEALLOCATE,
    PROGRAM_START,
    ASSIGN,
    ASSIGN_TEMPORARY,
    ASSIGN_POLYMORPHIC,
    ASSIGN_FIXED_LENGTH,
    ALLOCATABLE_ALLOCATE_SOURCE,
    POINTER_ALLOCATE_SOURCE,
)
CALLED_BY_THE_CORE = (
    ALLOCATABLE_ALLOCATE,
    POINTER_ALLOCATE,
    PROGRAM_START,
    INITIALIZE,
    COPY_IN,
    "_FortranAioBeginFlush",
    END_STATEMENT,
)
"""One symbol from each member of flang's runtime archive that the core needs."""

CUDA_PROCEDURE = "cuf.proc_attr"
CUDA_DUMMY = "cuf.data_attr"
DUMMY_NAME = "fir.bindc_name"
TARGET_DUMMY = "fir.target"
OPTIONAL_DUMMY = "fir.optional"
KERNEL_PROCEDURE = "#cuf.cuda_proc<global>"
HOST_DEVICE_PROCEDURE = "#cuf.cuda_proc<host_device>"
DEVICE_DATA = "#cuf.cuda<device>"

_PROCEDURE = re.compile(r"_Q(?:M(?P<module>[^A-Z]+))?P(?P<name>[^A-Z]+)")
_MODULE_CONSTANT = re.compile(r"_QM[^A-Z]+EC[^A-Z]+")
_CACHE_HINT = re.compile(r"__(ld|st)(?:c[agsv]|lu|w[bt])_[irc]\d")


def is_runtime_function(symbol: str) -> bool:
    return symbol.startswith(("_Fortran", "llvm."))


def get_source_name(symbol: str) -> str:
    """Returns `field` for `_QMsolverFstepEfield`."""
    return re.split("[A-Z]", symbol)[-1] if symbol.startswith("_Q") else symbol


def get_module_name(symbol: str) -> str:
    """Returns `solver` for `_QMsolverFstepEfield`; empty for a symbol outside modules."""
    return re.split("[A-Z]", symbol[len("_QM") :])[0] if symbol.startswith("_QM") else ""


def parse_procedure_symbol(symbol: str) -> tuple[str, str]:
    """Returns the module, if any, and the name of a procedure. A binding label is its own name."""
    found = _PROCEDURE.fullmatch(symbol)
    return (found["module"] or "", found["name"]) if found else ("", symbol)


def mangle_external_procedure(name: str) -> str:
    return f"_QP{name}"


def is_main_variable(symbol: str) -> bool:
    return symbol.startswith("_QFE")


def mangle_main_variable(name: str) -> str:
    return f"_QFE{name}"


def is_module_constant(symbol: str) -> bool:
    return _MODULE_CONSTANT.fullmatch(symbol) is not None


def is_generated(symbol: str) -> bool:
    """True for the data that flang makes itself, such as run-time type information."""
    return symbol.startswith("_QQ") or get_source_name(symbol).startswith(".") or "E." in symbol


def is_type_information(symbol: str) -> bool:
    """Accepts both spellings, since code generation replaces each dot with `X`."""
    return "E.dt." in symbol or "EXdtX" in symbol


def mangle_type_information(record: str) -> str:
    """Returns the symbol of the run-time information of the derived type `record`."""
    scope, _, name = record.rpartition("T")
    name, *kinds = name.split("K")
    return ".".join([f"{scope}E.dt", name, *(kind.replace("N", "-") for kind in kinds)])


def parse_cache_hint(symbol: str) -> str | None:
    """Returns `ld` for a load with a cache hint, such as `__ldca`, and `st` for such a store."""
    found = _CACHE_HINT.fullmatch(symbol)
    return found[1] if found else None


# LLVM's read-modify-write operations, in the order of their numbers.
ATOMIC_OPERATIONS = (
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin",
    "fadd", "fsub", "fmax", "fmin", "uinc_wrap", "udec_wrap",
)  # fmt: skip
