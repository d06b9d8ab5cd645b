"""The kinds of scenario and their weights. Each kind's function fills an empty `Scenario`."""

from collections.abc import Callable
from typing import NamedTuple

from oracle.fortran.units import Scenario
from oracle.scenarios.allocation import generate_allocation
from oracle.scenarios.components import generate_components
from oracle.scenarios.constant_data import generate_constant_data
from oracle.scenarios.initial_values import generate_initial_values
from oracle.scenarios.kernels import (
    generate_kernel_arguments,
    generate_kernel_arrays,
    generate_kernel_atomics,
)
from oracle.scenarios.loops.scenarios import (
    generate_carrying_loop,
    generate_concurrent_loop,
    generate_parallel_loop,
    generate_reducing_loop,
)
from oracle.scenarios.ordering import generate_default_stream, generate_managed_copies
from oracle.scenarios.pointers import generate_pointers
from oracle.scenarios.runtime_copies import generate_runtime_copies
from oracle.scenarios.shared_memory import generate_shared_memory
from oracle.scenarios.transfers import generate_conversions, generate_transfers


class ScenarioKind(NamedTuple):
    name: str
    """The prefix of the generated module's name, which labels the scenario's output."""
    generate: Callable[[Scenario], None]


WEIGHTS = {
    ScenarioKind("parallel_loop", generate_parallel_loop): 4,
    ScenarioKind("reducing_loop", generate_reducing_loop): 5,
    ScenarioKind("carrying_loop", generate_carrying_loop): 5,
    ScenarioKind("concurrent_loop", generate_concurrent_loop): 1.5,
    ScenarioKind("kernel_arguments", generate_kernel_arguments): 4,
    ScenarioKind("kernel_arrays", generate_kernel_arrays): 2,
    ScenarioKind("kernel_atomics", generate_kernel_atomics): 1.5,
    ScenarioKind("shared_memory", generate_shared_memory): 2,
    ScenarioKind("transfers", generate_transfers): 3,
    ScenarioKind("conversions", generate_conversions): 1.5,
    ScenarioKind("allocation", generate_allocation): 2,
    ScenarioKind("initial_values", generate_initial_values): 1.5,
    ScenarioKind("runtime_copies", generate_runtime_copies): 1.5,
    ScenarioKind("managed_copies", generate_managed_copies): 1,
    ScenarioKind("default_stream", generate_default_stream): 1,
    ScenarioKind("constant_data", generate_constant_data): 1,
    ScenarioKind("components", generate_components): 3,
    ScenarioKind("pointers", generate_pointers): 2.5,
}
KINDS = tuple(kind.name for kind in WEIGHTS)
