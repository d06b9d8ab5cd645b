"""Scenarios and procedures, which accumulate generated declarations and statements."""

from dataclasses import dataclass, field

from oracle.fortran.datatypes import (
    INTEGER,
    Bounds,
    Derived,
    Type,
    Variable,
    generate_bounds,
    generate_intrinsic_type,
)
from oracle.fortran.forms import mark_cuda_only
from oracle.fortran.random_generator import RandomGenerator


@dataclass(eq=False)
class Procedure:
    scenario: Scenario
    name: str
    prefix: str = ""
    result: Variable | None = None
    dummies: list[str] = field(default_factory=list)
    actuals: list[str] = field(default_factory=list)
    """The actual arguments, for a procedure that has a single call site."""
    uses_cudafor: bool = False
    declarations: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    cleanup_statements: list[str] = field(default_factory=list)
    """Statements that follow the body in reverse order, such as DEALLOCATE."""
    internal_procedures: list[Procedure] = field(default_factory=list)
    staging_variables: dict[tuple[Type, tuple[int, ...]], Variable] = field(default_factory=dict)
    """Host variables through which device data is set and read, by type and shape."""

    @property
    def rng(self) -> RandomGenerator:
        return self.scenario.rng

    def add_statements(self, *statements: str) -> None:
        self.body += statements

    def declare_local(
        self, stem: str, type: Type, bounds: Bounds = (), attributes: tuple[str, ...] = ()
    ) -> Variable:
        variable = Variable(self.scenario.create_name(stem), type, bounds, attributes)
        self.declarations.append(variable.format_declaration())
        return variable

    def declare_dummy(
        self, variable: Variable, actual: str | None = None, dimensions: list[str] | None = None
    ) -> Variable:
        self.dummies.append(variable.name)
        self.declarations.append(variable.format_declaration(dimensions))
        if actual is not None:
            # Once an argument is absent, position no longer identifies the later ones.
            by_position = len(self.actuals) == len(self.dummies) - 1
            self.actuals.append(actual if by_position else f"{variable}={actual}")
        return variable

    def declare_opaque_integer(self, value: int) -> str:
        """Declares a variable with `value` that cannot be constant-folded; returns its name."""
        variable = self.declare_local("n", INTEGER)
        self.add_statements(f"{variable} = hidden({value})")
        return variable.name

    def format_maybe_opaque(self, value: int) -> str:
        return self.declare_opaque_integer(value) if self.rng.draw_boolean(0.3) else str(value)

    def format_call(self) -> str:
        return f"call {self.name}({', '.join(self.actuals)})"

    def get_statements(self) -> list[str]:
        return [*self.body, *reversed(self.cleanup_statements)]

    def format_lines(self) -> list[str]:
        keyword = "function" if self.result else "subroutine"
        suffix = f" result({self.result})" if self.result else ""
        return [
            f"{self.prefix}{keyword} {self.name}({', '.join(self.dummies)}){suffix}",
            mark_cuda_only("use cudafor") if self.uses_cudafor else "",
            *self.declarations,
            *self.get_statements(),
            *format_contains_section(self.internal_procedures),
            f"end {keyword}",
        ]


def format_contains_section(procedures: list[Procedure]) -> list[str]:
    lines = [line for procedure in procedures for line in procedure.format_lines()]
    return ["contains", *lines] if lines else []


class Scenario:
    """An independent part of a program: a module, and a driver that prints labelled results."""

    def __init__(self, kind: str, letter: str, rng: RandomGenerator) -> None:
        self.kind = kind
        self.letter = letter
        self.rng = rng
        self.declarations: list[str] = []
        self.procedures: list[Procedure] = []
        self.driver = Procedure(self, f"run_{letter}", uses_cudafor=True)
        # flang allocates a main program's variables differently from a procedure's.
        self.is_in_main_program = rng.draw_boolean(0.35)
        self._name_count = 0

    @property
    def module_name(self) -> str:
        return f"{self.kind}_{self.letter}"

    def create_name(self, stem: str) -> str:
        """Returns a name that starts with `stem` and is unique in the program."""
        self._name_count += 1
        return f"{stem}_{self.letter}{self._name_count}"

    def create_procedure(self, stem: str, prefix: str = "") -> Procedure:
        self.procedures.append(Procedure(self, self.create_name(stem), prefix))
        return self.procedures[-1]

    def create_host_procedure(self, stem: str) -> Procedure:
        procedure = self.create_procedure(stem)
        procedure.uses_cudafor = True
        return procedure

    def declare_module_variable(
        self, stem: str, type: Type, bounds: Bounds = (), attributes: tuple[str, ...] = ()
    ) -> Variable:
        variable = Variable(self.create_name(stem), type, bounds, attributes)
        self.declarations.append(variable.format_declaration())
        return variable

    def define_type(
        self, components: list[Variable], declarations: list[str] | None = None
    ) -> Derived:
        derived = Derived(self.create_name("record"), tuple(components))
        declarations = declarations or [component.format_declaration() for component in components]
        self.declarations += [f"type :: {derived.name}", *declarations, "end type"]
        return derived

    def define_enclosing_type(self, component: Variable) -> Derived:
        """Defines a type with `component` and one other in random order, to vary its offset."""
        components = [
            component,
            Variable(self.create_name("other"), generate_intrinsic_type(self.rng)),
        ]
        self.rng.shuffle(components)
        return self.define_type(components)

    def generate_derived_type(self, may_nest: bool = True) -> Derived:
        rng, components = self.rng, []
        for _ in rng.draw_range(1, 3):
            if may_nest and rng.draw_boolean(0.15):
                components.append(
                    Variable(self.create_name("inner"), self.generate_derived_type(False))
                )
            else:
                bounds = (
                    generate_bounds(rng, (rng.randint(2, 4),)) if rng.draw_boolean(0.25) else ()
                )
                components.append(
                    Variable(self.create_name("part"), generate_intrinsic_type(rng), bounds)
                )
        return self.define_type(components)

    def generate_type(self) -> Type:
        return (
            self.generate_derived_type()
            if self.rng.draw_boolean(0.15)
            else generate_intrinsic_type(self.rng)
        )

    def format_module(self) -> list[str]:
        drivers = [] if self.is_in_main_program else [self.driver]
        return [
            f"module {self.module_name}",
            "use prelude",
            "implicit none",
            *self.declarations,
            *format_contains_section([*self.procedures, *drivers]),
            "end module",
        ]
