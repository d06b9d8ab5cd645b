"""The call graph, which determines each kernel's stack size and shared variables."""

from collections import Counter

from emulator.ptx.syntax import (
    Address,
    Function,
    Group,
    InitialAddress,
    Instruction,
    Module,
    Name,
    Operand,
    Variable,
)

# The stack bytes that a recursive call uses for its return address.
RECURSIVE_CALL_BYTES = 16


def list_instructions(function: Function) -> list[Instruction]:
    statements = function.body.list_statements() if function.body else []
    return [statement for statement in statements if isinstance(statement, Instruction)]


def list_variables(function: Function, space: str) -> list[Variable]:
    statements = function.body.list_statements() if function.body else []
    return [each for each in statements if isinstance(each, Variable) and each.space == space]


def _list_names(operands: list[Operand]) -> list[str]:
    names = []
    for operand in operands:
        match operand:
            case Name(text) | Address(Name(text)):
                names.append(text)
            case Group(items):
                names += _list_names(items)
    return names


def count_name_uses(function: Function) -> Counter[str]:
    """Counts the uses of each name as an operand in `function`."""
    return Counter(
        name for each in list_instructions(function) for name in _list_names(each.operands)
    )


def _find_moved_names(function: Function) -> set[str]:
    """Returns the names in `mov` operands; only `mov` takes a function's or parameter's address."""
    moves = [each for each in list_instructions(function) if each.opcode == "mov"]
    return {name for move in moves for name in _list_names(move.operands)}


def find_address_taken_parameters(function: Function) -> list[Variable]:
    """Returns the parameters of a `.func` that need a local copy, as their address is taken."""
    if function.is_kernel:
        return []
    moved = _find_moved_names(function)
    return [parameter for parameter in function.signature.parameters if parameter.name in moved]


class CallGraph:
    def __init__(self, module: Module) -> None:
        self._functions = module.functions
        address_taken = set().union(*map(_find_moved_names, module.functions.values()))
        for variable in module.variables:
            address_taken |= {
                v.name for v in variable.initial_values if isinstance(v, InitialAddress)
            }
        self.indirect_targets = address_taken & module.functions.keys()
        self._callees = {name: self._find_callees(f) for name, f in module.functions.items()}
        self._frames: dict[str, int] = {}

    def _find_callees(self, function: Function) -> set[str]:
        callees = set()
        for instruction in list_instructions(function):
            if instruction.opcode == "call":
                direct = set(_list_names(instruction.operands)) & self._functions.keys()
                callees |= direct or self.indirect_targets
        return callees

    def find_reachable(self, name: str) -> set[str]:
        """Returns the transitive callees of `name`, including `name` if it is recursive."""
        found, worklist = set(), [name]
        while worklist:
            new = self._callees[worklist.pop()] - found
            found |= new
            worklist += new
        return found

    def is_recursive(self, name: str) -> bool:
        return name in self.find_reachable(name)

    def compute_frame_bytes(self, name: str) -> int:
        """Returns the stack bytes of the deepest call chain from `name`, without recursion."""
        if name not in self._frames:
            function = self._functions[name]
            variables = list_variables(function, "local") + find_address_taken_parameters(function)
            own_bytes = sum(variable.bytes for variable in variables)
            if self.is_recursive(name):
                own_bytes += RECURSIVE_CALL_BYTES
            nonrecursive_callees = [
                each for each in self._callees[name] if name not in self.find_reachable(each)
            ]
            self._frames[name] = own_bytes + max(
                map(self.compute_frame_bytes, nonrecursive_callees), default=0
            )
        return self._frames[name]
