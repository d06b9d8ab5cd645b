"""A kernel whose threads exchange values through shared memory, between barriers.

Between two barriers a thread writes only its own element of one shared array, and reads any of
the others. The plain form runs each such phase for all the threads of a block in turn.
"""

from oracle.device.arguments import pass_array
from oracle.device.atomics import choose_atomic, generate_atomic_update
from oracle.device.data import print_variable
from oracle.device.launches import (
    Geometry,
    create_kernel,
    generate_geometry,
    launch_kernel,
    wrap_in_thread_loop,
)
from oracle.device.updates import generate_update
from oracle.fortran.datatypes import (
    INTEGER,
    NUMERIC,
    Type,
    Variable,
    add_offset,
    create_default_bounds,
    format_explicit_bounds,
    generate_bounds,
    generate_intrinsic_type,
)
from oracle.fortran.forms import mark_alternatives, mark_cuda_only
from oracle.fortran.scope import Scope
from oracle.fortran.statements import accumulate_sources, generate_definition, generate_statements
from oracle.fortran.units import Procedure, Scenario


class _Block:
    """The variables of one thread block, in a kernel under construction."""

    def __init__(self, kernel: Procedure, geometry: Geometry) -> None:
        self.kernel = kernel
        self.geometry = geometry
        self.arrays: list[Variable] = []
        self.thread = self._declare_per_thread("thread", INTEGER)
        self.accumulator = self._declare_per_thread(
            "kept", generate_intrinsic_type(kernel.rng, NUMERIC)
        )

    def _declare_per_thread(self, stem: str, type: Type) -> Variable:
        """Declares a local that is live across barriers; the plain form needs an array."""
        name = self.kernel.scenario.create_name(stem)
        self.kernel.declarations.append(
            f"{type} :: " + mark_alternatives(name, f"{name}({self.geometry.block_size})")
        )
        return Variable(mark_alternatives(name, f"{name}({self.geometry.thread_in_block})"), type)

    def select_thread_element(self, array: Variable) -> Variable:
        return array.select_element([add_offset(self.thread.name, array.bounds[0].start - 1)])

    def create_scope(self, *readable: Variable) -> Scope:
        return (
            Scope(self.kernel).with_readable(self.thread, *readable).with_writable(self.accumulator)
        )

    def add_phase(self, lines: list[str]) -> None:
        self.kernel.add_statements(
            *wrap_in_thread_loop(lines), mark_cuda_only("call syncthreads()")
        )


def generate_shared_memory(scenario: Scenario) -> None:
    rng, host, kernel = scenario.rng, scenario.driver, create_kernel(scenario)
    geometry = generate_geometry(rng)
    block = _Block(kernel, geometry)
    output = pass_array(
        host, kernel, generate_intrinsic_type(rng, NUMERIC), (geometry.thread_count,)
    )
    start = output.in_callee.bounds[0].start
    result = output.in_callee.select_element([add_offset(geometry.thread_in_grid, start - 1)])
    shared_bytes = _declare_shared_arrays(block)

    prologue = [f"{block.thread} = {geometry.thread_in_block}"]
    prologue += generate_definition(Scope(kernel).with_readable(block.thread), block.accumulator)
    prologue += accumulate_sources(block.create_scope(), block.accumulator, [result])
    for array in block.arrays:
        prologue += generate_definition(block.create_scope(), block.select_thread_element(array))
    block.add_phase(prologue)
    for _ in rng.draw_range(1, 3):
        rng.choose_weighted(
            {
                _add_exchange: 4,
                _add_repeated_exchange: 2,
                _add_tree_reduction: 2,
                _add_shared_atomic: 1.5,
            }
        )(block)
    kernel.add_statements(
        *wrap_in_thread_loop(
            accumulate_sources(block.create_scope(), result, [block.accumulator, *block.arrays])
        )
    )

    launch_kernel(host, kernel, geometry, shared_bytes=shared_bytes, has_barriers=True)
    print_variable(host, output.in_caller)


def _declare_shared_arrays(block: _Block) -> str:
    """Declares the shared arrays; returns the dynamic shared bytes as text, or an empty string."""
    kernel, shape = block.kernel, (block.geometry.block_size,)
    rng, scenario = kernel.rng, kernel.scenario
    for _ in rng.draw_range(1, 2):
        bounds = generate_bounds(rng, shape)
        block.arrays.append(
            kernel.declare_local("tile", scenario.generate_type(), bounds, ("shared",))
        )
    if rng.draw_boolean(0.55):
        return ""
    type = generate_intrinsic_type(rng, ("integer", "real"))
    array = Variable(
        scenario.create_name("dynamic"), type, create_default_bounds(shape), ("shared",), True
    )
    extent = rng.choice(["*", "blockDim%x * blockDim%y * blockDim%z"])
    kernel.declarations.append(
        array.format_declaration([mark_alternatives(extent, *format_explicit_bounds(array.bounds))])
    )
    block.arrays.append(array)
    return str(array.size * type.kind)


def _add_exchange(block: _Block, *readable: Variable) -> None:
    """Adds a read of a shared array, then a write to another or, after a barrier, the same one."""
    rng = block.kernel.rng
    source, target = rng.choice(block.arrays), rng.choice(block.arrays)
    scope = block.create_scope(source, *readable)
    lines = accumulate_sources(scope, block.accumulator, [source])
    if source == target:
        block.add_phase(lines)
        scope, lines = block.create_scope(*readable), []
    thread_element = block.select_thread_element(target)
    block.add_phase(
        [
            *lines,
            generate_update(scope, thread_element),
            *generate_statements(scope.with_writable(thread_element), 1, depth=1),
        ]
    )


def _add_repeated_exchange(block: _Block) -> None:
    kernel = block.kernel
    counter = kernel.declare_local("pass", INTEGER)
    kernel.add_statements(f"do {counter} = 1, {kernel.rng.choice(['2', '3', 'blockIdx%x'])}")
    _add_exchange(block, counter)
    kernel.add_statements("end do")


def _add_tree_reduction(block: _Block) -> None:
    """Adds a tree reduction, which halves the number of active threads in each pass."""
    kernel = block.kernel
    array, width = kernel.rng.choice(block.arrays), kernel.declare_local("width", INTEGER)
    partner = array.select_element(
        [add_offset(f"{block.thread} + {width}", array.bounds[0].start - 1)]
    )
    update = generate_update(
        Scope(kernel).with_readable(partner), block.select_thread_element(array)
    )
    kernel.add_statements(f"{width} = {block.geometry.block_size // 2}", f"do while ({width} > 0)")
    block.add_phase([f"if ({block.thread} <= {width}) {update}"])
    kernel.add_statements(f"{width} = {width} / 2", "end do")


def _add_shared_atomic(block: _Block) -> None:
    kernel = block.kernel
    function, type = choose_atomic(kernel.rng)
    total = kernel.declare_local("total", type, (), ("shared",))
    block.add_phase([f"if ({block.thread} == 1) {total} = {kernel.rng.randint(0, 2)}"])
    block.add_phase(
        [generate_atomic_update(block.create_scope(), function, total, block.geometry.block_size)]
    )
    remainder = Variable(f"int(mod(int({total}, 8), 97_8))", INTEGER)
    block.add_phase(accumulate_sources(block.create_scope(), block.accumulator, [remainder]))
