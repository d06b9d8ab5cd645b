"""Translates one function. PTX's blocks, labels and branches become C's."""

from collections import Counter

from emulator.ptx.syntax import Block, Function, Instruction, Label, PtxError, Variable
from emulator.translator.calls import (
    RECURSIVE_CALL_BYTES,
    count_name_uses,
    find_address_taken_parameters,
)
from emulator.translator.instructions import translate_instruction
from emulator.translator.symbols import CallParameter, MemorySymbol, Register, Scope, mangle_name

# Maps each function that the CUDA driver provides to the C that forwards it to the device.
_DRIVER_FUNCTIONS = {
    "vprintf": "*(s32 *){0} = machine->vprintf({line}, *(u64 *){1}, *(u64 *){2});",
    "__assertfail": "machine->fail_assertion({line}, *(u64 *){0}, *(u64 *){1}, *(u32 *){2});",
    "malloc": "*(u64 *){0} = machine->malloc(*(u64 *){1});",
    "free": "machine->free({line}, *(u64 *){0});",
}


def _list_results_and_parameters(function: Function) -> list[Variable]:
    return function.signature.results + function.signature.parameters


def format_c_prototype(function: Function) -> str:
    """Returns the C prototype of `function`.

    A kernel has no C parameters, since it reads parameter space. A `.func` receives a pointer to
    each of its caller's result and argument arrays.
    """
    arrays = [] if function.is_kernel else _list_results_and_parameters(function)
    parameters = ", ".join(f"u8 *{mangle_name(array.name)}" for array in arrays)
    return f"static void {mangle_name(function.name)}({parameters or 'void'})"


def _format_stack_allocation(name: str, variable: Variable, line: int) -> str:
    return f"u64 {name} = machine->stack_allocate({line}, {variable.bytes}, {variable.alignment});"


def _declare_variable(variable: Variable, scope: Scope, use_counts: Counter[str]) -> str:
    name = mangle_name(variable.name)
    if variable.space == "param":
        scope[variable.name] = CallParameter(name, variable.bytes)
        return f"u8 {name}[{variable.bytes}]; FILL_WITH_POISON({name});"
    if variable.register_count is None:
        scope[variable.name] = Register(f"{name}[0]")
    for number in range(variable.register_count or 0):
        member = f"{variable.name}{number}"
        scope[member] = Register(f"{name}[{number}]", is_read=use_counts[member] > 1)
    element = f"u{8 * variable.element_bytes}"
    return f"{element} {name}[{variable.register_count or 1}]; FILL_WITH_POISON({name});"


def _translate_block(block: Block, outer: Scope, line: int, use_counts: Counter[str]) -> list[str]:
    scope, lines = outer.new_child(), ["{"]
    for statement in block.statements:
        match statement:
            case Instruction():
                lines.append(translate_instruction(statement, scope))
            case Label(name):
                lines.append(f"{mangle_name(name)}:;")
            case Block():
                lines += _translate_block(statement, scope, line, use_counts)
            case Variable(space="reg" | "param"):
                lines.append(_declare_variable(statement, scope, use_counts))
            case Variable(space="local", name=name):
                scope[name] = MemorySymbol("local", mangle_name(name))
                lines.append(_format_stack_allocation(mangle_name(name), statement, line))
            case Variable():
                pass  # static storage is declared with the image
            case _:
                scope[statement.name] = statement
    return [*lines, "}"]


def _bind_kernel_parameters(kernel: Function, scope: Scope) -> list[str]:
    lines = []
    for index, parameter in enumerate(kernel.signature.parameters):
        name = mangle_name(parameter.name)
        scope[parameter.name] = MemorySymbol("param", name)
        lines.append(f"u64 {name} = machine->get_parameter_address({index});")
    return lines


def _bind_call_parameters(function: Function, scope: Scope) -> list[str]:
    for array in _list_results_and_parameters(function):
        scope[array.name] = CallParameter(mangle_name(array.name), array.bytes)
    lines = []
    for parameter in find_address_taken_parameters(function):
        array, size = mangle_name(parameter.name), parameter.bytes
        address = f"address_of_{array}"
        scope[parameter.name] = CallParameter(array, size, address)
        lines += [
            _format_stack_allocation(address, parameter, function.line),
            f"for (int byte = 0; byte < {size}; byte++)",
            f"  *(u8 *)machine->access_memory({function.line}, WRITE, LOCAL, {address} + byte, 1)"
            f" = {array}[byte];",
        ]
    return lines


def _translate_external(function: Function) -> str:
    if function.name not in _DRIVER_FUNCTIONS:
        raise PtxError(f"PTX line {function.line}: undefined function `{function.name}`")
    arrays = [mangle_name(array.name) for array in _list_results_and_parameters(function)]
    body = _DRIVER_FUNCTIONS[function.name].format(*arrays, line=function.line)
    return f"{format_c_prototype(function)} {{ {body} }}"


def translate_function(function: Function, outer: Scope, is_recursive: bool) -> str:
    if function.body is None:
        return _translate_external(function)
    scope = outer.new_child()
    lines = [
        format_c_prototype(function) + " {",
        "const SpecialRegisters *self = machine->get_special_registers();",
        "u64 callers_stack = machine->stack_save();",
        "bool carry = false;",
    ]
    if is_recursive:
        lines.append(f"machine->stack_allocate({function.line}, {RECURSIVE_CALL_BYTES}, 1);")
    if function.is_kernel:
        lines += _bind_kernel_parameters(function, scope)
    else:
        lines += _bind_call_parameters(function, scope)
    lines += _translate_block(function.body, scope, function.line, count_name_uses(function))
    return "\n".join([*lines, "leave: machine->stack_restore(callers_stack);", "}"])
