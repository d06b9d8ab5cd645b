"""Fills in the file and line arguments of each call that takes a site.

The input is the LLVM dialect, whose locations are final, with null placeholders. The output has
string and integer constants instead.
"""

from cufrt.compiler.flang import names
from cufrt.compiler.flang.builder import LlvmBuilder
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.placement.descriptors import ACC_CLAUSE
from cufrt.compiler.placement.sites import SiteTable

_FUNCTIONS_WITH_SITE = {
    names.ALLOCATE_DESCRIPTOR,
    names.ALLOCATE_MEMORY,
    "cufrt_call_copy",
    "cufrt_call_copy_free",
    "cufrt_check_section",
    "cufrt_component_allocate",
    "cufrt_component_observe",
    "cufrt_free_temporary",
    "cufrt_gather",
    "cufrt_get_reduction_scratch",
    "cufrt_launch_copy",
    "cufrt_set_launch_site",
    "cufrt_launch_stage",
    "cufrt_move_alloc",
    "cufrt_observe",
    "cufrt_omp_set_directive_site",
    "cufrt_omp_observe",
    "cufrt_reduce",
    "cufrt_release",
    "cufrt_scatter",
    "cufrt_transfer",
    "cufrt_transfer_bytes",
    "cufrt_transfer_to_variable",
    "cufrt_end_variable_scope",
    "cufrt_wait_if_managed",
}


def _fill_in_site(module: Module, table: SiteTable, call: Operation, position: int) -> None:
    site, location, build = (
        table.find_site(call),
        call.location,
        LlvmBuilder.create_above(module, call),
    )
    call.set_operand(
        position, build.string_constant(table.format_file_argument(site) if site else location.file)
    )
    call.set_operand(position + 1, build.constant(location.line))


def fill_in_sites(module: Module, table: SiteTable) -> None:
    for function in module.list_functions():
        if not function.may_contain("cufrt_", names.CUDA_RUNTIME):
            continue
        for call in function.walk_operations("llvm.call"):
            last_two = len(call.operands) - 2
            if call.callee in _FUNCTIONS_WITH_SITE:
                _fill_in_site(module, table, call, last_two)
            elif call.callee.startswith(names.CUDA_ALLOCATES):  # a flag follows the line
                _fill_in_site(module, table, call, last_two - 1)
            elif call.callee == ACC_CLAUSE:
                call.erase_from_parent()
