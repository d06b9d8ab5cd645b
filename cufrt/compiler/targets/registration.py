"""Adds the constructor that registers a file's sites, kernels and module variables at start-up.

The input and the output are the host's module in the LLVM dialect. flang's own
`cuf-add-constructor` pass creates operations that flang cannot lower.
"""

from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import LLVM_POINTER, LlvmBuilder, add_global_constructors
from cufrt.compiler.ir.model import Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload import names as device_names
from cufrt.compiler.offload.check_tables import CheckTable
from cufrt.compiler.offload.procedures import DeviceCode
from cufrt.compiler.targets.target import Target
from cufrt.compiler.targets.unit_registration import CONSTRUCTOR, begin_constructor


def _register_procedures(build: LlvmBuilder, handle: Value, code: DeviceCode) -> None:
    table = CheckTable(code)
    tables = [
        build.integer_array("cufrt_fields", table.numbers),
        build.string_constant(table.names),
    ]
    # Code generation renames external procedures.
    functions = (op for op in build.module if op.name == "llvm.func")
    lowered_names = {
        function.get_string("fir.internal_name"): function.symbol for function in functions
    }
    for symbol, procedure in code.procedures.items():
        stub = build.null()
        if procedure.is_kernel:
            stub = build.address_of(lowered_names.get(symbol, symbol))
            build.call(
                names.REGISTER_FUNCTION,
                [handle, stub, build.string_constant(device_names.get_entry_symbol(symbol))],
            )
        numbers = [table.roots[symbol], procedure.shared_bytes, procedure.local_bytes]
        build.call("cufrt_register_procedure", [stub, *tables, *map(build.constant, numbers)])
        if procedure.is_specialized:
            name = build.string_constant(device_names.get_entry_symbol(symbol, is_specialized=True))
            build.call("cufrt_register_specialized_kernel", [handle, stub, name])


def _register_variables(build: LlvmBuilder, handle: Value, code: DeviceCode) -> None:
    for variable in code.own_variables:
        name, size = (
            build.string_constant(variable.symbol),
            build.constant(variable.type.nbytes or 0, "i64"),
        )
        host = build.address_of(variable.symbol)
        if variable.is_managed:
            address_slot = build.address_of(device_names.get_address_slot_symbol(variable.symbol))
            initial = host if variable.type.has_descriptors else build.null()
            build.call("cufrt_register_managed", [handle, address_slot, name, size, initial])
        else:
            build.call(names.REGISTER_VARIABLE, [handle, host, name, size])


def add_constructors(host: Module, code: DeviceCode, manifest: str, target: Target) -> None:
    has_device_part = bool(code.procedures or code.own_variables)
    build = begin_constructor(host, manifest, target.settings.target if has_device_part else None)
    priorities = {CONSTRUCTOR: 0}
    if any(procedure.has_output for procedure in code.procedures.values()):
        build.call("cufrt_keep_output_in_order")
    if has_device_part:
        handle = build.call(
            names.REGISTER_MODULE, [target.build_image(build, code)], LLVM_POINTER
        ).result
        _register_procedures(build, handle, code)
        _register_variables(build, handle, code)
        # All the objects of a program register first, as they may share one image.
        LlvmBuilder.create_procedure(host, "cufrt_finish").call("cufrt_finish_registration")
        priorities["cufrt_finish"] = 1
    if device_names.DECLARE_VARIABLES in host.symbols:
        build.call(device_names.DECLARE_VARIABLES)
    add_global_constructors(host, priorities)
