"""Shows the IR that goes into each pass and comes out of it.

A source goes through the pipeline once, however many tests look at it. Each of its procedures is
the input of one or two tests, which name it.
"""

import operator
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from unittest import mock

import pytest

from cufrt.compiler import pipeline
from cufrt.compiler.driver.build import read_unit
from cufrt.compiler.driver.frontend import SourceFile
from cufrt.compiler.driver.options import parse_flags
from cufrt.compiler.flang import names
from cufrt.compiler.ir.module import Module
from cufrt.compiler.settings import Settings
from cufrt.compiler.unit import Unit
from cufrt.policy import load_policy

INPUT_DIRECTORY = Path(__file__).parent
IN_ONE_PROCESS = pytest.mark.xdist_group("passes")


@dataclass(frozen=True)
class Input:
    source: str
    flags: tuple[str, ...] = ()
    policy: str = "scoped"
    until: str = "register"
    place_arrays: bool = False


HOST_CODE = Input("host_code.cuf", ("-frepack-arrays", "-w"))
DEVICE_CODE = Input("device_code.cuf", ("-w",), "by-value")
UNRELEASED = Input("host_code.cuf", ("-w",), "conservative", until="place-descriptors")
PLACEMENTS = Input(
    "placements.cuf", ("-gpu=mem:managed", "-w"), until="decide-components", place_arrays=True
)


class Stage:
    """The IR between two passes."""

    def __init__(self, text):
        self.text = text

    @cached_property
    def module(self):
        return Module(self.text)

    def __getitem__(self, name):
        """The procedure or the global that has this symbol, or this name in the source."""
        if name in self.module.symbols:
            return self.module.symbols[name]
        (found,) = (op for op in self.module if names.get_source_name(op.symbol) == name)
        return found


def list_callees(function):
    return [call.callee for call in function.walk_operations("fir.call", "llvm.call")]


def find_call(function, callee):
    (call,) = (
        call for call in function.walk_operations("fir.call", "llvm.call") if call.callee == callee
    )
    return call


_ARITHMETIC = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divsi": lambda left, right: int(left / right),
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.select": lambda condition, if_true, if_false: if_true if condition else if_false,
    "fir.convert": int,
}


def evaluate_integer(value, known=()):
    """The integer that the IR computes from its constants and from the `known` values."""
    if value in known:
        return known[value]
    operation = value.producer
    if operation.name in ("arith.constant", "llvm.mlir.constant"):
        literal = operation.get_attribute("value").split()[0]
        return int({"true": 1, "false": 0}.get(literal, literal))
    return _ARITHMETIC[operation.name](
        *(evaluate_integer(operand, known) for operand in operation.operands)
    )


def count_operations(function):
    """Counts the operations of `function` by name, and its calls by callee."""
    is_call = ("fir.call", "llvm.call")
    return Counter(
        op.callee if op.name in is_call else op.name for op in function.walk_operations()
    )


@dataclass
class Change:
    before: Stage
    after: Stage
    device: Stage | None = None
    """The device's module after the pass, until another thread takes that over."""

    def count_added(self, procedure):
        return count_operations(self.after[procedure]) - count_operations(self.before[procedure])

    def count_removed(self, procedure):
        return count_operations(self.before[procedure]) - count_operations(self.after[procedure])

    def is_unchanged(self, procedure):
        return not self.count_added(procedure) and not self.count_removed(procedure)


@dataclass
class PipelineTrace:
    unit: Unit
    changes: dict[str, Change]

    def __getitem__(self, step):
        return self.changes[step]


@cache
def trace_pipeline(pipeline_input):
    changes = {}

    def wrap_step(step):
        def run_step(unit):
            before = Stage(unit.host.format_text())
            step.run(unit)
            device = None if unit.device_objects else Stage(unit.device.module.format_text())
            changes[step.name] = Change(before, Stage(unit.host.format_text()), device)

        return replace(step, run=run_step) if isinstance(step, pipeline.Step) else step

    path = INPUT_DIRECTORY / pipeline_input.source
    with (
        tempfile.TemporaryDirectory() as work_directory,
        mock.patch.object(pipeline, "PIPELINE", tuple(map(wrap_step, pipeline.PIPELINE))),
    ):
        flags, policy = (
            parse_flags([str(path), *pipeline_input.flags]),
            load_policy(pipeline_input.policy),
        )
        settings = Settings(
            flags, policy, Path(work_directory), place_arrays=pipeline_input.place_arrays
        )
        unit = read_unit(SourceFile(path, settings))
        pipeline.run_pipeline(unit, until=pipeline_input.until)
    return PipelineTrace(unit, changes)


def trace_step(name, text):
    """Runs only the step `name` on `text`, for a pass whose input is hand-written IR."""
    settings = Settings(parse_flags(["--version"]), load_policy("scoped"), Path.cwd(), apply=False)
    unit = Unit(Path("input.fir"), settings.toolchain.run_fir_opt(text, []), settings)
    before = Stage(unit.host.format_text())
    next(step for step in pipeline.PIPELINE if step.name == name).run(unit)
    return Change(before, Stage(unit.host.format_text()))
