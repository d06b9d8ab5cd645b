"""Combines scenarios into one program, in its CUDA form and its plain form."""

from dataclasses import dataclass
from pathlib import Path

from oracle.fortran.forms import mark_cuda_only, render_form
from oracle.fortran.random_generator import RandomGenerator
from oracle.fortran.units import Scenario, format_contains_section
from oracle.prelude import PRELUDE
from oracle.scenarios import WEIGHTS

_LETTERS = "abcd"
_TARGET_LINE_COUNT = 120


@dataclass(frozen=True)
class Program:
    name: str
    cuda: str
    plain: str
    scenarios: tuple[Scenario, ...] = ()

    def select_scenario(self, letter: str) -> Program:
        """Returns a program that contains only the scenario named `letter`."""
        (scenario,) = (scenario for scenario in self.scenarios if scenario.letter == letter)
        return _assemble_program(f"{self.name}{letter}", [scenario])

    def write_sources(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        Path(directory, f"{self.name}.cuf").write_text(self.cuda)
        Path(directory, f"{self.name}.f90").write_text(self.plain)


def generate_program(seed: int) -> Program:
    scenarios = []
    for letter in _LETTERS:
        # Each scenario has its own random generator, so a change to one kind affects no other.
        rng = RandomGenerator(f"{seed}{letter}")
        kind = rng.choose_weighted(WEIGHTS)
        scenarios.append(Scenario(kind.name, letter, rng))
        kind.generate(scenarios[-1])
        program = _assemble_program(f"seed{seed}", scenarios)
        if len(scenarios) > 1 and program.cuda.count("\n") >= _TARGET_LINE_COUNT:
            break
    return program


def _assemble_program(name: str, scenarios: list[Scenario]) -> Program:
    lines = [PRELUDE]
    for scenario in scenarios:
        lines += scenario.format_module()
    marked = "\n".join(lines + _format_main_program(scenarios))
    return Program(
        name, render_form(marked, "cuda"), render_form(marked, "plain"), tuple(scenarios)
    )


def _format_main_program(scenarios: list[Scenario]) -> list[str]:
    uses, declarations, statements, internals = [], [], [], []
    for scenario in scenarios:
        uses.append(f"use {scenario.module_name}")
        if scenario.is_in_main_program:
            declarations += scenario.driver.declarations
            statements += scenario.driver.get_statements()
            internals += scenario.driver.internal_procedures
        else:
            statements.append(scenario.driver.format_call())
    return [
        "program generated",
        mark_cuda_only("use cudafor"),
        *uses,
        "implicit none",
        *declarations,
        *statements,
        *format_contains_section(internals),
        "end program",
    ]
