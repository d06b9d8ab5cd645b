"""The kinds of designator through which a kernel loop accesses a host scalar.

Each `_declare_*` function adds its declarations for `procedure`, which contains the loop, and
returns the designator.
"""

from oracle.device.arguments import pass_variable
from oracle.fortran.datatypes import (
    Intrinsic,
    Type,
    Variable,
    create_character_type,
    generate_bounds,
)
from oracle.fortran.units import Procedure


def create_host_scalar(procedure: Procedure, type: Type) -> Variable:
    """Returns an uninitialized host scalar of `type`, with a random kind of designator."""
    weights = {
        _declare_local: 7,
        _declare_saved: 0.5,
        _declare_module_variable: 1.5,
        _declare_component: 1.5,
        _declare_nested_component: 0.7,
        _declare_array_component: 0.8,
        _declare_pointer: 0.8,
        _declare_allocatable: 0.8,
        _declare_associate_name: 0.8,
    }
    if type.category == "real":
        weights[_declare_complex_part] = 1.5
    if type.category == "character":
        weights[_declare_substring] = 4
    if procedure is not procedure.scenario.driver:
        weights |= {_declare_dummy: 2.5, _declare_class_dummy: 1.5}
    if procedure in procedure.scenario.driver.internal_procedures:
        weights[_declare_host_associated] = 5
    return procedure.rng.choose_weighted(weights)(procedure, type)


def create_aliased_scalars(procedure: Procedure, type: Intrinsic) -> tuple[Variable, Variable]:
    """Returns two designators that alias one host scalar of `type`."""
    mode = procedure.rng.choice(["equivalence", "pointer", "associate"])
    original = procedure.declare_local(
        "original", type, (), ("target",) if mode == "pointer" else ()
    )
    if mode == "associate":
        return original, _open_associate(procedure, original)
    if mode == "pointer":
        alias = procedure.declare_local("alias", type, (), ("pointer",))
        procedure.add_statements(f"{alias} => {original}")
    else:
        alias = procedure.declare_local("alias", type)
        procedure.declarations.append(f"equivalence ({original}, {alias})")
    return original, alias


def _declare_local(procedure: Procedure, type: Type) -> Variable:
    return procedure.declare_local("scalar", type)


def _declare_saved(procedure: Procedure, type: Type) -> Variable:
    return procedure.declare_local("saved", type, (), ("save",))


def _declare_module_variable(procedure: Procedure, type: Type) -> Variable:
    return procedure.scenario.declare_module_variable("global", type)


def _declare_host_associated(procedure: Procedure, type: Type) -> Variable:
    return procedure.scenario.driver.declare_local("outer", type)


def _declare_component(procedure: Procedure, type: Type) -> Variable:
    component = Variable(procedure.scenario.create_name("part"), type)
    return _declare_parent(procedure, component).select_component(component)


def _declare_nested_component(procedure: Procedure, type: Type) -> Variable:
    component = Variable(procedure.scenario.create_name("part"), type)
    return _declare_component(
        procedure, procedure.scenario.define_enclosing_type(component)
    ).select_component(component)


def _declare_array_component(procedure: Procedure, type: Type) -> Variable:
    component = Variable(
        procedure.scenario.create_name("parts"), type, generate_bounds(procedure.rng, (3,))
    )
    array = _declare_parent(procedure, component).select_component(component)
    return array.select_element([str(procedure.rng.choice(array.bounds[0]))])


def _declare_parent(procedure: Procedure, component: Variable) -> Variable:
    declare = procedure.rng.choose_weighted(
        {
            _declare_local: 4,
            _declare_module_variable: 1,
            _declare_pointer: 0.5,
            _declare_allocatable: 0.5,
        }
    )
    return declare(procedure, procedure.scenario.define_enclosing_type(component))


def _declare_complex_part(procedure: Procedure, type: Intrinsic) -> Variable:
    parent = _declare_local(procedure, Intrinsic("complex", type.kind))
    return Variable(f"{parent}%{procedure.rng.choice(['re', 'im'])}", type)


def _declare_substring(procedure: Procedure, type: Intrinsic) -> Variable:
    first = procedure.rng.randint(1, 3)
    parent = _declare_local(procedure, create_character_type(type.length + 2))
    return Variable(f"{parent}({first}:{first + type.length - 1})", type)


def _declare_pointer(procedure: Procedure, type: Type) -> Variable:
    pointer = procedure.declare_local("pointer", type, (), ("pointer",))
    procedure.add_statements(f"allocate({pointer})")
    procedure.cleanup_statements.append(f"deallocate({pointer})")
    return pointer


def _declare_allocatable(procedure: Procedure, type: Type) -> Variable:
    allocatable = procedure.declare_local("allocatable", type, (), ("allocatable",))
    procedure.add_statements(f"allocate({allocatable})")
    return allocatable


def _declare_associate_name(procedure: Procedure, type: Type) -> Variable:
    return _open_associate(
        procedure, procedure.rng.choice([_declare_local, _declare_component])(procedure, type)
    )


def _open_associate(procedure: Procedure, selector: Variable) -> Variable:
    alias = Variable(procedure.scenario.create_name("alias"), selector.type)
    procedure.add_statements(f"associate ({alias} => {selector})")
    procedure.cleanup_statements.append("end associate")
    return alias


def _declare_dummy(procedure: Procedure, type: Type) -> Variable:
    attributes = procedure.rng.choice([(), ("intent(inout)",), ("optional",)])
    return pass_variable(
        procedure, procedure.scenario.driver.declare_local("actual", type), *attributes
    )


def _declare_class_dummy(procedure: Procedure, type: Type) -> Variable:
    scenario = procedure.scenario
    component = Variable(scenario.create_name("part"), type)
    derived = scenario.define_enclosing_type(component)
    dummy = Variable(scenario.create_name("object"), derived, is_polymorphic=True)
    return procedure.declare_dummy(
        dummy, scenario.driver.declare_local("actual", derived).name
    ).select_component(component)
