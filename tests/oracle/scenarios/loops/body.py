"""The state of a kernel loop under construction."""

from dataclasses import dataclass, field

from oracle.fortran.datatypes import Variable
from oracle.fortran.random_generator import RandomGenerator
from oracle.fortran.scope import Scope
from oracle.fortran.units import Procedure
from oracle.scenarios.loops.nests import Nest


@dataclass
class Loop:
    procedure: Procedure
    """The procedure that contains the loop."""
    nest: Nest
    scope: Scope
    output: Variable
    """The current iteration's element of a numeric device array."""
    prologue: list[str] = field(default_factory=list)
    """The statements at the top of the body, which initialize the private variables."""
    statement_groups: list[list[str]] = field(default_factory=list)
    """The other statements of the body, in groups that may be reordered."""
    clauses: list[str] = field(default_factory=list)
    observed: list[Variable] = field(default_factory=list)
    """The variables that are accumulated into `output` at the end of each iteration."""
    reset_before_launch: list[Variable] = field(default_factory=list)
    """The variables that the host sets within `SMALL_MAGNITUDE` before each launch."""
    modified_after_launch: list[Variable] = field(default_factory=list)
    """The variables that the host overwrites immediately after each launch."""
    printed_after_launch: list[Variable] = field(default_factory=list)

    @property
    def rng(self) -> RandomGenerator:
        return self.procedure.rng

    def add_accumulation(self, variable: Variable, lines: list[str]) -> None:
        """Adds `lines` that accumulate into `variable`, which no other statement may access."""
        self.statement_groups.append(lines)
        self.reset_before_launch.append(variable)
        self.printed_after_launch.append(variable)
