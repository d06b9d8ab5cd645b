"""ROUTINE directives, and calls to the procedures of the `openacc` module."""

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.intrinsics import ON_DEVICE
from cufrt.errors import UnsupportedError

LIBRARY = "cufrt_acc_routine_"
_ROUTINE = "acc.routine_info"


def record_call_site(build: FirBuilder, variable: str = "") -> None:
    """Tells the core the source location of the next call of the OpenACC library."""
    build.call(
        "cufrt_acc_set_call_site", [build.string_constant(variable), *build.build_file_and_line()]
    )


def _lower_acc_on_device(build: FirBuilder, call: Operation) -> None:
    (device_type,) = call.operands
    is_on_device = build.convert(build.call(ON_DEVICE, (), "!fir.logical<4>").result, "i1")
    means_host = build.compare("eq", device_type, build.constant(lib.ACC_DEVICE_HOST))
    means_any = build.compare("ne", device_type, build.constant(lib.ACC_DEVICE_NONE))
    result = build.select(is_on_device, build.arith("xori", means_any, means_host), means_host)
    call.replace_with(build.convert(result, call.result.type))


def lower_library_calls(module: Module) -> None:
    used = [symbol for symbol in module.symbols if symbol.startswith(LIBRARY)]
    for call in module.find_calls_to(*used) if used else ():
        build = FirBuilder.create_above(module, call)
        if call.callee == LIBRARY + "on_device":
            _lower_acc_on_device(build, call)
        else:
            record_call_site(
                build, fortran.get_variable_name(call.operands[0]) if call.operands else ""
            )


def mark_device_procedures(module: Module) -> None:
    for operation in module:
        if operation.name == "acc.routine" and (
            operation.has_attribute("bindIdName") or operation.has_attribute("bindStrName")
        ):
            raise UnsupportedError(operation.location, "OpenACC's `bind` clause is not supported")
        if operation.name == "func.func" and operation.has_attribute(_ROUTINE):
            operation.set_attribute(_ROUTINE, None)
            if not operation.has_attribute(names.CUDA_PROCEDURE):
                operation.set_attribute(names.CUDA_PROCEDURE, names.HOST_DEVICE_PROCEDURE)


def require_device_procedures(module: Module, kernels: list[Operation]) -> None:
    """Rejects callees of other files without ROUTINE. This file's get a device version
    implicitly."""
    pending, seen = list(kernels), set[str]()
    while pending:
        for call in pending.pop().walk_operations("fir.call"):
            callee = module.symbols.get(call.callee)
            if not callee or call.callee in seen:
                continue
            seen.add(call.callee)
            if call.callee.startswith("cufrt_acc_"):
                message = "of OpenACC's routines and directives, device code has only acc_on_device"
                raise UnsupportedError(call.location, message)
            if callee.has_body:
                pending.append(callee)
            elif call.callee.startswith("_Q") and not callee.has_attribute(names.CUDA_PROCEDURE):
                name = names.get_source_name(call.callee)
                message = f"`{name}` is called on the device, so it needs `!$acc routine`"
                raise UnsupportedError(call.location, message)
