"""The variables and procedures that generated code may use at one point of a program."""

from dataclasses import dataclass, replace

from oracle.fortran.datatypes import Type, Variable
from oracle.fortran.random_generator import RandomGenerator
from oracle.fortran.units import Procedure


@dataclass(frozen=True)
class Signature:
    """A procedure that generated code may call."""

    name: str
    output_type: Type
    """The type of a function's result, or of the first argument, which a subroutine updates."""
    inputs: tuple[Type, ...]


@dataclass(frozen=True)
class Scope:
    procedure: Procedure
    read_only: tuple[Variable, ...] = ()
    writable: tuple[Variable, ...] = ()
    """Initialized and within `max_stored_magnitude`, as the `read_only` variables are."""
    functions: tuple[Signature, ...] = ()
    subroutines: tuple[Signature, ...] = ()
    is_in_kernel_loop: bool = False
    is_pure: bool = False

    @property
    def rng(self) -> RandomGenerator:
        return self.procedure.rng

    @property
    def readable(self) -> tuple[Variable, ...]:
        return self.read_only + self.writable

    def with_readable(self, *variables: Variable) -> Scope:
        return replace(self, read_only=self.read_only + variables)

    def with_writable(self, *variables: Variable) -> Scope:
        return replace(self, writable=self.writable + variables)
