"""The passes in order, with when each runs. `build`, `audit` and `check` all follow this list.

Each step names its pass inside a function, so that the pass is imported only if it runs: importing
all of them takes longer than flang does to compile a small file.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Flag, auto
from pathlib import Path

from cufrt.compiler.flang.diagnostics import ToolError, create_lowering_error
from cufrt.compiler.unit import Unit
lazy from cufrt.compiler import host_only, ir_input
lazy from cufrt.compiler.flang import passes
lazy from cufrt.compiler.flang.builtin_data import drop_unused_builtin_data
lazy from cufrt.compiler.flang.workarounds import (
    allocators,
    comdats,
    derived_types,
    device_expressions,
    gpu_module,
    hidden_strides,
    initial_values,
    long_blocks,
    openmp,
    stack_use,
    transfers,
)
lazy from cufrt.compiler.objects import write_object
lazy from cufrt.compiler.offload import procedures
lazy from cufrt.compiler.offload.arrays.move_alloc import lower_move_alloc
lazy from cufrt.compiler.offload.arrays.reductions import offload_reductions
lazy from cufrt.compiler.offload.arrays.transfers import offload_transfers
lazy from cufrt.compiler.offload.by_value import plan_parameters
lazy from cufrt.compiler.offload.local_memory import place_local_arrays
lazy from cufrt.compiler.offload.loops.outline import outline_kernel_loops
lazy from cufrt.compiler.offload.parameters import simplify_parameters
lazy from cufrt.compiler.offload.runtime_calls import expand_runtime_calls
lazy from cufrt.compiler.offload.transfer_bounds import check_transfer_bounds
lazy from cufrt.compiler.offload.variables import find_module_variables, redirect_host_code
lazy from cufrt.compiler.openacc.lowering import lower_openacc
lazy from cufrt.compiler.openmp.constructs import offload_constructs
lazy from cufrt.compiler.openmp.mappers import apply_mappings
lazy from cufrt.compiler.placement.arrays import decide_arrays
lazy from cufrt.compiler.placement.components import decide_components
lazy from cufrt.compiler.placement.descriptor_storage import place_descriptors
lazy from cufrt.compiler.placement.descriptors import decide_descriptors
lazy from cufrt.compiler.placement.mapped_locals import track_mapped_locals
lazy from cufrt.compiler.placement.mappings import decide_mappings
lazy from cufrt.compiler.placement.program_end import add_end_hooks
lazy from cufrt.compiler.placement.repacking import decide_repacking
lazy from cufrt.compiler.placement.site_arguments import fill_in_sites
lazy from cufrt.compiler.placement.variables import add_allocation_sites, decide_variables
lazy from cufrt.compiler.targets.registration import add_constructors

Condition = Callable[[Unit], bool]


def is_any_unit(unit: Unit) -> bool:
    return True


def is_building(unit: Unit) -> bool:
    return unit.settings.apply


def is_checking(unit: Unit) -> bool:
    return not unit.settings.apply


def has_cuda_source(unit: Unit) -> bool:
    return unit.source is not None


def is_building_cuda(unit: Unit) -> bool:
    return is_building(unit) and has_cuda_source(unit)


def is_building_with_openmp(unit: Unit) -> bool:
    return is_building(unit) and "-fopenmp" in unit.settings.frontend_options


def is_building_with_directives(unit: Unit) -> bool:
    return is_building(unit) and unit.settings.has_directives


def is_ir_input(unit: Unit) -> bool:
    return unit.is_ir_input


def is_source_input(unit: Unit) -> bool:
    return not unit.is_ir_input


def has_inline_device_code(unit: Unit) -> bool:
    """False only for IR that already has a GPU module."""
    return not any(operation.name == "gpu.module" for operation in unit.host)


def is_deciding_arrays(unit: Unit) -> bool:
    return is_checking(unit) or unit.settings.place_arrays


def is_managed_mode(unit: Unit) -> bool:
    return unit.settings.flags.managed_mode


def is_fixing_deallocation(unit: Unit) -> bool:
    return is_building(unit) and unit.settings.policy.fixes_deallocation


def has_foreign_allocations(unit: Unit) -> bool:
    moves_components = is_managed_mode(unit) and unit.settings.policy.name != "compiler"
    return is_fixing_deallocation(unit) or (is_building(unit) and moves_components)


class FileKind(Flag):
    """The files that a step applies to, by `Unit.is_host_only`."""

    WITH_DEVICE = auto()
    HOST_ONLY = auto()
    ALL = WITH_DEVICE | HOST_ONLY


@dataclass(frozen=True)
class Step:
    """A pass of cufrt's, which reads or edits the IR."""

    name: str
    run: Callable[[Unit], None]
    condition: Condition = is_any_unit
    file_kinds: FileKind = FileKind.WITH_DEVICE


@dataclass(frozen=True)
class FlangPasses:
    """Runs passes of flang's own over the host's code."""

    name: str
    passes: Callable[[Unit], list[str]]
    condition: Condition = is_any_unit
    file_kinds: FileKind = FileKind.WITH_DEVICE


def _decide_mappings(unit: Unit) -> None:
    components = decide_mappings(unit.host, unit.table, unit.settings)
    if is_building(unit):
        apply_mappings(unit.host, components)


def _plan_parameters(unit: Unit) -> None:
    unit.parameter_plans = plan_parameters(unit.host)


def _extract_device_code(unit: Unit) -> None:
    variables = find_module_variables(unit.host)
    unit.device = procedures.extract_device_code(
        unit.host, variables, unit.target.allocate_static_shared
    )
    for kernel in unit.device.kernels if unit.settings.policy.passes_by_value else ():
        kernel.descriptor_bytes = unit.parameter_plans[kernel.symbol].descriptor_bytes
    if unit.target.has_own_data():
        procedures.copy_data_to_device_module(unit.host, unit.device)


def _remove_device_code(unit: Unit) -> None:
    procedures.remove_device_code(unit.host)
    redirect_host_code(unit.host, find_module_variables(unit.host))


def _compile_device_code(unit: Unit) -> list[Path]:
    code = unit.device
    if code.module.symbols:
        code.module = unit.run_passes(code.module, passes.get_device_hlfir_to_fir_passes())
    for procedure, body in code.walk_bodies():
        expand_runtime_calls(code.module, body)
        procedure.local_bytes = place_local_arrays(code.module, body)
        procedure.uses_heap = bool(body.walk_operations("fir.allocmem"))
    unit.target.prepare_device_code(code)
    try:
        return unit.target.compile_device_code(code)
    except ToolError as error:
        raise create_lowering_error(str(unit.path), error) from None


def _start_compiling_device_code(unit: Unit) -> None:
    """Compiles the device code on another thread, since it shares no state with the host code."""
    worker = ThreadPoolExecutor(1)
    unit.device_objects = worker.submit(_compile_device_code, unit)
    worker.shutdown(wait=False)


def _get_hlfir_passes(unit: Unit) -> list[str]:
    settings = unit.settings
    return passes.get_hlfir_to_fir_passes(
        settings.flags.optimizes, "-fopenmp" in settings.frontend_options
    )


def _declare_device_globals(unit: Unit) -> None:
    if unit.source is None:
        # Outside CUDA Fortran, flang's pass would only make constant arrays count as device data.
        unit.flang_declares_device_globals = False
    elif gpu_module.has_recursive_device_global(unit.host):
        gpu_module.declare_device_globals(unit.host)
        unit.flang_declares_device_globals = False


def _get_cuda_passes(unit: Unit) -> list[str]:
    return passes.get_cuda_lowering_passes(unit.flang_declares_device_globals)


def _get_optimization_passes(unit: Unit) -> list[str]:
    flags = unit.settings.flags
    return passes.get_fir_optimization_passes(
        flags.optimizes, flags.stack_arrays or unit.settings.place_arrays
    )


def _add_registration(unit: Unit) -> None:
    assert unit.device_objects
    unit.device_objects.result()
    unit.target.embed_device_code(unit.host, unit.device)
    add_constructors(
        unit.host, unit.device, unit.table.format_manifest(unit.settings.policy.name), unit.target
    )


PIPELINE: tuple[Step | FlangPasses, ...] = (
    # HLFIR, which is the same at every -O level.
    Step(
        "drop-builtin-data",
        lambda unit: drop_unused_builtin_data(unit.host),
        is_source_input,
        FileKind.ALL,
    ),
    Step(
        "restore-constant-strides",
        lambda unit: hidden_strides.restore_constant_strides(unit.host),
        is_source_input,
    ),
    Step(
        "keep-unused-descriptors",
        lambda unit: ir_input.keep_unused_descriptors(unit.host),
        is_ir_input,
    ),
    Step("offload-openmp", lambda unit: offload_constructs(unit), is_building_with_openmp),
    Step(
        "fix-mappings",
        lambda unit: openmp.fix_mappings(unit.host),
        lambda unit: unit.has_openmp_image,
    ),
    Step(
        "decide-mappings", _decide_mappings, lambda unit: is_checking(unit) or unit.has_openmp_image
    ),
    Step("decide-repacking", lambda unit: decide_repacking(unit.host, unit.table, unit.settings)),
    Step("lower-openacc", lambda unit: lower_openacc(unit), has_inline_device_code),
    Step(
        "outline-kernel-loops",
        lambda unit: outline_kernel_loops(
            unit.host, unit.get_dummy_attributes, unit.print_warning, unit.settings.flags.warns
        ),
        has_inline_device_code,
    ),
    Step(
        "simplify-parameters", lambda unit: simplify_parameters(unit.host), has_inline_device_code
    ),
    Step("plan-parameters", _plan_parameters, has_inline_device_code),
    Step("extract-device-code", _extract_device_code, is_building),
    Step("compile-device-code", _start_compiling_device_code, is_building),
    Step("remove-device-code", _remove_device_code, has_inline_device_code),
    Step(
        "offload-reductions",
        lambda unit: offload_reductions(unit.host, unit.get_component_attributes),
        has_cuda_source,
    ),
    Step(
        "offload-transfers",
        lambda unit: offload_transfers(unit.host, unit.get_component_attributes),
        has_cuda_source,
    ),
    Step(
        "lower-move-alloc",
        lambda unit: lower_move_alloc(unit.host, unit.get_component_attributes),
        has_cuda_source,
    ),
    Step(
        "decide-variables",
        lambda unit: decide_variables(unit.host, unit.table, unit.settings),
        has_inline_device_code,
    ),
    Step(
        "add-allocation-sites",
        lambda unit: add_allocation_sites(unit.host, unit.table),
        is_building,
    ),
    Step("set-allocators", lambda unit: allocators.set_allocators(unit.host), is_building),
    Step(
        "set-constructor-allocators",
        lambda unit: allocators.set_constructor_allocators(
            unit.host, unit.get_component_attributes
        ),
        is_building_cuda,
    ),
    Step(
        "copy-initial-values",
        lambda unit: initial_values.copy_initial_values(unit.host),
        is_building,
    ),
    Step(
        "stage-default-initialization",
        lambda unit: initial_values.stage_default_initialization(unit.host),
        is_building,
    ),
    Step(
        "keep-lower-bounds",
        lambda unit: device_expressions.keep_lower_bounds(unit.host),
        is_building,
    ),
    Step(
        "download-expression-arrays",
        lambda unit: device_expressions.download_expression_arrays(
            unit.host, unit.get_component_attributes
        ),
        is_building,
    ),
    Step(
        "copy-for-host-reads",
        lambda unit: device_expressions.copy_for_host_reads(unit.host),
        is_building,
    ),
    Step("fix-transfers", lambda unit: transfers.fix_transfers(unit.host), is_building),
    Step(
        "wait-before-managed-copies",
        lambda unit: transfers.wait_before_managed_copies(unit.host),
        is_building,
    ),
    Step("copy-results-out", lambda unit: derived_types.copy_results_out(unit.host), is_building),
    Step(
        "allocate-whole-strings",
        lambda unit: allocators.allocate_whole_strings(unit.host),
        is_building,
    ),
    Step(
        "track-mapped-locals",
        lambda unit: track_mapped_locals(unit.host),
        is_building_with_directives,
        FileKind.ALL,
    ),
    Step("add-end-hooks", lambda unit: add_end_hooks(unit.host), is_building, FileKind.ALL),
    # A host-only file ends with these four.
    Step(
        "free-by-owner-in-hlfir",
        lambda unit: allocators.free_by_owner(unit.host),
        is_fixing_deallocation,
        FileKind.HOST_ONLY,
    ),
    Step(
        "fill-in-hlfir-sites",
        lambda unit: host_only.fill_in_hlfir_sites(unit.host),
        file_kinds=FileKind.HOST_ONLY,
    ),
    Step(
        "register-host-only",
        lambda unit: host_only.register_host_only_unit(unit),
        file_kinds=FileKind.HOST_ONLY,
    ),
    Step(
        "compile-hlfir", lambda unit: host_only.compile_hlfir(unit), file_kinds=FileKind.HOST_ONLY
    ),
    Step(
        "move-large-variables",
        lambda unit: stack_use.move_large_variables_to_heap(unit.host),
        is_building_cuda,
    ),
    Step(
        "keep-constants-in-host-space",
        lambda unit: gpu_module.keep_constants_in_host_space(unit.host),
        is_source_input,
    ),
    Step("declare-device-globals", _declare_device_globals, is_source_input),
    FlangPasses(
        "hlfir-to-fir",
        _get_hlfir_passes,
        lambda unit: is_source_input(unit) or ir_input.has_dialect(unit.host, "hlfir."),
    ),
    # FIR.
    Step(
        "decide-arrays",
        lambda unit: decide_arrays(unit.host, unit.table, unit.settings),
        is_deciding_arrays,
    ),
    Step("check-transfer-bounds", lambda unit: check_transfer_bounds(unit.host), is_building_cuda),
    Step(
        "decide-components",
        lambda unit: decide_components(unit.host, unit.table, unit.settings),
        is_managed_mode,
    ),
    Step(
        "split-long-blocks", lambda unit: long_blocks.split_long_blocks(unit.host), is_source_input
    ),
    FlangPasses("cuda-to-runtime-calls", _get_cuda_passes, is_source_input),
    FlangPasses("optimize-fir", _get_optimization_passes, is_source_input),
    FlangPasses(
        "lower-input-ir", lambda unit: ir_input.get_lowering_passes(unit.host), is_ir_input
    ),
    Step(
        "fix-pointer-deallocation",
        lambda unit: allocators.fix_pointer_deallocation(unit.host),
        is_fixing_deallocation,
    ),
    Step(
        "free-by-owner", lambda unit: allocators.free_by_owner(unit.host), has_foreign_allocations
    ),
    Step(
        "decide-descriptors",
        lambda unit: decide_descriptors(
            unit.host, unit.table, unit.settings, unit.parameter_plans, unit.is_ir_input
        ),
    ),
    Step(
        "avoid-crashes-in-gpu-module",
        lambda unit: gpu_module.avoid_crashes_in_gpu_module(unit.host),
        is_ir_input,
    ),
    FlangPasses(
        "generate-code",
        lambda unit: passes.get_code_generation_passes(
            unit.settings.flags.optimizes, for_host=True
        ),
        is_source_input,
    ),
    FlangPasses("generate-bare-code", lambda unit: passes.BARE_CODE_GENERATION, is_ir_input),
    # The LLVM dialect, where flang has placed each descriptor.
    Step(
        "place-descriptors",
        lambda unit: place_descriptors(unit.host, unit.table, is_building(unit)),
    ),
    Step("remove-gpu-module", lambda unit: gpu_module.remove_gpu_module(unit.host), is_building),
    Step(
        "remove-function-comdats",
        lambda unit: comdats.remove_function_comdats(unit.host),
        is_building,
    ),
    Step(
        "hoist-launch-parameters",
        lambda unit: stack_use.hoist_launch_parameters(unit.host),
        is_building,
    ),
    Step("fill-in-sites", lambda unit: fill_in_sites(unit.host, unit.table), is_building),
    Step("register", _add_registration, is_building),
    Step("write-object", lambda unit: write_object(unit), is_building),
)


def run_pipeline(unit: Unit, until: str = "", after: str = "") -> None:
    """Runs all passes, or those that follow `after`, up to and including `until`."""
    first = [step.name for step in PIPELINE].index(after) + 1 if after else 0
    file_kind = FileKind.HOST_ONLY if unit.is_host_only else FileKind.WITH_DEVICE
    try:
        for step in PIPELINE[first:]:
            applies = file_kind in step.file_kinds and step.condition(unit)
            if applies and isinstance(step, FlangPasses):
                unit.pending_passes += step.passes(unit)
            elif applies and isinstance(step, Step):
                unit.run_pending_passes()
                step.run(unit)
            if step.name == until:
                break
        unit.run_pending_passes()
    finally:
        if unit.device_objects:
            unit.device_objects.result()  # its scratch files must not outlive the build
