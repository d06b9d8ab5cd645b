"""Translates a module: its functions, and the `Image` that describes them to the device."""

from emulator.ptx.syntax import Function, Module, Variable
from emulator.translator.calls import CallGraph, count_name_uses, list_variables
from emulator.translator.functions import format_c_prototype, translate_function
from emulator.translator.symbols import (
    Callee,
    MemorySymbol,
    Scope,
    create_special_registers,
    mangle_name,
)
from emulator.translator.variables import describe_variable, format_c_struct, translate_initializer

_FIRST_FUNCTION_ADDRESS = 0x100


class _Translation:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.graph = CallGraph(module)
        self.variables: list[Variable] = []
        self.scope = Scope(create_special_registers())
        for variable in module.variables:
            self.add_variable(variable, self.scope)
        for number, (name, function) in enumerate(module.functions.items()):
            is_address_taken = name in self.graph.indirect_targets
            self.scope[name] = Callee(function, _FIRST_FUNCTION_ADDRESS + number, is_address_taken)
        # A function may also declare static variables, which are visible only in its scope.
        self.scopes = {name: self.scope.new_child() for name in module.functions}
        for name, function in module.functions.items():
            for space in ("shared", "global", "const"):
                for variable in list_variables(function, space):
                    self.add_variable(variable, self.scopes[name])

    def add_variable(self, variable: Variable, scope: Scope) -> None:
        address = f"variables[{len(self.variables)}].address"
        scope[variable.name] = MemorySymbol(variable.space, address)
        self.variables.append(variable)

    def find_shared_variables(self, kernel: Function) -> list[str]:
        """Returns C pointers to the shared variables that `kernel` or its callees use."""
        used = set()
        for function in {kernel.name} | self.graph.find_reachable(kernel.name):
            for name in count_name_uses(self.module.functions[function]):
                symbol = self.scopes[function].get(name)
                if isinstance(symbol, MemorySymbol) and symbol.space == "shared":
                    used.add("&" + symbol.address.removesuffix(".address"))
        return sorted(used)

    def describe_kernel(self, kernel: Function) -> str:
        parameters = [f"{{{p.bytes}, {p.alignment}}}" for p in kernel.signature.parameters]
        shared = self.find_shared_variables(kernel)
        fields = {
            "name": f'"{kernel.name}"',
            "run": mangle_name(kernel.name),
            "parameter_count": len(parameters),
            "parameters": "(const Parameter[])" + _format_c_list(parameters),
            "shared_count": len(shared),
            "shared": "(const Variable *const[])" + _format_c_list(shared),
            "frame_bytes": self.graph.compute_frame_bytes(kernel.name),
            "max_threads": kernel.max_threads,
            "required_block": _format_c_list(kernel.required_block),
        }
        return format_c_struct(fields)

    def translate_parts(self) -> list[str]:
        functions = self.module.functions.values()
        variables = [describe_variable(each, index) for index, each in enumerate(self.variables)]
        kernels = [self.describe_kernel(each) for each in functions if each.is_kernel]
        image = {
            "architecture": self.module.architecture,
            "variable_count": len(variables),
            "variables": "variables",
            "kernel_count": len(kernels),
            "kernels": "kernels",
        }
        parts = ['#include "prelude.h"', f"static Variable variables[{len(variables)}];"]
        parts += [format_c_prototype(function) + ";" for function in functions]
        for index, variable in enumerate(self.variables):
            if variable.initial_values:
                parts.append(translate_initializer(variable, index, self.scope))
        for function in functions:
            is_recursive = self.graph.is_recursive(function.name)
            parts.append(translate_function(function, self.scopes[function.name], is_recursive))
        return [
            *parts,
            f"static Variable variables[{len(variables)}] = {_format_c_list(variables)};",
            f"static const Kernel kernels[] = {_format_c_list(kernels)};",
            f"Image image = {format_c_struct(image)};",
        ]


def _format_c_list(items) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def translate_module(module: Module) -> str:
    return "\n\n".join(_Translation(module).translate_parts()) + "\n"
