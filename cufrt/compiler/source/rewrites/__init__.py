"""Rewrites the CUDA Fortran that NVIDIA's compiler accepts and flang rejects or miscompiles.

Each rewrite has a file, and edits statements by their tokens. Add a new one to `REWRITES`.
"""

from cufrt.compiler.source.rewrites import (
    associate_names,
    concurrent_indices,
    declaration_order,
    device_generics,
    device_reductions,
    group_barriers,
    initial_values,
    launch_bounds,
    loop_jumps,
    loop_masks,
    loop_nests,
    loop_streams,
    missing_parentheses,
    move_alloc,
    profiler_calls,
    shadowed_intrinsics,
    transfer_sources,
    warp_procedures,
)
from cufrt.compiler.source.view import Source

REWRITES = (
    initial_values.preserve_initial_values,
    declaration_order.hoist_bound_declarations,
    launch_bounds.complete_launch_bounds,
    device_generics.rewrite_device_generics,
    associate_names.rewrite_associate_names,
    group_barriers.rewrite_group_barriers,
    profiler_calls.rewrite_profiler_calls,
    missing_parentheses.add_missing_parentheses,
    warp_procedures.rewrite_warp_procedures,
    shadowed_intrinsics.restore_shadowed_intrinsics,
    device_reductions.parenthesize_reduced_arrays,
    transfer_sources.wrap_gathered_sections,
    move_alloc.redirect_move_alloc,
    loop_streams.rewrite_loop_streams,
    loop_nests.limit_nest_depths,
    loop_jumps.rewrite_loop_jumps,
    loop_masks.move_masks_into_loops,
    concurrent_indices.copy_concurrent_indices,
)


def rewrite_dialect(source: Source) -> None:
    for rewrite in REWRITES:
        rewrite(source)
