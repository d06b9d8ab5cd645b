"""Workarounds for flang's GPU module, which its passes need to lower launches and descriptors.

Before those passes, the HLFIR gets a `gpu.module` that they can process. After them, the module is
removed from the LLVM dialect.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module


def _is_device_global(variable: Operation) -> bool:
    """The rule of flang's `cuf-device-global` pass."""
    if variable.has_attribute("constant"):
        return variable.get_type_attribute("type").kind == "array"
    return variable.get_enum("data_attr") in ("device", "managed", "constant")


def has_recursive_device_global(module: Module) -> bool:
    """True if a device global has a recursive type, on which `cuf-device-global` never
    terminates."""
    return any(
        op.name == "fir.global"
        and _is_device_global(op)
        and op.get_type_attribute("type").is_recursive
        for op in module
    )


def declare_device_globals(module: Module) -> None:
    """Replaces `cuf-device-global`. Only the names matter, since the GPU module's code is
    discarded."""
    variables = [op for op in module if op.name == "fir.global" and _is_device_global(op)]
    body = module.add_symbol("gpu.module", names.DEVICE_MODULE)
    body.clear_body()
    block = body.add_region()
    for variable in variables:
        symbol = variable.symbol
        properties = {
            "sym_name": syntax.quote_string(symbol),
            "symref": syntax.format_symbol_reference(symbol),
            "type": "i8",
        }
        block.insert_operation(
            Operation.create_operation("fir.global", properties=properties)
        ).make_declaration()
    module.root.set_attribute("gpu.container_module", "")


def keep_constants_in_host_space(module: Module) -> None:
    """Marks CONSTANT data as device data. flang would give the host's copy a GPU's address space,
    and then fail on any procedure that precedes it in the file."""
    for variable in module:
        if variable.name == "fir.global" and variable.get_enum("data_attr") == "constant":
            variable.set_attribute("data_attr", names.DEVICE_DATA)


def remove_gpu_module(module: Module) -> None:
    """Removes the GPU module from lowered code, where it contains only empty kernels."""
    for operation in module:
        if operation.name == "gpu.module":
            module.remove_operation(operation)
    module.root.set_attribute("gpu.container_module", None)


def avoid_crashes_in_gpu_module(module: Module) -> None:
    """flang crashes on any descriptor in a `gpu.func`, and on a rebox of a device function's
    argument. What it would do there stays unknown."""
    for device in (operation for operation in module if operation.name == "gpu.module"):
        for operation in device.walk_operations("gpu.func", *fortran.REBOXES):
            if operation.name == "gpu.func":
                FirBuilder.create_in_new_body(
                    module, operation, operation.entry.types
                ).add_operation("gpu.return")
            elif fortran.get_view_base(operation).producer is None:
                build = FirBuilder.create_above(module, operation)
                operation.replace_with(
                    build.convert(fortran.get_view_base(operation), operation.result.type)
                )
