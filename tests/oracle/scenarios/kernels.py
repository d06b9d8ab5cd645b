"""Scenarios with one kernel, whose threads are independent or communicate through atomics."""

from collections.abc import Callable
from dataclasses import dataclass, field

from oracle.device.arguments import ArrayArgument, pass_array, pass_integer, pass_variable
from oracle.device.atomics import choose_atomic, generate_atomic_update
from oracle.device.data import choose_device_space, create_variable, fill_variable, print_variable
from oracle.device.launches import (
    Geometry,
    choose_builtin,
    create_kernel,
    create_stream,
    generate_geometry,
    launch_kernel,
)
from oracle.device.procedures import add_device_procedures, generate_array_call
from oracle.fortran.datatypes import (
    INTEGER,
    NUMERIC,
    Variable,
    add_offset,
    create_default_bounds,
    generate_bounds,
    generate_intrinsic_type,
    generate_shape,
)
from oracle.fortran.expressions import choose_element
from oracle.fortran.samples import SMALL_MAGNITUDE
from oracle.fortran.scope import Scope
from oracle.fortran.statements import accumulate_sources, generate_definition, generate_statements
from oracle.fortran.units import Procedure, Scenario

_MAX_LAUNCHES = 2


@dataclass
class KernelBuilder:
    """A kernel under construction. `lines` process one item, which is one output element."""

    kernel: Procedure
    scope: Scope
    output: Variable
    """The current item's element of a numeric device array."""
    item_count: int
    lines: list[str] = field(default_factory=list)
    observed: list[Variable] = field(default_factory=list)
    """The variables that are accumulated into `output` at the end of each item."""
    modified_after_launch: list[Variable] = field(default_factory=list)
    """The variables that the host overwrites immediately after each launch."""
    printed: list[Variable] = field(default_factory=list)

    @property
    def host(self) -> Procedure:
        return self.kernel.scenario.driver

    def add_input(self, variable: Variable) -> None:
        self.scope = self.scope.with_readable(variable)
        self.observed.append(variable)


def generate_kernel_arguments(scenario: Scenario) -> None:
    inputs = {
        _add_value_argument: 6,
        _add_array_argument: 2,
        _add_device_scalar: 1,
        _add_module_data: 3,
        _add_optional_argument: 2,
    }
    features = [scenario.rng.choose_weighted(inputs) for _ in scenario.rng.draw_range(2, 4)]
    _generate_scenario(
        scenario, [*features, _add_local_scalar] if scenario.rng.draw_boolean(0.5) else features
    )


def generate_kernel_arrays(scenario: Scenario) -> None:
    first = scenario.rng.choice([_add_value_argument, _add_array_argument])
    _generate_scenario(
        scenario, [first, *(_add_local_array for _ in scenario.rng.draw_range(1, 2))]
    )


def generate_kernel_atomics(scenario: Scenario) -> None:
    _generate_scenario(
        scenario, [_add_value_argument, *(_add_atomic for _ in scenario.rng.draw_range(1, 3))]
    )


def _generate_scenario(scenario: Scenario, features: list[Callable[[KernelBuilder], None]]) -> None:
    rng, host, kernel = scenario.rng, scenario.driver, create_kernel(scenario)
    shape = generate_shape(rng, rng.choose_weighted({1: 4, 2: 3, 3: 1}))
    if len(shape) == 1 and rng.draw_boolean(0.3):
        shape = (rng.randint(40, 150),)
    outputs = [pass_array(host, kernel, generate_intrinsic_type(rng, NUMERIC), shape)]
    if rng.draw_boolean(0.3):
        outputs.append(pass_array(host, kernel, scenario.generate_type(), shape))
    item = kernel.declare_local("item", INTEGER)
    elements = [_select_item_element(item, output.in_callee) for output in outputs]
    scope = Scope(kernel).with_readable(item, choose_builtin(rng)).with_writable(*elements)

    builder = KernelBuilder(kernel, scope, elements[0], outputs[0].in_callee.size, observed=[item])
    builder.printed += [output.in_caller for output in outputs]
    _add_bounds_inquiry(builder, outputs[0])
    for feature in features:
        feature(builder)
    builder.scope = add_device_procedures(builder.scope)
    builder.lines += generate_statements(builder.scope, 4) + accumulate_sources(
        builder.scope, builder.output, builder.observed
    )

    geometry = generate_geometry(rng)
    kernel.add_statements(*_distribute_items(builder, item, geometry))
    stream = create_stream(host) if rng.draw_boolean(0.15) else ""
    for _ in rng.draw_range(1, _MAX_LAUNCHES):
        launch_kernel(host, kernel, geometry, stream=stream)
        for variable in builder.modified_after_launch:
            fill_variable(host, variable)
    for variable in builder.printed:
        print_variable(host, variable)


def _select_item_element(item: Variable, array: Variable) -> Variable:
    """Returns the element of `array` at the 1-based index `item`, in array element order."""
    if len(array.bounds) == 1:
        return array.select_element([add_offset(item.name, array.bounds[0].start - 1)])
    subscripts, stride = [], 1
    for dimension in array.bounds:
        subscripts.append(
            add_offset(f"mod(({item} - 1) / {stride}, {len(dimension)})", dimension.start)
        )
        stride *= len(dimension)
    return array.select_element(subscripts)


def _distribute_items(builder: KernelBuilder, item: Variable, geometry: Geometry) -> list[str]:
    first, count = geometry.thread_in_grid, builder.item_count
    if geometry.thread_count < count or builder.scope.rng.draw_boolean(0.3):
        return [f"do {item} = {first}, {count}, {geometry.stride}", *builder.lines, "end do"]
    if builder.scope.rng.draw_boolean(0.5):
        return [f"{item} = {first}", f"if ({item} > {count}) return", *builder.lines]
    return [f"{item} = {first}", f"if ({item} <= {count}) then", *builder.lines, "end if"]


def _add_bounds_inquiry(builder: KernelBuilder, array: ArrayArgument) -> None:
    if array.has_descriptor:
        rng = builder.scope.rng
        function = rng.choice(["size", "lbound", "ubound"])
        dimension = rng.randint(1, len(array.in_callee.bounds))
        builder.add_input(Variable(f"{function}({array.in_callee}, {dimension})", INTEGER))


def _add_value_argument(builder: KernelBuilder) -> None:
    actual = builder.host.declare_local("value", builder.host.scenario.generate_type())
    fill_variable(builder.host, actual)
    builder.modified_after_launch.append(actual)
    builder.add_input(pass_variable(builder.kernel, actual, "value"))


def _add_array_argument(builder: KernelBuilder) -> None:
    rng, type = builder.scope.rng, builder.host.scenario.generate_type()
    array = pass_array(builder.host, builder.kernel, type, generate_shape(rng, rng.randint(1, 2)))
    builder.add_input(array.in_callee)
    _add_bounds_inquiry(builder, array)
    if rng.draw_boolean(0.4):
        builder.lines.append(generate_array_call(builder.scope, array.in_callee, builder.output))


def _add_device_scalar(builder: KernelBuilder) -> None:
    host = builder.host
    actual = create_variable(host, host.scenario.generate_type(), (), choose_device_space(host))
    fill_variable(host, actual)
    builder.add_input(
        pass_variable(builder.kernel, actual, *host.rng.choice([(), ("intent(in)",)]))
    )


def _add_module_data(builder: KernelBuilder) -> None:
    host, rng = builder.host, builder.scope.rng
    bounds = generate_bounds(rng, generate_shape(rng, 1)) if rng.draw_boolean(0.5) else ()
    space = rng.choice(["device", "constant", "constant", "managed"])
    variable = create_variable(
        host, host.scenario.generate_type(), bounds, space, location="module"
    )
    fill_variable(host, variable)
    # An assignment to device or constant data waits for the kernel; one to managed data does not.
    if space != "managed":
        builder.modified_after_launch.append(variable)
    builder.add_input(variable)


def _add_optional_argument(builder: KernelBuilder) -> None:
    host, rng = builder.host, builder.scope.rng
    bounds = create_default_bounds(generate_shape(rng, 1)) if rng.draw_boolean(0.6) else ()
    dummy = Variable(
        host.scenario.create_name("maybe"), generate_intrinsic_type(rng), bounds, ("optional",)
    )
    dimensions = [":"] if bounds and rng.draw_boolean(0.6) else None
    if rng.draw_boolean(0.5):
        actual = create_variable(host, dummy.type, bounds, choose_device_space(host))
        fill_variable(host, actual)
        builder.kernel.declare_dummy(dummy, actual.name, dimensions)
    else:
        builder.kernel.declare_dummy(dummy, None, dimensions)
    builder.lines.append(
        f"if (present({dummy})) {accumulate_sources(builder.scope, builder.output, [dummy])[0]}"
    )


def _add_local_scalar(builder: KernelBuilder) -> None:
    _use_local(
        builder, builder.kernel.declare_local("scalar", builder.kernel.scenario.generate_type())
    )


def _add_local_array(builder: KernelBuilder) -> None:
    kernel, rng = builder.kernel, builder.scope.rng
    shape = (rng.randint(2, 8), *(rng.randint(2, 3) for _ in rng.draw_range(0, 1)))
    if rng.draw_boolean(0.1):
        # Larger than a GPU thread's default stack.
        shape = (rng.randint(300, 500),)
    array = Variable(
        kernel.scenario.create_name("work"),
        generate_intrinsic_type(rng),
        generate_bounds(rng, shape),
    )
    dimensions = None
    if rng.draw_boolean(0.4):
        dimensions = [f"{each.start}:{pass_integer(kernel, each[-1])}" for each in array.bounds]
    kernel.declarations.append(array.format_declaration(dimensions))
    _use_local(builder, array)
    if rng.draw_boolean(0.4):
        builder.lines.append(generate_array_call(builder.scope, array, builder.output))


def _use_local(builder: KernelBuilder, local: Variable) -> None:
    builder.lines += generate_definition(builder.scope, local)
    builder.scope = builder.scope.with_writable(local)
    builder.observed.append(local)


def _add_atomic(builder: KernelBuilder) -> None:
    host, rng = builder.host, builder.scope.rng
    function, type = choose_atomic(rng)
    if rng.draw_boolean(0.6):
        bins = pass_array(host, builder.kernel, type, (rng.randint(1, 6),), SMALL_MAGNITUDE)
        caller_variable, target = bins.in_caller, choose_element(builder.scope, bins.in_callee, 1)
    else:
        caller_variable = create_variable(host, type, (), choose_device_space(host))
        fill_variable(host, caller_variable, magnitude=SMALL_MAGNITUDE)
        target = pass_variable(builder.kernel, caller_variable)
    max_update_count = _MAX_LAUNCHES * builder.item_count
    builder.lines.append(generate_atomic_update(builder.scope, function, target, max_update_count))
    builder.printed.append(caller_variable)
