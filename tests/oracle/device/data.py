"""Declares, fills and prints variables in any memory space."""

from oracle.fortran.datatypes import Bounds, Type, Variable
from oracle.fortran.forms import mark_cuda_only
from oracle.fortran.samples import generate_variable_sample
from oracle.fortran.units import Procedure

_HOST_INACCESSIBLE_SPACES = ("device", "constant")


def format_checked_call(call: str) -> str:
    """Returns a statement of the CUDA form that stops if the runtime `call` fails."""
    return mark_cuda_only(f"if ({call} /= 0) error stop '{call.partition('(')[0]} failed'")


def synchronize_device(host: Procedure) -> None:
    statement = format_checked_call("cudaDeviceSynchronize()")
    if host.body[-1:] != [statement]:
        host.add_statements(statement)


def create_variable(
    host: Procedure,
    type: Type,
    bounds: Bounds,
    space: str,
    storage: str | None = None,
    location: str | None = None,
    is_target: bool = False,
) -> Variable:
    """Declares and allocates an uninitialized variable in `host`.

    `storage` is `fixed`, `allocatable` or `pointer`; `location` is `local`, `module` or
    `component`. Either is chosen at random if it is None.
    """
    rng, scenario = host.rng, host.scenario
    if space == "constant":
        storage, location = "fixed", "module"
    elif space == "pinned":
        storage = "allocatable"
    storage = storage or rng.choose_weighted(
        {"fixed": 4, "allocatable": 4 if bounds else 1, "pointer": 1 if space != "managed" else 0}
    )
    may_be_component = storage != "fixed" and bounds and not is_target
    location = location or rng.choose_weighted(
        {"local": 6, "module": 2, "component": 2 * bool(may_be_component)}
    )
    attributes = tuple(word for word in (space, storage) if word not in ("host", "fixed"))
    if is_target and storage != "pointer":
        attributes += ("target",)
    if location == "component":
        component = Variable(scenario.create_name("cells"), type, bounds, attributes)
        variable = host.declare_local(
            "holder", scenario.define_enclosing_type(component)
        ).select_component(component)
    elif location == "module":
        variable = scenario.declare_module_variable(space, type, bounds, attributes)
    else:
        variable = host.declare_local(space, type, bounds, attributes)
    if storage != "fixed":
        host.add_statements(f"allocate({variable.name_with_bounds})")
        # A local allocatable is deallocated automatically when its procedure returns.
        if storage == "pointer" or location == "module" or rng.draw_boolean(0.5):
            host.cleanup_statements.append(f"deallocate({variable})")
    return variable


def choose_device_space(host: Procedure) -> str:
    return host.rng.choose_weighted({"device": 3, "managed": 1})


def fill_variable(
    host: Procedure, variable: Variable, key: str = "", magnitude: int | None = None
) -> None:
    """Assigns run-time values to `variable`, which vary with the integer expression `key`.

    If `variable` is managed, no pending device command may use it.
    """
    values = generate_variable_sample(host.rng, variable, key, magnitude)
    if variable.space in _HOST_INACCESSIBLE_SPACES:
        staged = get_staging_variable(host, variable)
        host.add_statements(f"{staged} = {values}", f"{variable} = {staged}")
    else:
        host.add_statements(f"{variable} = {values}")


def get_staging_variable(host: Procedure, variable: Variable) -> Variable:
    """Returns the host variable that `host` uses for all data of this type and shape."""
    key = (variable.type, variable.shape)
    if key not in host.staging_variables:
        host.staging_variables[key] = host.declare_local("staged", variable.type, variable.bounds)
    return host.staging_variables[key]


def print_variable(host: Procedure, variable: Variable) -> None:
    """Prints `variable` after pending device commands have completed."""
    printed = variable
    if variable.space in _HOST_INACCESSIBLE_SPACES:
        printed = get_staging_variable(host, variable)
        host.add_statements(f"{printed} = {variable}")
    elif variable.space != "host":
        synchronize_device(host)
    print_values(host, variable.name, printed.name)


def print_values(host: Procedure, label: str, *values: str) -> None:
    host.add_statements(
        f"print labelled, '{host.scenario.module_name} {label}', {', '.join(values)}"
    )
