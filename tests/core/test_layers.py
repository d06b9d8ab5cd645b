"""The core's directories form layers, and so do the parts of the simulator."""

import graphlib
import re

import pytest
from support import ROOT

CORE = ROOT / "csrc"
# A file may include only what is in its own directory, or in one before it.
LAYERS = [
    "include", "interface", "base", "ledger", "device", "mapping", "memory", "checks", "api",
]  # fmt: skip
# A file of the simulator may use only the symbols of its own layer, or of one before it.
SIMULATOR_LAYERS = [
    ("clock.c", "command.c", "host_thread.c", "memory.c", "protection.c"),
    ("sanitizer/",),
    ("executor/",),
    ("stream.c",),
    ("device.c",),
    ("api/",),
]
SOURCES = sorted(path.relative_to(CORE) for path in CORE.rglob("*.[ch]"))


def list_includes(source):
    """As paths from csrc. The public headers name each other without a directory."""
    names = re.findall(r'(?m)^\s*#\s*include "(.*)"', (CORE / source).read_text())
    beside = {name: (CORE / source).parent / name for name in names}
    paths = (path if path.exists() else CORE / name for name, path in beside.items())
    return [path.resolve().relative_to(CORE.resolve()) for path in paths]


def test_every_directory_is_a_layer():
    assert {source.parts[0] for source in SOURCES} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_no_file_includes_a_higher_layer(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    own = (source for source in SOURCES if source.parts[0] == layer)
    assert [(s, h) for s in own for h in list_includes(s) if h.parts[0] not in allowed] == []


def test_the_simulated_device_is_reached_only_through_the_backend():
    others = (source for source in SOURCES if not source.is_relative_to("device/sim"))
    assert [
        s for s in others if any(h.is_relative_to("device/sim") for h in list_includes(s))
    ] == []


def get_simulator_layer(file):
    [index] = (index for index, layer in enumerate(SIMULATOR_LAYERS) if file.startswith(layer))
    return index


@pytest.fixture(scope="module")
def simulator_dependencies(simulator_symbols):
    """Maps each source of the simulator to those whose functions or variables it uses."""
    definitions = {s.name: s.file for s in simulator_symbols if s.kind.isupper() and s.kind != "U"}
    dependencies = {symbol.file: set() for symbol in simulator_symbols}
    for symbol in simulator_symbols:
        if symbol.kind == "U" and symbol.name in definitions:
            dependencies[symbol.file].add(definitions[symbol.name])
    return dependencies


@pytest.mark.xdist_group("simulator symbols")
def test_no_simulator_file_calls_a_higher_layer(simulator_dependencies):
    assert "executor/worker.c" in simulator_dependencies["stream.c"]
    assert "sanitizer/stream_order.c" in simulator_dependencies["executor/worker.c"]
    upward_calls = [
        (caller, callee)
        for caller, callees in simulator_dependencies.items()
        for callee in callees
        if get_simulator_layer(callee) > get_simulator_layer(caller)
    ]
    assert upward_calls == []


@pytest.mark.xdist_group("simulator symbols")
def test_the_simulators_files_have_no_call_cycle(simulator_dependencies):
    graphlib.TopologicalSorter(simulator_dependencies).prepare()  # raises CycleError


def test_no_simulator_layer_includes_a_higher_one():
    """An inline function of a header would leave no undefined symbol in its caller."""
    # A stream takes its SimDevice as a parameter, and that type contains the streams.
    allowed = {("stream.c", "device.h")}
    simulator = {
        source: str(source.relative_to("device/sim"))
        for source in SOURCES
        if source.is_relative_to("device/sim") and source.name != "constants.h"
    }
    layers = {
        source: get_simulator_layer(re.sub(r"\.h$", ".c", name))
        for source, name in simulator.items()
    }
    upward_includes = {
        (name, simulator[header])
        for source, name in simulator.items()
        for header in list_includes(source)
        if layers.get(header, 0) > layers[source]
    }
    assert upward_includes == allowed
