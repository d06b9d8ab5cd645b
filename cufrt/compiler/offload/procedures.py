"""Moves device procedures from the host's module to a module of their own.

The input is HLFIR. The device's module has the procedures without CUDA attributes, so flang
compiles them as ordinary code. The host's module keeps each kernel's symbol with an empty body:
flang's passes lower launches against it, and its address identifies the kernel.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import INTERNAL, FirBuilder
from cufrt.compiler.flang.operands import get_operand_groups
from cufrt.compiler.flang.packing import remove_repacking
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module, set_signature
from cufrt.compiler.offload import intrinsics, shared_memory
from cufrt.compiler.offload import names as device_names
from cufrt.compiler.offload.parameters import Dummy, get_dummies
from cufrt.compiler.offload.read_only import find_read_only_arrays
from cufrt.compiler.offload.variables import Variable, redirect_device_code
from cufrt.errors import UnsupportedError

_REMOVABLE = ("hlfir.declare", "fir.address_of", "fir.rebox", "fir.shape", "fir.shape_shift",
              "fir.convert", "fir.coordinate_of")  # fmt: skip
_CAST = "builtin.unrealized_conversion_cast"
_LIBRARY_PREFIXES = ("__nv_", "cufrt_")
_HOST_ATTRIBUTES = ("cuf.", "cufrt.", "omp.", "fir.bindc_name", "fir.host_symbol")
_UNSUPPORTED_OPERATIONS = {
    "cuf.kernel_launch": "a launch from device code",
    "cuf.allocate": "ALLOCATE of CUDA data in device code",
    "cuf.deallocate": "DEALLOCATE of CUDA data in device code",
    "cuf.data_transfer": "a copy between host and device in device code",
    "fir.dispatch": "a type-bound call to a polymorphic object in device code",
}


@dataclass
class Procedure:
    symbol: str
    title: str
    is_kernel: bool
    location: syntax.Location
    dummies: list[Dummy]
    signature: str = ""
    unused_dummies: set[int] = field(default_factory=set)
    changed_descriptors: set[int] = field(default_factory=set)
    """The indices of the allocatable and POINTER dummies that the body may allocate or
    associate."""
    changed_variables: set[str] = field(default_factory=set)
    """The symbols of the module variables that the body may allocate or associate."""
    descriptor_bytes: dict[int, int] = field(default_factory=dict)
    """The size of each descriptor that a kernel takes by value, by the parameter's index."""
    read_only_arrays: set[int] = field(default_factory=set)
    """The indices of a kernel's arrays that nothing writes while it runs."""
    has_coverage_flag: bool = False
    is_specialized: bool = False
    """True if the target has given the kernel a second, specialized entry."""
    specialized_descriptors: set[int] = field(default_factory=set)
    """The indices of the descriptors about which the specialized entry makes assumptions."""
    calls: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    components: set[tuple[str, str]] = field(default_factory=set)
    has_synchronization: bool = False
    """True if the body has a barrier or a warp operation."""
    has_output: bool = False
    reads_published_indices: bool = False
    """True if the body queries the device for its indices, or calls a procedure that may."""
    uses_heap: bool = False
    shared_bytes: int = 0
    local_bytes: int = 0
    launch_bounds: list[int] = field(default_factory=list)
    cluster: list[int] = field(default_factory=list)


@dataclass
class DeviceCode:
    """One file's device procedures and module variables."""

    module: Module
    variables: dict[str, Variable]
    procedures: dict[str, Procedure] = field(default_factory=dict)
    imported_constants: set[str] = field(default_factory=set)
    """The named constants of other files that the device code reads."""

    @property
    def kernels(self) -> list[Procedure]:
        return [procedure for procedure in self.procedures.values() if procedure.is_kernel]

    @property
    def own_variables(self) -> list[Variable]:
        return [variable for variable in self.variables.values() if variable.is_defined_here]

    def walk_bodies(self) -> Iterator[tuple[Procedure, Operation]]:
        for symbol, procedure in self.procedures.items():
            yield procedure, self.module.symbols[device_names.get_device_version(symbol)]

    def find_reachable(self, procedure: Procedure) -> tuple[list[Procedure], bool]:
        """Returns `procedure` and its callees in this file, and whether any callee is in
        another."""
        found, pending, external = {procedure.symbol: procedure}, [procedure], False
        while pending:
            for symbol in pending.pop().calls - found.keys():
                if symbol in self.procedures:
                    found[symbol] = self.procedures[symbol]
                    pending.append(found[symbol])
                else:
                    external = True
        return list(found.values()), external


def remove_unused_declarations(function: Operation) -> None:
    """Prunes `function`, in which flang declares every module variable that is in scope."""
    for operation in reversed(function.walk_operations(*_REMOVABLE)):
        if not any(result.users for result in operation.results):
            operation.erase_from_parent()


def _strip_cuda_attributes(dummies: list[Dummy]) -> list[dict[str, str]]:
    return [
        {
            name: text
            for name, text in dummy.attributes.items()
            if not name.startswith(("cuf.", "cufrt."))
        }
        for dummy in dummies
    ]


def _reject_unsupported_operations(function: Operation) -> None:
    for operation in function.walk_operations(*_UNSUPPORTED_OPERATIONS, "fir.call"):
        if operation.name in _UNSUPPORTED_OPERATIONS:
            raise UnsupportedError(
                operation.location, f"{_UNSUPPORTED_OPERATIONS[operation.name]} is not supported"
            )
        if not operation.callee:
            raise UnsupportedError(
                operation.location,
                "a call through a procedure pointer in device code is not supported",
            )


def _drop_host_constructs(module: Module, function: Operation) -> None:
    for operation in function.walk_operations("fir.pack_array", "cuf.alloc", "cuf.free", _CAST):
        if operation.name == "fir.pack_array":
            remove_repacking(operation)
        elif operation.name == _CAST:  # of an atomic's address; flang cannot lower it here
            operation.name = "fir.convert"
        elif operation.name == "cuf.free":
            operation.erase_from_parent()
        else:
            build, type_ = (
                FirBuilder.create_above(module, operation),
                operation.get_type_attribute("in_type"),
            )
            sizes = {} if type_.nbytes is not None else get_operand_groups(operation)
            operation.replace_with(build.alloca(type_.text, **sizes))


def _may_change_descriptor(address: Value) -> bool:
    """True if `address` is that of a descriptor, which its users may allocate or associate."""
    if not (address.parsed_type.is_address and address.parsed_type.target.is_box):
        return False
    return any(
        user.name not in ("fir.load", "fir.is_present") and not user.has_attribute("realloc")
        for user, _ in fortran.find_final_uses(address)
    )


class _Splitter:
    def __init__(self, host: Module, code: DeviceCode, static_shared: shared_memory.StaticAddress):
        self.host, self.code, self.static_shared = host, code, static_shared

    def add_device_version(self, function: Operation) -> None:
        """Adds the device version of a definition or a declaration."""
        symbol, name = function.symbol, device_names.get_device_version(function.symbol)
        if name in self.code.module.symbols:
            return
        version = function.clone_isolated()
        version.set_attribute("sym_name", syntax.quote_string(name))
        for attribute in version.list_attribute_names():
            if attribute.startswith(_HOST_ATTRIBUTES):
                version.set_attribute(attribute, None)
        self.code.module.add_operation(version)
        dummies = get_dummies(function)
        inputs, attributes = [d.type.text for d in dummies], _strip_cuda_attributes(dummies)
        if version.has_body:
            title = function.get_string(device_names.TITLE) or names.get_source_name(symbol)
            procedure = Procedure(
                symbol, title, fortran.is_kernel(function), function.location, dummies
            )
            procedure.signature = function.get_string(device_names.SIGNATURE)
            procedure.launch_bounds = function.get_integers("cuf.launch_bounds")
            procedure.cluster = function.get_integers("cuf.cluster_dims")
            procedure.has_coverage_flag = function.has_attribute(device_names.COVERAGE_FLAG)
            if procedure.is_kernel:
                is_loop = device_names.is_outlined(symbol)
                procedure.read_only_arrays = find_read_only_arrays(version, is_loop)
            self.code.procedures[symbol] = procedure
            self._lower_body(version, procedure)
            inputs = version.entry.types
            attributes += [{} for _ in inputs[len(dummies) :]]
            if procedure.is_kernel or not function.has_attribute(names.CUDA_PROCEDURE):
                version.set_attribute("llvm.linkage", INTERNAL)
        set_signature(version, inputs, attributes)

    def _lower_body(self, function: Operation, procedure: Procedure) -> None:
        module = self.code.module
        _reject_unsupported_operations(function)
        _drop_host_constructs(module, function)
        remove_unused_declarations(function)
        for dummy in function.entry.arguments:
            if not dummy.users:
                procedure.unused_dummies.add(dummy.index)
            elif _may_change_descriptor(dummy):
                procedure.changed_descriptors.add(dummy.index)
        procedure.changed_variables = {
            address.get_symbol_reference("symbol")
            for address in function.walk_operations("fir.address_of")
            if _may_change_descriptor(address.result)
        }
        procedure.variables = redirect_device_code(function, module, self.host, self.code.variables)
        procedure.shared_bytes = shared_memory.lower_shared_memory(
            module, function, self.static_shared
        )
        intrinsics.lower_cache_hints(module, function)
        intrinsics.lower_synchronization(module, function)
        intrinsics.lower_stops(module, function)
        indices = [
            function.entry.add_argument("i32") for _ in range(lib.INDICES) if procedure.is_kernel
        ]
        intrinsics.lower_indices(module, function, indices)
        for selection in function.walk_operations(
            "hlfir.designate", "fir.coordinate_of", "fir.field_index"
        ):
            selected = fortran.get_selected_components(selection)
            procedure.components.update((record.name, name) for record, name in selected)
        for call in function.walk_operations("fir.call"):
            self._redirect_call(call, procedure)

    def _redirect_call(self, call: Operation, caller: Procedure) -> None:
        symbol, callee = call.callee, self.host.symbols.get(call.callee)
        caller.has_synchronization |= symbol in (
            intrinsics.BARRIER,
            intrinsics.WARP,
            intrinsics.GRID_BARRIER,
        )
        caller.reads_published_indices |= symbol == device_names.INDEX_FUNCTION
        caller.has_output |= symbol.startswith(names.INPUT_OUTPUT)
        if callee is None or symbol.startswith(_LIBRARY_PREFIXES):
            return
        if callee.has_body or callee.get_enum(names.CUDA_PROCEDURE) in ("device", "host_device"):
            caller.calls.add(symbol)
            caller.reads_published_indices = True
            call.set_attribute(
                "callee", syntax.format_symbol_reference(device_names.get_device_version(symbol))
            )
            self.add_device_version(callee)


def _copy_needed_symbols(host: Module, device: Module, pending: list[Operation]) -> None:
    """Gives the device's module the constants, type information and declarations that it uses."""
    while pending:
        for symbol in sorted(fortran.find_needed_symbols(pending.pop()) - device.symbols.keys()):
            if symbol not in host.symbols:
                continue
            copy = device.add_operation(host.symbols[symbol].clone_isolated())
            if copy.name == "func.func" and copy.has_body and not symbol.startswith("cufrt_"):
                copy.make_declaration()
                copy.set_attribute("sym_visibility", '"private"')
                copy.set_attribute("llvm.linkage", None)
            elif (
                copy.name == "fir.global"
                and fortran.is_defined(copy)
                and not copy.has_attribute("linkName")
            ):
                copy.set_attribute("linkName", '"internal"')
            copy.set_attribute(names.CUDA_PROCEDURE, None)
            copy.set_attribute("data_attr", None)
            pending.append(copy)


def _check_shared_memory(code: DeviceCode) -> None:
    for kernel in code.kernels:
        total = sum(procedure.shared_bytes for procedure in code.find_reachable(kernel)[0])
        if total > lib.MAX_STATIC_SHARED_BYTES:
            raise UnsupportedError(
                kernel.location,
                f"`{kernel.title}` and its callees take {total} bytes of static shared memory; "
                f"CUDA allows {lib.MAX_STATIC_SHARED_BYTES}",
            )


def _find_cuda_procedures(host: Module) -> list[Operation]:
    return [
        op
        for op in host
        if op.name == "func.func" and op.get_enum(names.CUDA_PROCEDURE) not in (None, "host")
    ]


def extract_device_code(
    host: Module, variables: dict[str, Variable], static_shared: shared_memory.StaticAddress
) -> DeviceCode:
    code = DeviceCode(host.create_empty_copy(), variables)
    splitter = _Splitter(host, code, static_shared)
    for function in _find_cuda_procedures(host):
        if function.has_body:
            splitter.add_device_version(function)
    _copy_needed_symbols(host, code.module, code.module.list_functions())
    constants = (
        op for op in code.module if op.name == "fir.global" and op.has_attribute("constant")
    )
    code.imported_constants = {
        op.symbol
        for op in constants
        if names.is_module_constant(op.symbol) and not fortran.is_defined(op)
    }
    _check_shared_memory(code)
    return code


def copy_data_to_device_module(host: Module, code: DeviceCode) -> None:
    """Copies this file's variables and named constants, for a device that cannot read host
    memory."""
    symbols = [variable.symbol for variable in code.own_variables]
    symbols += [
        op.symbol
        for op in host
        if op.name == "fir.global"
        and names.is_module_constant(op.symbol)
        and fortran.is_defined(op)
        and not op.has_attribute("linkName")
        and not op.get_type_attribute("type").is_simple
    ]
    for symbol in symbols:
        if symbol in code.module.symbols:
            code.module.remove_operation(code.module.symbols[symbol])
        code.module.add_operation(host.symbols[symbol].clone_isolated()).set_attribute(
            "data_attr", None
        )
    _copy_needed_symbols(host, code.module, [code.module.symbols[symbol] for symbol in symbols])


def remove_device_code(host: Module) -> None:
    """Empties the procedures that only the device runs."""
    for function in _find_cuda_procedures(host):
        is_kernel = fortran.is_kernel(function)
        if function.has_body and fortran.is_device_code(function):
            body = FirBuilder.create_in_new_body(host, function, function.entry.types)
            body.add_operation("func.return" if is_kernel else "fir.unreachable")
        if not is_kernel:
            function.set_attribute(names.CUDA_PROCEDURE, None)
        function.set_attribute(device_names.TITLE, None)
        function.set_attribute(device_names.SIGNATURE, None)
        function.set_attribute(device_names.COVERAGE_FLAG, None)
        attributes = [
            {k: v for k, v in d.attributes.items() if not k.startswith("cufrt.")}
            for d in get_dummies(function)
        ]
        set_signature(function, [dummy.type.text for dummy in get_dummies(function)], attributes)
    intrinsics.fold_on_device_calls(host)
