"""Decides the placement of local variables with a CUDA attribute, which flang allocates by calls.

The input is HLFIR. In the output, each `cuf.alloc` and `cuf.allocate` is tagged with its site.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.names import is_outlined
from cufrt.compiler.placement.sites import Site, SiteTable, gather_common_facts, query_policy
from cufrt.compiler.settings import Settings
from cufrt.policy import DescriptorFacts, descriptor
from cufrt.policy.decision import Facts
from cufrt.unit_table import Role

_LOCAL_USES = (
    "fir.load",
    "cuf.allocate",
    "cuf.deallocate",
    "cuf.data_transfer",
    "cuf.free",
    "hlfir.assign",
)


def _is_escaping_use(user: Operation, address: object) -> bool:
    if user.name == "fir.store":
        return get_operand(user, "value") is address
    if user.name == "fir.call":
        return not fortran.is_runtime_call(user)
    if user.name == "cuf.kernel_launch":
        return not is_outlined(user.callee)
    return user.name not in _LOCAL_USES


def _get_role(function: Operation, allocation: Operation) -> Role:
    freed = any(user.name == "cuf.free" for user, _ in fortran.find_final_uses(allocation.result))
    return Role.KEPT if function.symbol == names.MAIN_PROGRAM and not freed else Role.LOCAL


def decide_variables(module: Module, table: SiteTable, settings: Settings) -> None:
    for function in module.list_functions():
        for allocation in function.walk_operations("cuf.alloc"):
            stored = allocation.result.parsed_type.target
            facts = DescriptorFacts(
                **gather_common_facts(allocation, allocation.result),
                operation="variable",
                escapes=any(
                    _is_escaping_use(*use) for use in fortran.find_final_uses(allocation.result)
                ),
            )
            site = Site(
                "descriptor", facts, role=_get_role(function, allocation), listed=stored.is_box
            )
            table.add_site(site, allocation)
            if stored.is_box:
                site.nbytes, site.observed_at_run_time = stored.nbytes or 0, True
                site.decision = query_policy(
                    settings.policy.descriptor, facts, descriptor.PLACEMENTS
                )


def add_allocation_sites(module: Module, table: SiteTable) -> None:
    """Gives each ALLOCATE of CUDA data a site, so that findings can name the array."""
    for allocate in module.walk_operations("cuf.allocate"):
        facts = Facts(**gather_common_facts(allocate, get_operand(allocate, "descriptor")))
        table.add_site(Site("data", facts, listed=False), allocate)
