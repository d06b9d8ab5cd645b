"""Redirects the uses of module and SAVE variables that have a CUDA attribute.

The input is HLFIR. In the output, device code reaches each variable through an address slot: a
global that stores its address. A managed variable has one copy, so host code uses the slot too.
"""

from dataclasses import dataclass

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import FirBuilder, add_global, define_as_zero
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.offload.names import get_address_slot_symbol, get_device_copy_symbol
from cufrt.errors import UnsupportedError

_ADDRESS = "!fir.heap<i8>"  # flang takes a global `fir.ptr` for a procedure pointer


@dataclass(frozen=True)
class Variable:
    symbol: str
    type: Type
    attribute: str
    is_defined_here: bool

    @property
    def is_managed(self) -> bool:
        """False for an allocatable, whose descriptor has a host and a device copy."""
        return self.attribute in fortran.IN_MANAGED_MEMORY and not self.type.is_box


def _declare_address_slot(module: Module, variable: Variable) -> Operation:
    symbol = get_address_slot_symbol(variable.symbol)
    return module.symbols.get(symbol) or add_global(module, symbol, _ADDRESS)


def _load_from_address_slot(module: Module, address: Operation, variable: Variable) -> None:
    build = FirBuilder.create_above(module, address)
    address_slot = build.address_of(
        _declare_address_slot(module, variable).symbol, types.format_ref(_ADDRESS)
    )
    address.replace_with(build.convert(build.load(address_slot), address.result.type))


def _initialize_on_first_use(host: Module, address: Operation, variable: Variable) -> None:
    """CUDA fills the address slot only once it is initialized, which must not be before `main`."""
    build = FirBuilder.create_above(host, address)
    address_slot = build.address_of(
        _declare_address_slot(host, variable).symbol, types.format_ref(_ADDRESS)
    )
    build.if_then(build.is_null(build.load(address_slot))).call("cufrt_initialize_modules")


def find_module_variables(host: Module) -> dict[str, Variable]:
    variables = {}
    for operation in host:
        attribute = operation.get_enum("data_attr") if operation.name == "fir.global" else None
        if attribute in (
            "device",
            "constant",
            *fortran.IN_MANAGED_MEMORY,
        ) and not operation.has_attribute("constant"):
            type_, defined = operation.get_type_attribute("type"), fortran.is_defined(operation)
            variables[operation.symbol] = Variable(
                operation.symbol, type_, attribute or "", defined
            )
    return variables


def redirect_host_code(host: Module, variables: dict[str, Variable]) -> None:
    """Defines the address slots, and redirects the host's uses of managed variables through
    them."""
    managed = {symbol: variable for symbol, variable in variables.items() if variable.is_managed}
    for variable in variables.values():
        if variable.is_defined_here:
            define_as_zero(host, _declare_address_slot(host, variable))
    for symbol in managed:
        host.symbols[symbol].set_attribute("data_attr", None)
    for function in (f for f in host.list_functions() if managed and f.may_contain(*managed)):
        for address in function.walk_operations("fir.address_of"):
            if used := managed.get(address.get_symbol_reference("symbol")):
                if any(fortran.find_final_uses(address.result)):
                    _initialize_on_first_use(host, address, used)
                _load_from_address_slot(host, address, used)


def _find_first_use(address: Operation) -> Operation:
    return next((user for user, _ in fortran.find_final_uses(address.result)), address)


def _reject_host_variable(address: Operation, variable: Operation) -> None:
    """Rejects a host `variable`, of which a GPU would see only the initial value, or nothing."""
    symbol = variable.symbol
    if (
        variable.has_attribute("constant")
        or names.is_generated(symbol)
        or symbol in names.INDEX_VARIABLES
    ):
        return
    if variable.get_string("linkName") == "common" or not symbol.startswith("_Q"):
        message = "COMMON in device code is not supported: use a module variable"
    else:
        message = (
            f"device code cannot use `{names.get_source_name(symbol)}`, which is a host variable: "
            "make it a PARAMETER, give it the device or constant attribute, "
            "pass it as an argument, or name it in OpenACC's DECLARE"
        )
    raise UnsupportedError(_find_first_use(address).location, message)


def _redirect_to_openacc_copies(
    function: Operation, device: Module, variables: dict[str, Variable]
) -> None:
    for address in function.walk_operations("fir.address_of"):
        symbol = get_device_copy_symbol(address.get_symbol_reference("symbol"))
        if symbol in variables:
            build = FirBuilder.create_above(device, address)
            copy = build.load(build.address_of(symbol, types.format_ref("i64")))
            address.replace_with(build.convert(copy, address.result.type))


def redirect_device_code(
    function: Operation, device: Module, host: Module, variables: dict[str, Variable]
) -> set[str]:
    """Returns the symbols of the variables that the function uses."""
    _redirect_to_openacc_copies(function, device, variables)
    used = set()
    for address in function.walk_operations("fir.address_of"):
        symbol = address.get_symbol_reference("symbol")
        if symbol in variables:
            used.add(symbol)
            _load_from_address_slot(device, address, variables[symbol])
        elif variable := fortran.find_global(host, address.result):
            _reject_host_variable(address, variable)
    return used
