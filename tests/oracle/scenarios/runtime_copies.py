"""cudaMemcpy, cudaMemcpyAsync, cudaMemcpy2D and cudaMemset, with equivalent assignments."""

from oracle.device.data import (
    create_variable,
    fill_variable,
    format_checked_call,
    print_variable,
    synchronize_device,
)
from oracle.device.launches import create_stream
from oracle.fortran.datatypes import (
    NUMERIC,
    Variable,
    create_default_bounds,
    generate_intrinsic_type,
)
from oracle.fortran.forms import mark_plain_only
from oracle.fortran.sections import ALL_STRIDES, generate_section
from oracle.fortran.units import Procedure, Scenario


def generate_runtime_copies(scenario: Scenario) -> None:
    rng, host = scenario.rng, scenario.driver
    type = generate_intrinsic_type(rng, (*NUMERIC, "logical"))
    arrays = []
    for space in ["host", "device", rng.choice(["device", "managed", "pinned", "pinned"])]:
        bounds = create_default_bounds((rng.randint(4, 12), rng.randint(2, 4)))
        storage = rng.choice(["fixed", "allocatable"])
        arrays.append(create_variable(host, type, bounds, space, storage))
        fill_variable(host, arrays[-1])

    steps = {
        _copy_columns: 4,
        _copy_leading_elements: 2,
        _copy_async: 2,
        _copy_2d: 2,
        _set_column: 2,
    }
    for _ in rng.draw_range(3, 6):
        target, source = rng.sample(arrays, 2)
        rng.choose_weighted(steps)(host, target, source)
    for array in arrays:
        print_variable(host, array)


def _get_direction_name(array: Variable) -> str:
    return "Host" if array.space in ("host", "pinned") else "Device"


def _generate_direction_argument(host: Procedure, target: Variable, source: Variable) -> str:
    """Returns the optional direction argument with its leading comma, or an empty string."""
    return (
        f", cudaMemcpy{_get_direction_name(source)}To{_get_direction_name(target)}"
        if host.rng.draw_boolean(0.3)
        else ""
    )


def _choose_column(
    host: Procedure, array: Variable, count: int, may_stride: bool = False
) -> Variable:
    if may_stride and array.space == "host":
        return generate_section(host.rng, array, (count,), ALL_STRIDES)
    first = host.rng.randint(1, array.shape[0] - count + 1)
    return array.select_element(
        [f"{first}:{first + count - 1}", str(host.rng.choice(array.bounds[1]))]
    )


def _choose_element_count(host: Procedure, target: Variable, source: Variable) -> int:
    return host.rng.randint(1, min(target.shape[0], source.shape[0]))


def _copy_columns(host: Procedure, target: Variable, source: Variable) -> None:
    """Copies a column section. A host section may be strided, since Fortran passes a copy."""
    count, direction = (
        _choose_element_count(host, target, source),
        _generate_direction_argument(host, target, source),
    )
    target, source = (
        _choose_column(host, each, count, may_stride=True) for each in (target, source)
    )
    host.add_statements(
        format_checked_call(f"cudaMemcpy({target}, {source}, {count}{direction})"),
        mark_plain_only(f"{target} = {source}"),
    )


def _copy_leading_elements(host: Procedure, target: Variable, source: Variable) -> None:
    """Copies leading elements, passing either the whole arrays or their first elements."""
    count, direction = (
        _choose_element_count(host, target, source),
        _generate_direction_argument(host, target, source),
    )
    start = host.rng.choice(["", "(1, 1)"])
    host.add_statements(
        format_checked_call(f"cudaMemcpy({target}{start}, {source}{start}, {count}{direction})"),
        mark_plain_only(f"{target}(:{count}, 1) = {source}(:{count}, 1)"),
    )


def _copy_async(host: Procedure, target: Variable, source: Variable) -> None:
    count, stream = _choose_element_count(host, target, source), create_stream(host)
    target, source = _choose_column(host, target, count), _choose_column(host, source, count)
    host.add_statements(
        format_checked_call(f"cudaMemcpyAsync({target}, {source}, {count}, stream={stream})"),
        format_checked_call(f"cudaStreamSynchronize({stream})"),
        mark_plain_only(f"{target} = {source}"),
    )


def _copy_2d(host: Procedure, target: Variable, source: Variable) -> None:
    width = _choose_element_count(host, target, source)
    height = host.rng.randint(1, min(target.shape[1], source.shape[1]))
    arguments = f"{target}, {target.shape[0]}, {source}, {source.shape[0]}, {width}, {height}"
    host.add_statements(
        format_checked_call(
            f"cudaMemcpy2D({arguments}{_generate_direction_argument(host, target, source)})"
        ),
        mark_plain_only(f"{target}(:{width}, :{height}) = {source}(:{width}, :{height})"),
    )


def _set_column(host: Procedure, target: Variable, source: Variable) -> None:
    if _get_direction_name(target) == "Host":
        _copy_columns(host, target, source)
        return
    count, value = (
        _choose_element_count(host, target, source),
        host.declare_local("value", target.type),
    )
    fill_variable(host, value)
    column = _choose_column(host, target, count)
    host.add_statements(
        format_checked_call(f"cudaMemset({column}, {value}, {count})"),
        mark_plain_only(f"{column} = {value}"),
    )
    # cudaMemset is asynchronous with respect to the host.
    synchronize_device(host)
