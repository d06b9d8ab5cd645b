"""Decides whether `-frepack-arrays` copies each dummy to a contiguous host temporary.

The input is HLFIR with `fir.pack_array`. The output lacks those that the policy leaves in place.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.packing import remove_repacking
from cufrt.compiler.ir.module import Module
from cufrt.compiler.placement.sites import Site, SiteTable, gather_common_facts, query_policy
from cufrt.compiler.settings import Settings
from cufrt.policy import RepackFacts, repack


def decide_repacking(module: Module, table: SiteTable, settings: Settings) -> None:
    for function in module.list_functions():
        for pack in function.walk_operations("fir.pack_array"):
            dummy = fortran.get_view_base(pack)
            facts = RepackFacts(
                **gather_common_facts(pack, dummy),
                cuda_attribute=fortran.get_cuda_attribute(dummy),
            )
            decision = query_policy(settings.policy.repack, facts, repack.PLACEMENTS)
            site = table.add_site(Site("repack", facts, decision, "repacked"))
            site.since, site.until = function.location.line, fortran.find_last_line(function)
            if settings.apply and site.decided == "in-place":
                remove_repacking(pack)
