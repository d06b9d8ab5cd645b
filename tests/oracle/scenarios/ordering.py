"""Assignments and host reads after asynchronous commands, with minimal synchronization."""

from oracle.device.data import (
    create_variable,
    fill_variable,
    format_checked_call,
    print_variable,
    synchronize_device,
)
from oracle.device.launches import create_stream
from oracle.device.updates import update_on_device
from oracle.fortran.datatypes import Variable, generate_bounds, generate_shape
from oracle.fortran.forms import mark_cuda_only
from oracle.fortran.units import Scenario


def _create_filled_arrays(scenario: Scenario, spaces: list[str]) -> list[Variable]:
    rng, host = scenario.rng, scenario.driver
    type, shape = scenario.generate_type(), generate_shape(rng, rng.randint(1, 2))
    arrays = [create_variable(host, type, generate_bounds(rng, shape), space) for space in spaces]
    for array in arrays:
        fill_variable(host, array)
    return arrays


def generate_managed_copies(scenario: Scenario) -> None:
    """Generates whole-array copies of managed data, which must wait for preceding kernels."""
    rng, host = scenario.rng, scenario.driver
    managed, other = _create_filled_arrays(
        scenario, ["managed", rng.choice(["managed", "managed", "device"])]
    )
    for _ in rng.draw_range(1, 3):
        update_on_device(host, managed)
        target, source = (other, managed) if rng.draw_boolean(0.75) else (managed, other)
        host.add_statements(f"{target} = {source}")
        print_variable(host, target)
    print_variable(host, managed)


def generate_default_stream(scenario: Scenario) -> None:
    """Generates launches and assignments in a replaced, possibly non-blocking, default stream."""
    rng, host = scenario.rng, scenario.driver
    stream = create_stream(host, rng.choice(["cudaStreamNonBlocking"] * 3 + ["cudaStreamDefault"]))
    previous = scenario.create_name("previous")
    host.declarations.append(mark_cuda_only(f"integer(cuda_stream_kind) :: {previous}"))
    host.add_statements(
        mark_cuda_only(f"{previous} = cudaforGetDefaultStream()"),
        format_checked_call(f"cudaforSetDefaultStream({stream})"),
    )
    arrays = _create_filled_arrays(scenario, ["device", "device"])
    for _ in rng.draw_range(2, 3):
        first, second = rng.sample(arrays, 2)
        update_on_device(host, first, stream if rng.draw_boolean(0.3) else "")
        step = rng.choice(["show", "copy", "overwrite"])
        if step == "show":
            print_variable(host, first)
        elif step == "copy":
            host.add_statements(f"{second} = {first}")
        else:
            fill_variable(host, first)
    for array in arrays:
        print_variable(host, array)
    synchronize_device(host)
    host.add_statements(format_checked_call(f"cudaforSetDefaultStream({previous})"))
