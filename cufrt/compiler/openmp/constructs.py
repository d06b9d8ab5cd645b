"""Prepares the host's side of OpenMP's target constructs.

The input is HLFIR with `omp.target*` operations. The output names the offload triple, and passes
the site of each synchronous construct to the core.
"""

from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.openmp.toolchain import TRIPLE, find_unsupported_reason
from cufrt.compiler.unit import Unit
from cufrt.errors import UnsupportedError

_CONSTRUCTS = (
    "omp.target",
    "omp.target_data",
    "omp.target_enter_data",
    "omp.target_exit_data",
    "omp.target_update",
)
_DECLARE_TARGET = "omp.declare_target"


def is_task(construct: Operation) -> bool:
    return construct.has_attribute("nowait") or construct.has_attribute("depend_kinds")


def offload_constructs(unit: Unit) -> None:
    """Makes flang emit calls of the offload runtime, or rejects the constructs if it is
    unavailable."""
    constructs = unit.host.walk_operations(*_CONSTRUCTS)
    if not constructs and not any(symbol.has_attribute(_DECLARE_TARGET) for symbol in unit.host):
        return
    reason = find_unsupported_reason(unit.settings)
    if reason and constructs:
        raise UnsupportedError(constructs[0].location, reason)
    if reason:
        return
    unit.host.root.set_attribute(
        "omp.target_triples", syntax.format_attribute_list([syntax.quote_string(TRIPLE)])
    )
    unit.has_openmp_image = True
    for construct in constructs:
        if not is_task(construct):
            FirBuilder.create_above(unit.host, construct).call_with_site(
                "cufrt_omp_set_directive_site"
            )
