"""Lays out a device procedure's shared variables.

The input is HLFIR with `cuf.shared_memory`. In the output, each is an address in the target's
static or dynamic shared memory.
"""

from collections.abc import Callable

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module

StaticAddress = Callable[[FirBuilder, str, int], Value]
"""Builds the target's address for a shared variable, from its name and its size in bytes."""


def _is_assumed_size(variable: Operation) -> bool:
    return any(
        extent.match_producer("fir.assumed_size_extent") or fortran.get_constant_value(extent) == -1
        for extent in variable.operands
    )


def _place_dynamic(build: FirBuilder, variable: Operation, after: Value | None) -> Value:
    """Puts the array at the first aligned offset from `after`, and returns that offset."""
    unit, start = build.index(variable.get_type_attribute("in_type").alignment), build.index(0)
    if after:
        start = build.arith("muli", build.divide_up(after, unit), unit)
    memory = build.call("cufrt_device_dynamic_shared", (), POINTER).result
    variable.result.replace_with(
        build.convert(build.element_address(memory, start, "i8"), variable.result.type)
    )
    return start


def _find_dependents_until(first: Operation, last: Operation) -> list[Operation]:
    found, operation = [first], first
    while operation is not last and operation.next:
        operation = operation.next
        if any(operand.producer in found for operand in operation.operands):
            found.append(operation)
    return found[1:]


def _lay_out_dynamic(module: Module, variables: list[Operation]) -> None:
    """Automatic arrays follow one another, and all assumed-size arrays start where they end."""
    end: Value | None = None
    for variable in sorted(variables, key=_is_assumed_size):
        if _is_assumed_size(variable):
            declarations = _find_dependents_until(variable, variables[-1])
            build = FirBuilder.create_below(module, variables[-1])
            _place_dynamic(build, variable, end)
            for declaration in declarations:
                build.insert_operation(declaration.remove_from_parent())
        else:
            build = FirBuilder.create_above(module, variable)
            size = build.compute_byte_size(
                variable.get_type_attribute("in_type"), variable.operands
            )
            end = build.arith(
                "addi", _place_dynamic(build, variable, end), build.convert(size, "index")
            )
    for variable in variables:
        variable.erase_from_parent()


def lower_shared_memory(module: Module, function: Operation, static_address: StaticAddress) -> int:
    """Returns the bytes of static shared memory."""
    static, dynamic = list[Operation](), list[Operation]()
    for variable in function.walk_operations("cuf.shared_memory"):
        is_fixed = variable.get_type_attribute("in_type").nbytes is not None
        (static if is_fixed else dynamic).append(variable)
    _lay_out_dynamic(module, dynamic)
    total = 0
    for variable in static:
        build, nbytes = (
            FirBuilder.create_above(module, variable),
            variable.get_type_attribute("in_type").nbytes or 0,
        )
        address = static_address(build, variable.get_string("uniq_name"), nbytes)
        variable.replace_with(build.convert(address, variable.result.type))
        total += nbytes
    return total
