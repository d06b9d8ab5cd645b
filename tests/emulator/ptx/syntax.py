"""The syntax tree of a PTX module."""

from dataclasses import dataclass, field


class PtxError(Exception):
    """The PTX is invalid, or uses a feature that the emulator does not support."""


@dataclass
class Name:
    """A register, variable, function or label."""

    text: str
    offset: int = 0
    is_negated: bool = False


@dataclass
class Number:
    """An integer, or the bits of a float such as `0f3F800000`."""

    value: int
    float_bits: int | None = None


@dataclass
class Address:
    """A memory operand, `[base+offset]`."""

    base: Name | Number


@dataclass
class Group:
    """A vector `{a, b}`, a call's list `(a, b)`, or two results `a|b`."""

    items: list[Operand]


Operand = Name | Number | Address | Group


@dataclass
class InitialAddress:
    """An address in an initializer. In a packed struct, each `byte_index` is a separate value."""

    name: str
    offset: int
    is_generic: bool
    byte_index: int | None = None


@dataclass
class Variable:
    """A declaration in any state space. `%r<5>` has `register_count` 5; `x[]` has `length` 0."""

    space: str
    name: str
    element_bytes: int
    alignment: int
    length: int = 1
    register_count: int | None = None
    is_external: bool = False
    is_managed: bool = False
    initial_values: list[Number | InitialAddress] = field(default_factory=list)

    @property
    def bytes(self) -> int:
        return self.element_bytes * self.length


@dataclass
class Instruction:
    opcode: str
    modifiers: list[str]
    operands: list[Operand]
    guard: Name | None
    line: int

    def __str__(self) -> str:
        return ".".join([self.opcode, *self.modifiers])


@dataclass
class Label:
    name: str


@dataclass
class BranchTargets:
    name: str
    labels: list[str]


@dataclass
class Signature:
    """A function's results and parameters. As a statement, represents a `.callprototype`."""

    name: str
    results: list[Variable]
    parameters: list[Variable]


@dataclass
class Block:
    statements: list[Statement]

    def list_statements(self) -> list[Statement]:
        """Returns all statements, including those of nested blocks."""
        found = []
        for statement in self.statements:
            found += statement.list_statements() if isinstance(statement, Block) else [statement]
        return found


Statement = Instruction | Variable | Label | BranchTargets | Signature | Block


@dataclass
class Function:
    signature: Signature
    is_kernel: bool
    line: int
    body: Block | None = None
    max_threads: int = 0
    required_block: tuple[int, int, int] = (0, 0, 0)

    @property
    def name(self) -> str:
        return self.signature.name


@dataclass
class Module:
    architecture: int
    variables: list[Variable] = field(default_factory=list)
    functions: dict[str, Function] = field(default_factory=dict)
