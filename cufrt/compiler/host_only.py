"""The last steps for a file with no CUDA Fortran and no offloading, which has nothing to place.

They edit HLFIR, which flang's own pipeline then takes to an object in one run.
"""

import json

from cufrt.compiler.flang.builder import FirBuilder, add_global_constructors
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.module import Module
from cufrt.compiler.settings import Settings
from cufrt.compiler.targets.unit_registration import CONSTRUCTOR, begin_constructor
from cufrt.compiler.unit import Unit
from cufrt.unit_table import UnitTable

# A string literal that contains one of these only makes the build slower.
_DEVICE_OPERATIONS = ("cuf.", "acc.", "omp.target", "omp.declaretarget", "fir.pack_array")


def is_host_only(hlfir: str, settings: Settings) -> bool:
    return not settings.place_arrays and not syntax.may_contain_prefix(hlfir, *_DEVICE_OPERATIONS)


def fill_in_hlfir_sites(module: Module) -> None:
    for call in module.find_calls_to("cufrt_release", "cufrt_end_variable_scope"):
        call.set_operands(
            [*call.operands[:-2], *FirBuilder.create_above(module, call).build_file_and_line()]
        )


def register_host_only_unit(unit: Unit) -> None:
    manifest = json.dumps(UnitTable("", unit.settings.policy.name, {}), default=vars)
    begin_constructor(unit.host, manifest, None)
    add_global_constructors(unit.host, {CONSTRUCTOR: 0})


def compile_hlfir(unit: Unit) -> None:
    settings, source = unit.settings, unit.output.with_suffix(".fir")
    # Findings need line tables. The user's -g comes later, and overrides this option.
    options = [
        "-debug-info-kind=line-tables-only",
        *settings.frontend_options,
        settings.optimization_level,
    ]

    def compile_text(text: str) -> str:
        source.write_text(text, errors="surrogateescape")
        settings.toolchain.compile_ir(source, options, unit.output)
        return ""

    unit.run_tool_on_module(unit.host, compile_text)
