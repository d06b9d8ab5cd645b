"""Adapts device code in the LLVM dialect, which flang lowered as if for the host, to NVPTX."""

from functools import cache
from pathlib import Path

from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import (
    EXTERNAL,
    INTERNAL,
    LLVM_POINTER,
    LlvmBuilder,
    add_llvm_global,
    format_byte_array,
)
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module, set_argument_attributes
from cufrt.compiler.offload import names as device_names
from cufrt.compiler.offload.intrinsics import GRID_BARRIER
from cufrt.compiler.offload.procedures import DeviceCode, Procedure
from cufrt.compiler.offload.variables import Variable
from cufrt.compiler.targets.nvptx.entries import get_base_parameters
from cufrt.compiler.targets.prelude import read_prelude
from cufrt.errors import UnsupportedError

TRIPLE = "nvptx64-nvidia-cuda"
PROVIDED_BY_THE_DRIVER = ("vprintf", "malloc", "free", "__assertfail")
_DATA_LAYOUT = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
_GLOBAL, _SHARED, _CONSTANT = 1, 3, 4
_READ_ONLY = {"llvm.noalias": "", "llvm.readonly": ""}
_LIBDEVICE = {
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf",
    "erfc", "exp", "exp2", "exp10", "expm1", "fmod", "hypot", "j0", "j1", "jn", "ldexp", "lgamma",
    "log", "log10", "log1p", "log2", "pow", "powi", "sin", "sinh", "tan", "tanh", "tgamma", "y0",
    "y1", "yn",
}  # fmt: skip
_HOST_ONLY_ATTRIBUTES = ("target_cpu", "tune_cpu", "target_features", "frame_pointer", "comdat",
                         "uwtable_kind")  # fmt: skip


@cache
def load_prelude() -> str:
    return read_prelude(Path(__file__).with_name("prelude.ll"))


def _get_libdevice_name(operation: Operation) -> str | None:
    if operation.name.startswith("llvm.intr."):
        name = operation.name.removeprefix("llvm.intr.")
        expands_inline = name == "powi" and operation.operands[1].match_producer(
            "llvm.mlir.constant"
        )
        if name not in _LIBDEVICE or expands_inline:
            return None
        return f"__nv_{name}f" if operation.result.type == "f32" else f"__nv_{name}"
    callee = operation.callee if operation.name == "llvm.call" else ""
    return f"__nv_{callee}" if {callee, callee.removesuffix("f")} & _LIBDEVICE else None


def _require_device_function(module: Module, call: Operation, provided: set[str]) -> None:
    callee = call.callee
    is_resolved_at_link = callee.startswith(("llvm.", "__nv_", device_names.DEVICE_VERSION_PREFIX))
    if is_resolved_at_link or callee in provided or module.symbols[callee].has_body:
        return
    if callee == GRID_BARRIER:
        raise UnsupportedError(
            call.location, "a barrier for the whole grid runs only on the simulated device"
        )
    if callee.startswith(names.INPUT_OUTPUT):
        raise UnsupportedError(call.location, "this input or output statement cannot run on a GPU")
    raise UnsupportedError(call.location, f"this needs {callee}, which cannot run on a GPU")


def _adapt_operation(module: Module, operation: Operation, provided: set[str]) -> None:
    build = LlvmBuilder.create_above(module, operation)
    if any(type_ in ("f80", "f128") for type_ in operation.result_types):
        raise UnsupportedError(operation.location, "a GPU has no reals wider than 8 bytes")
    if name := _get_libdevice_name(operation):
        operation.replace_with(build.call(name, operation.operands, operation.result.type).result)
    elif operation.callee in names.REAL_MOD:
        name = "__nv_fmodf" if operation.result.type == "f32" else "__nv_fmod"
        operation.replace_with(
            build.call(name, operation.operands[:2], operation.result.type).result
        )
    elif operation.name == "llvm.intr.lround" or operation.callee.startswith("llvm.lround."):
        rounded = build.add_value("llvm.intr.round", operation.operands, operation.operands[0].type)
        operation.replace_with(build.add_value("llvm.fptosi", [rounded], operation.result.type))
    elif operation.name == "llvm.mlir.addressof":
        operation.replace_with(build.address_of(operation.get_symbol_reference("global_name")))
    elif operation.name == "llvm.call":
        _require_device_function(module, operation, provided)


def _set_space(variable: Operation, space: int) -> None:
    variable.set_attribute("addr_space", syntax.format_typed_number(space, "i32"))


def _define_shared(module: Module, symbol: str, nbytes: int) -> None:
    if symbol in module.symbols:
        module.remove_operation(module.symbols[symbol])
    alignment = syntax.format_typed_number(16, "i64")
    _set_space(
        add_llvm_global(module, symbol, format_byte_array(nbytes), INTERNAL, alignment=alignment),
        _SHARED,
    )


def _define_variable(module: Module, variable: Variable) -> None:
    definition = module.symbols[variable.symbol]
    # Only flang's runtime reads type information, and PTX cannot express a type that names itself.
    for address in definition.walk_operations("llvm.mlir.addressof"):
        if names.is_type_information(address.get_symbol_reference("global_name")):
            address.replace_with(LlvmBuilder.create_above(module, address).null())
    is_constant = variable.attribute == "constant" and not variable.type.is_box
    _set_space(definition, _CONSTANT if is_constant else _GLOBAL)
    definition.set_attribute("linkage", EXTERNAL)
    definition.set_attribute("externally_initialized", "")
    address_slot = device_names.get_address_slot_symbol(variable.symbol)
    if address_slot in module.symbols:
        module.remove_operation(module.symbols[address_slot])
    build = LlvmBuilder.create_in_new_body(
        module, add_llvm_global(module, address_slot, LLVM_POINTER, EXTERNAL, constant="")
    )
    build.add_operation("llvm.return", [build.address_of(variable.symbol)])


def _make_entry(module: Module, kernel: Procedure, is_specialized: bool) -> None:
    function = module.symbols[device_names.get_entry_symbol(kernel.symbol, is_specialized)]
    function.set_attribute("CConv", "#llvm.cconv<ptx_kernelcc>")
    attributes: list[dict[str, str]] = [{} for _ in kernel.dummies]
    for index in kernel.read_only_arrays:
        if not kernel.dummies[index].type.target.is_box:
            attributes[index] = _READ_ONLY
    for index, nbytes in kernel.descriptor_bytes.items():
        alignment = syntax.format_typed_number(8, "i64")
        attributes[index] = {"llvm.byval": format_byte_array(nbytes), "llvm.align": alignment}
    if is_specialized:
        attributes += [_READ_ONLY for _ in get_base_parameters(kernel)]
    set_argument_attributes(function, attributes)
    bounds = zip(("nvvm.maxntid", "nvvm.minctasm"), kernel.launch_bounds, strict=False)
    pairs = [
        syntax.format_attribute_list([syntax.quote_string(name), syntax.quote_string(str(n))])
        for name, n in bounds
    ]
    if pairs:
        function.set_attribute("passthrough", syntax.format_attribute_list(pairs))


def adapt_to_gpu(module: Module, code: DeviceCode, shared: dict[str, int]) -> None:
    """`shared` has the size of each static shared variable."""
    for name in module.root.list_attribute_names():
        module.root.set_attribute(name, None)
    module.root.set_attribute("llvm.target_triple", syntax.quote_string(TRIPLE))
    module.root.set_attribute("llvm.data_layout", syntax.quote_string(_DATA_LAYOUT))
    for operation in module:
        if operation.name == "llvm.comdat":
            module.remove_operation(operation)
        for attribute in filter(operation.has_attribute, _HOST_ONLY_ATTRIBUTES):
            operation.set_attribute(attribute, None)
        if operation.name == "llvm.func":
            operation.set_attribute("convergent", "")
        if operation.get_enum("linkage") in (
            "linkonce",
            "linkonce_odr",
        ):  # PTX has no COMDAT groups
            operation.set_attribute("linkage", INTERNAL)
    for symbol, nbytes in shared.items():
        _define_shared(module, symbol, nbytes)
    for variable in code.own_variables:
        _define_variable(module, variable)
    for kernel in code.kernels:
        _make_entry(module, kernel, is_specialized=False)
        if kernel.is_specialized:
            _make_entry(module, kernel, is_specialized=True)
    provided = {*PROVIDED_BY_THE_DRIVER, *syntax.find_defined_symbols(load_prelude())}
    for function in module.list_functions():
        for operation in function.walk_operations():
            _adapt_operation(module, operation, provided)
