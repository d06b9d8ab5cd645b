"""Host objects whose types have allocatable device or managed components."""

from dataclasses import dataclass, replace

from oracle.device.data import (
    choose_device_space,
    fill_variable,
    print_values,
    print_variable,
    synchronize_device,
)
from oracle.device.updates import update_on_device
from oracle.fortran.datatypes import (
    INTEGER,
    Bounds,
    Derived,
    Variable,
    create_default_bounds,
    generate_bounds,
    generate_shape,
)
from oracle.fortran.units import Procedure, Scenario


@dataclass
class _Objects:
    """Objects of one derived type, with an integer component and an allocatable component.

    `bounds` maps each object to the current bounds of its `array`, or to None if unallocated.
    """

    host: Procedure
    type: Derived
    label: Variable
    array: Variable
    bounds: dict[Variable, Bounds | None]

    def get_array(self, owner: Variable) -> Variable:
        return replace(owner.select_component(self.array), bounds=self.bounds[owner])

    def choose_owner(self) -> Variable:
        return self.host.rng.choice(list(self.bounds))

    def generate_array_bounds(self) -> Bounds:
        return generate_bounds(self.host.rng, generate_shape(self.host.rng, len(self.array.bounds)))


def generate_components(scenario: Scenario) -> None:
    rng, host = scenario.rng, scenario.driver
    label = Variable(scenario.create_name("label"), INTEGER)
    attributes = (choose_device_space(host), "allocatable")
    placeholder_bounds = create_default_bounds((1,) * rng.choose_weighted({1: 3, 2: 1}))
    array = Variable(
        scenario.create_name("cells"), scenario.generate_type(), placeholder_bounds, attributes
    )
    objects = _Objects(host, scenario.define_type([label, array]), label, array, {})

    containers = _declare_objects(objects)
    for owner in objects.bounds:
        host.add_statements(f"{owner.select_component(label)} = {rng.randint(1, 99)}")
    for owner in rng.sample(list(objects.bounds), 2):
        _allocate_array(objects, owner)
    steps = {
        _assign_object: 4,
        _assign_function_result: 3,
        _assign_constructor: 2,
        _allocate_array: 1,
        _reset_object: 1,
    }
    for _ in rng.draw_range(2, 4):
        if array.space == "managed":
            synchronize_device(host)
        if containers and rng.draw_boolean(0.3):
            containers.assign_container(objects)
        else:
            rng.choose_weighted(steps)(objects, objects.choose_owner())
        # Updating one object exposes a shallow copy, which shares its array with the original.
        owner = objects.choose_owner()
        if objects.bounds[owner] and rng.draw_boolean(0.6):
            update_on_device(host, objects.get_array(owner))
    for owner in objects.bounds:
        _print_object(objects, owner)


@dataclass(frozen=True)
class _Containers:
    """Two variables of the same layout, which contain objects as elements or as components."""

    names: tuple[Variable, Variable]
    contents: tuple[list[Variable], list[Variable]]

    def assign_container(self, objects: _Objects) -> None:
        target, source = objects.host.rng.sample([0, 1], 2)
        objects.host.add_statements(f"{self.names[target]} = {self.names[source]}")
        for copy, original in zip(self.contents[target], self.contents[source], strict=True):
            objects.bounds[copy] = objects.bounds[original]


def _declare_objects(objects: _Objects) -> _Containers | None:
    host, type = objects.host, objects.type
    rng, scenario = host.rng, host.scenario
    layout = rng.choose_weighted({"scalars": 3, "arrays": 2, "nested": 2})
    if layout == "scalars":
        third = scenario.declare_module_variable if rng.draw_boolean(0.5) else host.declare_local
        owners = [
            host.declare_local("object", type),
            host.declare_local("object", type),
            third("object", type),
        ]
        objects.bounds = dict.fromkeys(owners)
        return None
    if layout == "arrays":
        attributes = rng.choice([(), ("allocatable",)])
        names = [host.declare_local("objects", type, (range(1, 3),), attributes) for _ in range(2)]
        if attributes:
            host.add_statements(f"allocate({', '.join(name.name_with_bounds for name in names)})")
        contents = [[name.select_element(["1"]), name.select_element(["2"])] for name in names]
    else:
        inner = Variable(scenario.create_name("inner"), type)
        outer = scenario.define_type([inner])
        names = [host.declare_local("nest", outer) for _ in range(2)]
        contents = [[name.select_component(inner)] for name in names]
    objects.bounds = dict.fromkeys(contents[0] + contents[1])
    return _Containers(tuple(names), tuple(contents))


def _allocate_array(objects: _Objects, owner: Variable) -> None:
    if objects.bounds[owner]:
        objects.host.add_statements(f"deallocate({objects.get_array(owner)})")
    objects.bounds[owner] = objects.generate_array_bounds()
    objects.host.add_statements(f"allocate({objects.get_array(owner).name_with_bounds})")
    fill_variable(objects.host, objects.get_array(owner))


def _assign_object(objects: _Objects, owner: Variable) -> None:
    source = objects.host.rng.choice([each for each in objects.bounds if each != owner])
    objects.host.add_statements(f"{owner} = {source}")
    objects.bounds[owner] = objects.bounds[source]


def _assign_function_result(objects: _Objects, owner: Variable) -> None:
    host = objects.host
    function = host.scenario.create_host_procedure("make")
    label = function.declare_dummy(Variable("label", INTEGER, (), ("intent(in)",)))
    result = function.result = function.declare_local("made", objects.type)
    function.add_statements(f"{result.select_component(objects.label)} = {label}")
    bounds = objects.generate_array_bounds() if host.rng.draw_boolean(0.8) else None
    if bounds:
        array = replace(result.select_component(objects.array), bounds=bounds)
        function.add_statements(f"allocate({array.name_with_bounds})")
        fill_variable(function, array, key=label.name)
    host.add_statements(f"{owner} = {function.name}(hidden({host.rng.randint(1, 99)}))")
    objects.bounds[owner] = bounds


def _assign_constructor(objects: _Objects, owner: Variable) -> None:
    host, rng = objects.host, objects.host.rng
    arguments, bounds = [f"hidden({rng.randint(1, 99)})"], None
    if rng.draw_boolean(0.7):
        bounds = objects.generate_array_bounds()
        space = rng.choice([(), (objects.array.space,)])
        source = host.declare_local("source", objects.array.type, bounds, space)
        fill_variable(host, source)
        arguments.append(source.name)
    elif rng.draw_boolean(0.5):
        arguments.append("null()")
    host.add_statements(f"{owner} = {objects.type.name}({', '.join(arguments)})")
    objects.bounds[owner] = bounds


def _reset_object(objects: _Objects, owner: Variable) -> None:
    """Passes `owner` to an INTENT(OUT) dummy, which deallocates its array."""
    subroutine = objects.host.scenario.create_host_procedure("reset")
    dummy = subroutine.declare_dummy(
        Variable("object", objects.type, (), ("intent(out)",)), owner.name
    )
    subroutine.add_statements(f"{dummy.select_component(objects.label)} = 0")
    objects.host.add_statements(subroutine.format_call())
    objects.bounds[owner] = None


def _print_object(objects: _Objects, owner: Variable) -> None:
    host, array = objects.host, owner.select_component(objects.array)
    values = [owner.select_component(objects.label).name, f"allocated({array})"]
    if objects.bounds[owner]:
        values.append(f"lbound({array})")
    print_values(host, owner.name, *values)
    if objects.bounds[owner]:
        print_variable(host, objects.get_array(owner))
