"""Simple kernels and kernel loops, for scenarios that test data movement."""

from oracle.device.arguments import pass_variable
from oracle.device.launches import create_kernel, generate_geometry, launch_kernel
from oracle.fortran.arithmetic import Number, generate_sum, limit_magnitude
from oracle.fortran.datatypes import INTEGER, NUMERIC, Variable
from oracle.fortran.expressions import generate_expression, generate_number
from oracle.fortran.forms import mark_cuda_only
from oracle.fortran.scope import Scope
from oracle.fortran.units import Procedure


def generate_update(scope: Scope, target: Variable) -> str:
    """Returns an assignment to the scalar `target`, which uses its old value if numeric."""
    type = target.type
    if type.category not in NUMERIC:
        return f"{target} = {generate_expression(scope.with_readable(target), type, 1)}"
    value = generate_sum(
        scope.rng,
        Number(target.name, type, type.max_stored_magnitude),
        generate_number(scope, type, 1),
    )
    return f"{target} = {limit_magnitude(value, type.max_stored_magnitude)}"


def _generate_update_loops(procedure: Procedure, array: Variable, controls: list[str]) -> list[str]:
    """Returns loops that update each element of `array`, with one of `controls` per dimension."""
    indices = [procedure.declare_local("i", INTEGER) for _ in controls]
    loops = [f"do {index} = {control}" for index, control in zip(indices, controls, strict=True)]
    target = array.select_element([index.name for index in indices])
    change = generate_update(Scope(procedure).with_readable(*indices), target)
    return [*reversed(loops), change, *["end do"] * len(loops)]


def _format_inquiry_loop_controls(array: Variable) -> list[str]:
    dimensions = range(1, len(array.bounds) + 1)
    return [f"lbound({array}, {each}), ubound({array}, {each})" for each in dimensions]


def update_by_kernel_loop(host: Procedure, array: Variable, stream: str = "") -> None:
    controls = [f"{each[0]}, {each[-1]}" for each in array.bounds]
    if host.rng.draw_boolean(0.4):
        controls = _format_inquiry_loop_controls(array)
    chevrons = f"<<<*, *, 0, {stream}>>>" if stream else "<<<*, *>>>"
    host.add_statements(
        mark_cuda_only(f"!$cuf kernel do({len(controls)}) {chevrons}"),
        *_generate_update_loops(host, array, controls),
    )


def generate_updating_body(kernel: Procedure, array: Variable) -> None:
    """Adds grid-stride loops to `kernel` that update every element of `array`."""
    controls = _format_inquiry_loop_controls(array)
    thread = "(blockIdx%x - 1) * blockDim%x + threadIdx%x - 1"
    controls[0] = f"lbound({array}, 1) + {thread}, ubound({array}, 1), gridDim%x * blockDim%x"
    kernel.add_statements(*_generate_update_loops(kernel, array, controls))


def launch_updating_kernel(host: Procedure, kernel: Procedure, stream: str = "") -> None:
    launch_kernel(host, kernel, generate_geometry(host.rng, is_one_dimensional=True), stream=stream)


def update_on_device(host: Procedure, array: Variable, stream: str = "") -> None:
    """Adds an asynchronous kernel or kernel loop that updates every element of `array`."""
    # flang rejects `objects(1)%cells` in a kernel loop, as `objects` is a host array.
    if "(" not in array.name and host.rng.draw_boolean(0.5):
        update_by_kernel_loop(host, array, stream)
        return
    kernel = create_kernel(host.scenario)
    if host.rng.draw_boolean(0.5):
        dummy = pass_variable(kernel, array)
    else:
        dummy = Variable(host.scenario.create_name("array"), array.type, array.bounds)
        kernel.declare_dummy(dummy, array.name, [":"] * len(array.bounds))
    generate_updating_body(kernel, dummy)
    launch_updating_kernel(host, kernel, stream)
